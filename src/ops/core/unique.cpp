// The distinct elements or slices of an array.
#include "array/compute.h"
#include "array/view.h"
#include "dispatch/registry.h"
#include "ops/core/creation.h"
#include "ops/core/pointwise.h"
#include "ops/core/shapes.h"
#include "ops/indexing/along_axis.h"

namespace tn {
namespace {

// For each element of a matrix that is not empty, how many distinct values of its row are less.
Tensor dense_ranks(const Tensor& rows) {
  Backend& backend = rows.backend();
  const Sorted sorted = sort(rows, 1, false);
  const int64_t pairs = rows.shape[1] - 1;
  const Tensor before = view::narrow(sorted.keys, 1, 0, pairs);
  const Tensor after = view::narrow(sorted.keys, 1, 1, pairs);
  // Only NaN follows NaN, and they count as one value.
  const Value rises =
      where(apply<math::IsNan>(before), Scalar(false), apply<math::NotEqual>(before, after));
  const Tensor steps = full(rows.shape, 0, DType::kInt64, backend);
  backend.copy(view::narrow(steps, 1, 1, pairs), rises);
  Tensor ranks = empty_like(steps);
  scatter_into(ranks, sorted.order, scan(Reduction::kSum, steps, 1), 1, false);
  return ranks;
}

// The same for whole columns, compared as words are. Each round merges the ranks of neighbouring
// rows, so the sorts are as few as the bits in the number of rows.
Tensor column_ranks(const Tensor& matrix) {
  const int64_t columns = matrix.shape[1];
  if (matrix.size() == 0) return full({columns}, 0, DType::kInt64, matrix.backend());
  Tensor ranks = dense_ranks(matrix);
  while (ranks.shape[0] > 1) {
    const int64_t pairs = ranks.shape[0] / 2;
    const Tensor merged = view::narrow(ranks, 0, 0, ranks.shape[0] - pairs, 2) * Scalar(columns);
    const Tensor paired = view::narrow(merged, 0, 0, pairs);
    merged.backend().copy(paired, paired + view::narrow(ranks, 0, 1, pairs, 2));
    ranks = dense_ranks(merged);
  }
  return view::remove_axis(ranks, 0);
}

std::array<Value, 3> unique(const Value& array, std::optional<int64_t> given_axis) {
  // So that two ranks fit one int64.
  constexpr int64_t kMostSlices = int64_t{1} << 31;
  const Tensor x = given_axis ? array.untracked() : reshaped(array, {array.size()});
  const int axis = to_axis(given_axis.value_or(0), x.rank());
  const int64_t count = x.shape[axis];
  const int64_t slice_size = element_count(with_size(x.shape, axis, 1));
  require(slice_size <= 1 || count <= kMostSlices, "axis ", axis, " of ", x.shape,
          " is longer than the limit of ", kMostSlices);
  Dims order = row_major_order(x.rank());
  order.erase(axis);
  order.push_back(axis);
  const Tensor inverse = column_ranks(reshaped(view::permute(x, order), {slice_size, count}));

  Backend& backend = x.backend();
  int64_t highest = -1;
  if (count > 0) to_host(&highest, reduce(Reduction::kMax, inverse, 1));
  const Tensor counts = full({highest + 1}, 0, DType::kInt64, backend);
  scatter_into(counts, inverse, constant({count}, 1, DType::kInt64, backend), 0, true);
  // Backwards, so that the first of equal slices stands for them.
  const Tensor firsts = empty_like(counts);
  scatter_into(firsts, view::flip(inverse, 0), view::flip(positions(count, backend), 0), 0, false);
  return {gather_along(x, along_axis(firsts, axis, x.rank()), axis),
          given_axis ? inverse : reshaped(inverse, array.shape), counts};
}

const OpDefinitions kUniqueOps([](Registry& registry) {
  registry.define(
      "unique(x, axis=none)", unique, kNoGradient,
      "The distinct elements of x, or its distinct slices along an axis, in ascending order; the "
      "index among them of each of x's; and how often each occurs. All NaNs are one value.");
});

}  // namespace
}  // namespace tn
