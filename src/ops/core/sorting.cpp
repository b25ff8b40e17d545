// Ops that put elements in order.
#include "ops/core/sorting.h"

#include "array/compute.h"
#include "array/families/select.h"
#include "array/view.h"
#include "autograd/record.h"
#include "dispatch/registry.h"
#include "ops/core/shapes.h"
#include "ops/indexing/along_axis.h"

namespace tn {

Tensor places_by_rank(const Tensor& x, int axis, bool descending, int64_t first, int64_t count) {
  if (x.size() == 0 || count == 0)
    return empty(with_size(x.shape, axis, count), DType::kInt64, x.backend());
  if (descending && first + count == 1) return arg_reduce(Reduction::kMax, x, axis);
  const family::Select call{x, axis, descending, first, count};
  if (x.backend().offers(call)) return x.backend().run(call);
  // The copy lets go of the rest of the order.
  return clone(view::narrow(sort(x, axis, descending).order, axis, first, count));
}

namespace {

Value sort_values(const Value& x, int64_t given_axis, bool descending) {
  const int axis = to_axis(given_axis, x.rank());
  const Sorted sorted = sort(x, axis, descending);
  return record(sorted.keys, {x, saved(sorted.order)}, [axis](Backward& back) {
    // The order names every place, so no element is left as it was.
    const Target room = Target::scratch(empty_like(back.grad));
    back.set(0, scatter_along(room, back.input(1), back.grad, axis, false));
  });
}

Value argsort(const Value& x, int64_t axis, bool descending) {
  return sort(x, to_axis(axis, x.rank()), descending).order;
}

std::array<Value, 2> top_k(const Value& x, int64_t k, int64_t given_axis, bool largest) {
  const int axis = to_axis(given_axis, x.rank());
  require(k >= 0 && k <= x.shape[axis], "k is ", k, ", but must be from 0 to ", x.shape[axis],
          ", the size of axis ", axis, " of ", x.shape);
  const Tensor indices = places_by_rank(x, axis, largest, 0, k);
  return {gather_along(x, indices, axis), indices};
}

const OpDefinitions kSortingOps([](Registry& registry) {
  registry.define(
      "sort(x, axis=-1, descending=false)", sort_values, kDifferentiable,
      "x in order along an axis. Equal elements keep their order, and NaN is the greatest.");
  registry.define("argsort(x, axis=-1, descending=false)", argsort, kNoGradient,
                  "The int64 indices that sort takes its elements from.");
  registry.define("top_k(x, k, axis=-1, largest=true)", top_k, kDifferentiable,
                  "The k largest or smallest elements along an axis, ordered as by sort, and their "
                  "int64 indices.");
});

}  // namespace
}  // namespace tn
