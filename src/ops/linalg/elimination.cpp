// Rows stay where they are until the end. A column that has been eliminated holds from then on what
// the same steps made of the identity's column for its pivot row.
#include "ops/linalg/elimination.h"

#include "array/compute.h"
#include "array/view.h"
#include "ops/core/creation.h"
#include "ops/core/pointwise.h"
#include "ops/indexing/along_axis.h"
#include "ops/linalg/matmul.h"

namespace tn {
namespace {

// Columns are eliminated within a panel, and one matrix product carries that to all the others.
constexpr int64_t kPanelWidth = 32;

// Eliminates each column of `panel`, noting its pivot in `rows`, `pivots` and `is_used`.
Tensor eliminate_panel(Tensor panel, const Tensor& rows, const Tensor& pivots,
                       const Tensor& is_used, double for_zero) {
  Backend& backend = panel.backend();
  const Tensor yes = constant({panel.shape[0], 1, 1}, true, DType::kBool, backend);
  for (int64_t j = 0; j < panel.shape[2]; ++j) {
    const Tensor column = clone(view::narrow(panel, 2, j, 1));
    const Tensor chosen =
        arg_reduce(Reduction::kMax, where(is_used, -1, apply<math::Abs>(column)), 1);
    backend.copy(view::narrow(rows, 1, j, 1), chosen);
    scatter_into(is_used, chosen, yes, 1, false);
    Tensor pivot = gather_along(column, chosen, 1);
    if (for_zero != 0) pivot = where(pivot, pivot, for_zero);
    backend.copy(view::narrow(pivots, 1, j, 1), pivot);

    backend.fill(view::narrow(panel, 2, j, 1), 0);
    Tensor row = gather_along(panel, chosen, 1);
    backend.fill(view::narrow(row, 2, j, 1), 1);
    row = row / pivot;
    panel = panel - column * row;
    scatter_into(panel, chosen, row, 1, false);
  }
  return panel;
}

}  // namespace

Elimination eliminate(const Tensor& matrices, double for_zero) {
  Backend& backend = matrices.backend();
  const int64_t n = matrices.shape[1];
  const Dims by_column{matrices.shape[0], n, 1};
  const Tensor rows = empty(by_column, DType::kInt64, backend);
  const Tensor pivots = empty(by_column, matrices.dtype, backend);
  const Tensor is_used = full(by_column, false, DType::kBool, backend);
  Tensor work = clone(matrices);
  for (int64_t first = 0; first < n; first += kPanelWidth) {
    const int64_t width = std::min(kPanelWidth, n - first);
    const Tensor chosen = view::narrow(rows, 1, first, width);
    const Tensor panel = eliminate_panel(clone(view::narrow(work, 2, first, width)), chosen,
                                         view::narrow(pivots, 1, first, width), is_used, for_zero);
    if (width < n) {
      const Tensor pivot_rows = gather_along(work, chosen, 1);
      scatter_into(work, chosen, constant(pivot_rows.shape, 0, work.dtype, backend), 1, false);
      work = add_reusing(matmul(panel, pivot_rows), work);
    }
    backend.copy(view::narrow(work, 2, first, width), panel);
  }
  const Tensor inverses = empty(work.shape, work.dtype, backend);
  scatter_into(inverses, view::swap_axes(rows, 1, 2), gather_along(work, rows, 1), 2, false);
  return {inverses, rows, pivots};
}

// Each pair of rows that was chosen out of order changes the sign.
Tensor Elimination::determinants() const {
  const Tensor turns = positions(rows.shape[1], rows.backend());
  const Tensor is_swapped =
      apply<math::LogicalAnd>(apply<math::Less>(along_axis(turns, 1, 3), turns),
                              apply<math::Greater>(rows, view::swap_axes(rows, 1, 2)));
  const Tensor is_odd = apply<math::Remainder>(reduce(Reduction::kSum, is_swapped, 0b100), 2);
  return reduce(Reduction::kProduct, where(is_odd, pivots * -1, pivots), 0b010);
}

}  // namespace tn
