#include "ops/nn/pooling_passes.h"

#include "array/compute.h"
#include "autograd/composite.h"
#include "ops/core/creation.h"
#include "ops/core/pointwise.h"
#include "ops/core/shapes.h"
#include "ops/indexing/along_axis.h"

namespace tn {
namespace {

// The transpose of an average pooling.
Value share_out(Pooling pooling, const Value& y, const Window& window, const Dims& x_shape) {
  Tensor x = y.size() == 0 ? empty(x_shape, y.dtype, y.backend())
                           : y.backend().run(family::PoolGrad{pooling, y, {}, {}, window, x_shape});
  return record_linear(std::move(x), y, [pooling, window, y_shape = y.shape](const Value& grad) {
    return pool(pooling, grad, window, y_shape);
  });
}

// The row-major place in an image of each tap of each window, as (windows, taps). A tap in the
// padding is moved to the nearest element, which is in the same window.
Tensor tap_places(const Dims& x_shape, const Window& window, const Dims& y_shape, Backend& device) {
  const int axes = window.size.size();
  Value places = full({}, 0, DType::kInt64, device);
  for (int axis = 0; axis < axes; ++axis) {
    const int64_t size = x_shape[2 + axis];
    const Tensor starts = sequence(y_shape[2 + axis], -window.padding[axis], window.stride[axis],
                                   DType::kInt64, device);
    const Value taps = along_axis(starts, axis, 2 * axes) +
                       along_axis(positions(window.size[axis], device), axes + axis, 2 * axes);
    places = places * Scalar(size) + apply<math::Clip>(taps, 0, Scalar(size - 1));
  }
  return reshaped(places, {element_count(Ints(y_shape).subspan(2)), element_count(window.size)});
}

// Max pooling as a gather of each window's first maximum.
Value pick_maxima(const Value& x, const Window& window, const Dims& y_shape) {
  if (x.size() == 0) return reshape_to(x, y_shape);
  const int64_t images = x.shape[0] * x.shape[1];
  const Value flat = reshape_to(x, {images, 1, x.size() / images});
  const Tensor table = tap_places(x.shape, window, y_shape, x.backend());
  const Tensor places = reshaped(table, {1, table.shape[0], table.shape[1]});
  const Tensor taps = arg_reduce(Reduction::kMax, gather_along(flat.untracked(), places, 2), 2);
  const Tensor winners = reshaped(gather_along(places, taps, 2), {images, 1, table.shape[0]});
  return reshape_to(gather_along(flat, winners, 2), y_shape);
}

void max_pool_backward(Backward& back, const Window& window) {
  const Value& grad = back.grad;
  if (back.is_recorded()) {
    const auto composite = [&window, y_shape = grad.shape](Values inputs) {
      return pick_maxima(inputs[0], window, y_shape);
    };
    return differentiate(back, as_composite(composite));
  }
  if (grad.size() == 0) return;
  back.set(0, Value(grad.backend().run(family::PoolGrad{Pooling::kMax, grad, back.input(0),
                                                        back.result(), window, back.shape_of(0)})));
}

}  // namespace

Value pool(Pooling pooling, const Value& x, const Window& window, const Dims& y_shape) {
  Tensor y = x.size() == 0 ? empty(y_shape, x.dtype, x.backend())
                           : x.backend().run(family::Pool{pooling, x, window, y_shape});
  if (pooling == Pooling::kMax) {
    return record(
        std::move(y), {saved(x)}, [window](Backward& back) { max_pool_backward(back, window); },
        Saves::kResult);
  }
  return record_linear(std::move(y), x, [pooling, window, x_shape = x.shape](const Value& grad) {
    return share_out(pooling, grad, window, x_shape);
  });
}

}  // namespace tn
