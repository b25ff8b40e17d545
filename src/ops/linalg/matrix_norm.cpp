// The sizes of matrices.
#include <cmath>

#include "array/compute.h"
#include "autograd/record.h"
#include "dispatch/registry.h"
#include "ops/core/pointwise.h"
#include "ops/core/reductions.h"
#include "ops/core/shapes.h"
#include "ops/linalg/matmul.h"
#include "ops/linalg/vector_norm.h"

namespace tn {
namespace {

// Takes the saved inputs of largest_singular_values(), and treats all of them as constants.
void singular_value_backward(Backward& back) {
  const Value matrices = back.input(0);
  const Tensor unit = back.input(1);
  const Tensor leading = matmul(cast(matrices, unit.dtype) / unit, back.input(2));
  const Tensor gradient =
      where(apply<math::Equal>(unit, 0), 0, leading * (back.grad.untracked() / back.input(3)));
  back.set(0, without_derivative(gradient, {matrices, back.grad}, kNoSecondDerivative));
}

// The largest singular value of each of (batch, rows, columns), as (batch, 1, 1). Squaring the Gram
// matrix again and again leaves only the projection on its leading eigenvectors. However close the
// next eigenvalue is, each squaring halves the bound on the error.
Value largest_singular_values(const Value& matrices) {
  constexpr uint32_t kMatrixAxes = 0b110;
  const int squarings = matrices.dtype == DType::kFloat64 ? 56 : 32;
  const Tensor wide = cast(matrices, DType::kFloat64);
  const Tensor unit = reduce(Reduction::kMax, apply<math::Abs>(wide), kMatrixAxes);
  const Tensor scaled = wide / unit;
  const Tensor gram = matmul(transposed(scaled), scaled);
  Tensor projection = gram;
  for (int i = 0; i < squarings; ++i) {
    const Tensor trace = reduce(Reduction::kSum, apply<math::Square>(projection), kMatrixAxes);
    projection = matmul(projection, transposed(projection)) / trace;
  }
  const Value value = apply<math::Sqrt>(reduce(Reduction::kSum, gram * projection, kMatrixAxes));
  return record(where(apply<math::Equal>(unit, 0), 0, unit * value),
                {saved(matrices), saved(unit), saved(projection), saved(value)},
                singular_value_backward);
}

Value spectral_norm(const Value& x, int rows, int columns) {
  if (x.shape[rows] < x.shape[columns]) std::swap(rows, columns);
  Dims order = axes_in(~(1U << rows | 1U << columns), x.rank());
  order.push_back(rows);
  order.push_back(columns);
  Dims kept = x.shape;
  kept[rows] = kept[columns] = 1;
  const Dims stack{element_count(kept), x.shape[rows], x.shape[columns]};
  return reshape_to(largest_singular_values(reshape_to(permute(x, order), stack)), kept);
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
                  "(2), which has no second derivative.");
});

}  // namespace
}  // namespace tn
