// The sizes of matrices.
#include <cmath>

#include "array/compute.h"
#include "autograd/conversions.h"
#include "dispatch/registry.h"
#include "ops/core/pointwise.h"
#include "ops/core/reductions.h"
#include "ops/core/shapes.h"
#include "ops/linalg/host_matrices.h"
#include "ops/linalg/matmul.h"
#include "ops/linalg/vector_norm.h"

namespace tn {
namespace {

// The largest singular value of each of (batch, rows, columns), from the Gram matrix. Only the
// small ones would lose digits that way.
Value largest_singular_values(Values matrices) {
  const Value wide = astype(matrices[0], DType::kFloat64);
  const Tensor largest = reduce(Reduction::kMax, apply<math::Abs>(wide.untracked()), 0b110);
  const Tensor is_zero = apply<math::Equal>(largest, 0);
  const Value scaled = wide / where(is_zero, 1, largest);
  const Value square = maximum_over(eigenvalues(matmul(transposed(scaled), scaled)), Dims{1});
  const Value root = apply<math::Sqrt>(where(is_zero, 1, reshape_to(square, largest.shape)));
  return astype(root * largest, norm_dtype(matrices[0]));
}

Value spectral_norm(const Value& x, int rows, int columns) {
  if (x.shape[rows] < x.shape[columns]) std::swap(rows, columns);
  Dims order = axes_in(~(1U << rows | 1U << columns), x.rank());
  order.push_back(rows);
  order.push_back(columns);
  Dims kept = x.shape;
  kept[rows] = kept[columns] = 1;
  const Dims stack{element_count(kept), x.shape[rows], x.shape[columns]};
  return reshape_to(saving_narrow({reshape_to(permute(x, order), stack)}, largest_singular_values),
                    kept);
}

Value matrix_norm(const Value& x, std::optional<double> ord, Axes given_axes, bool keepdims) {
  constexpr int64_t kLastTwo[] = {-2, -1};
  const Ints axes = given_axes.value_or(kLastTwo);
  require(x.rank() >= 2, "needs at least two axes, but x is ", x.shape);
  require(axes.size() == 2, "axes ", axes, " must name two axes");
  const Fold fold(x.shape, axes, keepdims);
  const int rows = to_axis(axes[0], x.rank());
  const int columns = to_axis(axes[1], x.rank());
  const auto result = [&](const Value& kept) { return fold.finish(kept, norm_dtype(x)); };
  if (!ord || (*ord == 2 && x.size() == 0)) return result(kept_norm(x, 2, fold.mask));
  if (*ord == 2) return result(spectral_norm(x, rows, columns));
  require(std::abs(*ord) == 1 || std::isinf(*ord), "ord is ", *ord,
          ", but it must be 1, -1, 2, inf, -inf or left out");
  const auto [summed, compared] =
      std::isinf(*ord) ? std::pair(columns, rows) : std::pair(rows, columns);
  return result(
      kept_norm(kept_norm(x, 1, 1U << summed), std::copysign(HUGE_VAL, *ord), 1U << compared));
}

const OpDefinitions kMatrixNormOps([](Registry& registry) {
  registry.define("matrix_norm(x, ord=none, axes=none, keepdims=false)", matrix_norm,
                  kDifferentiable,
                  "A norm over two axes, by default the last: Frobenius's, the greatest or least "
                  "column sum (ord 1, -1) or row sum (inf, -inf), or the largest singular value "
                  "(2), which is found on the host.");
});

}  // namespace
}  // namespace tn
