#include "ops/core/shapes.h"

#include "array/compute.h"
#include "array/view.h"
#include "autograd/conversions.h"
#include "autograd/record.h"
#include "dispatch/registry.h"

namespace tn {

Value reshape_to(const Value& x, const Dims& shape) {
  if (x.shape == shape) return x;
  return record_linear(reshaped(x, shape), x,
                       [before = x.shape](const Value& grad) { return reshape_to(grad, before); });
}

Value permute(const Value& x, const Dims& order) {
  Dims inverse = order;
  for (int axis = 0; axis < order.size(); ++axis) inverse[order[axis]] = axis;
  return record_linear(view::permute(x, order), x,
                       [inverse](const Value& grad) { return permute(grad, inverse); });
}

Value swap_axes(const Value& x, int a, int b) {
  return record_linear(view::swap_axes(x, a, b), x,
                       [a, b](const Value& grad) { return swap_axes(grad, a, b); });
}

Value expand_dims(const Value& x, int64_t axis) {
  Dims shape = x.shape;
  shape.insert(to_axis(axis, x.rank() + 1), 1);
  return reshape_to(x, shape);
}

Value flip_axes(const Value& x, uint32_t axes) {
  Tensor flipped = x;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (has_axis(axes, axis)) flipped = view::flip(flipped, axis);
  }
  return record_linear(std::move(flipped), x,
                       [axes](const Value& grad) { return flip_axes(grad, axes); });
}

namespace {

Value reshape(const Value& x, Ints sizes) {
  require(sizes.size() <= kMaxRank, "rank ", sizes.size(), " is above the limit of ", kMaxRank);
  require(std::ranges::count(sizes, -1) <= 1, "shape ", sizes, " has more than one -1");
  Dims shape(sizes);
  int64_t* const inferred = std::ranges::find(shape, -1);
  if (inferred != shape.end()) *inferred = 1;
  check_shape(shape);
  if (inferred != shape.end()) {
    const int64_t known = element_count(shape);
    require(known > 0, "the -1 in shape ", sizes, " could be any size, since another size is 0");
    *inferred = x.size() / known;
  }
  require(element_count(shape) == x.size(), "x is ", x.shape, ", and its ", x.size(),
          " elements do not fit shape ", sizes);
  return reshape_to(x, shape);
}

Value transpose(const Value& x, std::optional<Ints> axes) {
  Dims order = row_major_order(x.rank());
  std::ranges::reverse(order);
  if (axes) {
    require(std::ssize(*axes) == x.rank(), "axes ", *axes, " must name each axis of x, which is ",
            x.shape);
    to_axis_mask(*axes, x.rank());
    for (int axis = 0; axis < x.rank(); ++axis) order[axis] = to_axis((*axes)[axis], x.rank());
  }
  return permute(x, order);
}

Value broadcast_to(const Value& x, Ints sizes) {
  const Dims shape = to_shape(sizes);
  require(broadcasts_to(x.shape, shape), "x is ", x.shape, ", which does not broadcast to ", shape);
  return broadcast(x, shape);
}

Value squeeze(const Value& x, std::optional<Ints> axes) {
  const uint32_t named = axes ? to_axis_mask(*axes, x.rank()) : 0;
  Dims shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    require(!has_axis(named, axis) || x.shape[axis] == 1, "axis ", axis, " of ", x.shape,
            " has size ", x.shape[axis], ", not 1");
    if (axes ? !has_axis(named, axis) : x.shape[axis] != 1) shape.push_back(x.shape[axis]);
  }
  return reshape_to(x, shape);
}

Value flip(const Value& x, std::optional<Ints> axes) {
  return flip_axes(x, axes ? to_axis_mask(*axes, x.rank()) : ~0U);
}

const OpDefinitions kShapesOps([](Registry& registry) {
  registry.define("reshape(x, shape)", reshape, kDifferentiable | kTakesComplex,
                  "The same elements, in row-major order, in another shape. One size may be -1, to "
                  "be inferred.");
  registry.define("transpose(x, axes=none)", transpose, kDifferentiable | kTakesComplex,
                  "x with its axes in the given order, or else reversed.");
  registry.define("broadcast_to(x, shape)", broadcast_to, kDifferentiable | kTakesComplex,
                  "x repeated along new leading axes and along axes of size 1.");
  registry.define("expand_dims(x, axis)", expand_dims, kDifferentiable | kTakesComplex,
                  "x with a new axis of size 1.");
  registry.define("squeeze(x, axes=none)", squeeze, kDifferentiable | kTakesComplex,
                  "x without the given axes of size 1, or else without all of them.");
  registry.define("flip(x, axes=none)", flip, kDifferentiable | kTakesComplex,
                  "x reversed along the given axes, or else along all.");
});

}  // namespace
}  // namespace tn
