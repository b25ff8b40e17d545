#include "ops/indexing/joining.h"

#include "array/compute.h"
#include "array/sightlines.h"
#include "array/view.h"
#include "autograd/record.h"
#include "dispatch/registry.h"
#include "ops/core/shapes.h"

namespace tn {

Value concatenate(Values arrays, int64_t given_axis) {
  require(!arrays.empty(), "needs at least one array");
  const Value& first = arrays.front();
  const int axis = to_axis(given_axis, first.rank());
  Dims shape = first.shape;
  shape[axis] = 0;
  DType dtype = first.dtype;
  std::vector<int64_t> sizes;
  sizes.reserve(arrays.size());
  for (const Value& array : arrays) {
    Dims expected = first.shape;
    if (array.rank() == first.rank()) expected[axis] = array.shape[axis];
    require(array.shape == expected, "shapes may differ only along axis ", axis,
            ", but array 0 is ", first.shape, " and array ", sizes.size(), " is ", array.shape);
    sizes.push_back(array.shape[axis]);
    shape[axis] += array.shape[axis];
    check_shape(shape);
    dtype = promote(dtype, array.dtype);
  }

  Tensor result = empty(shape, dtype, first.backend(), stride_order(first));
  int64_t start = 0;
  for (const Value& array : arrays) {
    result.backend().copy(view::narrow(result, axis, start, array.shape[axis]), array);
    start += array.shape[axis];
  }
  return record(std::move(result), sources_of(arrays, false),
                [axis, sizes = std::move(sizes)](Backward& back) {
                  std::vector<Value> pieces = cut_into(back.grad, axis, sizes);
                  for (size_t i = 0; i < pieces.size(); ++i) back.set(i, std::move(pieces[i]));
                });
}

Value stack(Values arrays, int64_t axis) {
  std::vector<Value> expanded;
  for (const Value& array : arrays) {
    require(array.shape == arrays[0].shape, "shapes must be equal, but array 0 is ",
            arrays[0].shape, " and array ", expanded.size(), " is ", array.shape);
    expanded.push_back(expand_dims(array, axis));
  }
  return concatenate(expanded, axis);
}

std::vector<Value> cut_into(const Value& x, int axis, std::vector<int64_t> sizes) {
  std::vector<Value> pieces;
  pieces.reserve(sizes.size());
  int64_t start = 0;
  for (const int64_t size : sizes) {
    pieces.emplace_back(Sightlines::for_keeping(view::narrow(x, axis, start, size)));
    start += size;
  }
  return record_pieces(std::move(pieces), x, [axis, sizes = std::move(sizes)](Backward& back) {
    const Tensor model = *std::ranges::find_if(back.grads, &Value::defined);
    for (size_t i = 0; i < sizes.size(); ++i) {
      if (back.grads[i].defined()) continue;
      back.grads[i] =
          constant(with_size(model.shape, axis, sizes[i]), 0, model.dtype, model.backend());
    }
    back.set(0, concatenate(back.grads, axis));
  });
}

namespace {

const OpDefinitions kJoiningOps([](Registry& registry) {
  registry.define("concatenate(arrays, axis=0)", concatenate, kDifferentiable | kTakesComplex,
                  "The arrays joined along an axis that they have.");
  registry.define("stack(arrays, axis=0)", stack, kDifferentiable | kTakesComplex,
                  "The arrays joined along a new axis.");
});

}  // namespace
}  // namespace tn
