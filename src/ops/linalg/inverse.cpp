// The inverse of a matrix.
#include <limits>

#include "array/compute.h"
#include "array/view.h"
#include "autograd/composite.h"
#include "autograd/conversions.h"
#include "dispatch/registry.h"
#include "ops/core/pointwise.h"
#include "ops/core/read_number.h"
#include "ops/core/shapes.h"
#include "ops/indexing/along_axis.h"
#include "ops/linalg/matmul.h"

namespace tn {
namespace {

// The inverse is Gauss and Jordan's elimination with partial pivoting, in float64, on a stack of
// (batch, n, n). Rows stay where they are until the end. A column that has been eliminated holds
// from then on what the same steps made of the identity's column for its pivot row.

// Columns are eliminated within a panel, and one matrix product carries that to all the others.
constexpr int64_t kPanelWidth = 32;
constexpr uint32_t kMatrixAxes = 0b110;

// Eliminates each column of `panel`, noting its pivot row in `pivots` and in `is_used`.
Tensor eliminate(Tensor panel, const Tensor& pivots, const Tensor& is_used) {
  Backend& backend = panel.backend();
  const Tensor yes = constant({panel.shape[0], 1, 1}, true, DType::kBool, backend);
  for (int64_t j = 0; j < panel.shape[2]; ++j) {
    const Tensor column = clone(view::narrow(panel, 2, j, 1));
    const Tensor pivot =
        arg_reduce(Reduction::kMax, where(is_used, -1, apply<math::Abs>(column)), 1);
    backend.copy(view::narrow(pivots, 1, j, 1), pivot);
    scatter_into(is_used, pivot, yes, 1, false);

    backend.fill(view::narrow(panel, 2, j, 1), 0);
    Tensor row = gather_along(panel, pivot, 1);
    backend.fill(view::narrow(row, 2, j, 1), 1);
    row = row / gather_along(column, pivot, 1);
    panel = panel - column * row;
    scatter_into(panel, pivot, row, 1, false);
  }
  return panel;
}

Tensor inverses_of(const Tensor& matrices) {
  Backend& backend = matrices.backend();
  const int64_t n = matrices.shape[1];
  const Dims rows{matrices.shape[0], n, 1};
  const Tensor pivots = empty(rows, DType::kInt64, backend);
  const Tensor is_used = full(rows, false, DType::kBool, backend);
  Tensor work = clone(matrices);
  for (int64_t first = 0; first < n; first += kPanelWidth) {
    const int64_t width = std::min(kPanelWidth, n - first);
    const Tensor chosen = view::narrow(pivots, 1, first, width);
    const Tensor panel = eliminate(clone(view::narrow(work, 2, first, width)), chosen, is_used);
    if (width < n) {
      const Tensor pivot_rows = gather_along(work, chosen, 1);
      scatter_into(work, chosen, constant(pivot_rows.shape, 0, work.dtype, backend), 1, false);
      work = add_reusing(matmul(panel, pivot_rows), work);
    }
    backend.copy(view::narrow(work, 2, first, width), panel);
  }
  Tensor inverses = empty(work.shape, work.dtype, backend);
  scatter_into(inverses, view::swap_axes(pivots, 1, 2), gather_along(work, pivots, 1), 2, false);
  return inverses;
}

// Rounding seldom leaves a singular matrix a pivot of exactly 0. So this asks whether changing each
// element in its last few bits could make the determinant 0, which no scaling of rows or columns
// affects: the sum of |a(i, j) inverse(j, i)| is the determinant's condition number.
void check_regular(const Tensor& matrices, const Tensor& inverses, const Tensor& is_exempt) {
  constexpr double kLimit = 1 / (16 * std::numeric_limits<double>::epsilon());
  const Tensor condition = reduce(
      Reduction::kSum, apply<math::Abs>(matrices * view::swap_axes(inverses, 1, 2)), kMatrixAxes);
  const Tensor is_fine = apply<math::LogicalOr>(apply<math::Less>(condition, kLimit), is_exempt);
  if (read_number(reduce(Reduction::kMin, is_fine, 1)) != 0) return;
  const auto index = static_cast<int64_t>(read_number(arg_reduce(Reduction::kMin, is_fine, 0)));
  fail(ErrorKind::kArgument, matrices.shape[0] == 1 ? "x" : text("matrix ", index, " of x"),
       " is singular, or too nearly so for float64 to tell, and has no inverse");
}

// Takes (batch, n, n), and gives float64.
Value invert(const Value& stack) {
  const Tensor matrices = cast(stack, DType::kFloat64);
  const Tensor found = inverses_of(matrices);
  const Tensor nan_unless_finite = reduce(Reduction::kSum, matrices * 0, kMatrixAxes);
  check_regular(matrices, found, apply<math::IsNan>(nan_unless_finite));
  const auto backward = [](Backward& back) {
    const Value turned = transposed(back.result());
    back.set(0, matmul(matmul(turned, -back.grad), turned));
  };
  return record(found + nan_unless_finite, {stack}, backward, Saves::kResult);
}

Value inv(const Value& x) {
  require(x.rank() >= 2 && x.shape.back() == x.shape[x.rank() - 2],
          "needs square matrices in the last two axes, but x is ", x.shape);
  const DType dtype = is_floating(x.dtype) ? x.dtype : DType::kFloat32;
  if (x.size() == 0) return astype(x, dtype);
  const int64_t n = x.shape.back();
  const Value inverses =
      saving_narrow({reshape_to(x, {x.size() / (n * n), n, n})},
                    [dtype](Values inputs) { return astype(invert(inputs[0]), dtype); });
  return reshape_to(inverses, x.shape);
}

const OpDefinitions kInverseOps([](Registry& registry) {
  registry.define("inv(x)", inv, kDifferentiable,
                  "The inverse of each matrix in the last two axes, found in float64. A singular "
                  "matrix is an error, and one that is not finite gives NaN.");
});

}  // namespace
}  // namespace tn
