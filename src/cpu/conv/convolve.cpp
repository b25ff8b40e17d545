// The three passes of convolution as matrix products over channels-last tensors, with a matrix of
// the batch for each group. The shapes that have a faster method are handed to it.
#include "array/families/convolve.h"
#include "array/compute.h"
#include "array/view.h"
#include "cpu/conv/depthwise.h"
#include "cpu/conv/window_walk.h"
#include "cpu/conv/winograd.h"
#include "cpu/conv/winograd_line.h"
#include "cpu/cpu_backend.h"
#include "cpu/gemm/gemm.h"

namespace tn::cpu {
namespace {

Dims padded_shape(Dims shape, const Dims& padding) {
  for (int axis = 0; axis < padding.size(); ++axis) shape[2 + axis] += 2 * padding[axis];
  return shape;
}

Tensor without_padding(Tensor images, const Dims& padding) {
  for (int axis = 0; axis < padding.size(); ++axis) {
    const int64_t size = images.shape[2 + axis] - 2 * padding[axis];
    images = view::narrow(std::move(images), 2 + axis, padding[axis], size);
  }
  return images;
}

// Channels-last, with the zeros written out, so that the product has no edges to test for.
Tensor padded(const Tensor& x, const Dims& padding) {
  const Dims shape = padded_shape(x.shape, padding);
  if (shape == x.shape) return channels_last(x);
  Tensor images = empty_channels_last(shape, x.dtype, backend());
  for (int axis = 0; axis < padding.size(); ++axis) {
    backend().fill(view::narrow(images, 2 + axis, 0, padding[axis]), 0);
    backend().fill(view::narrow(images, 2 + axis, shape[2 + axis] - padding[axis], padding[axis]),
                   0);
  }
  backend().copy(without_padding(images, padding), x);
  return images;
}

// (image, spatial...) of channels-last images.
Index pixels_of(const Tensor& images) {
  return Index(images, 0, 1).then(Index(images, 2, images.rank()));
}

// The first pixel of each window over padded images, for outputs of the given shape.
Index windows_of(const Tensor& images, const Window& window, const Dims& y_shape) {
  Index index(images, 0, 1);
  for (int axis = 2; axis < images.rank(); ++axis) {
    if (y_shape[axis] > 1)
      index.then(y_shape[axis], window.stride[axis - 2] * images.strides[axis]);
  }
  return index;
}

// The pixels within a window, along its first `axes` axes.
Index taps_of(const Tensor& images, const Window& window, int axes) {
  Index index;
  for (int axis = 0; axis < axes; ++axis) {
    if (window.size[axis] > 1)
      index.then(window.size[axis], window.dilation[axis] * images.strides[2 + axis]);
  }
  return index;
}

// A row for each pixel, and a column for each channel of a group.
Matrices pixel_rows(const Tensor& images, int64_t groups) {
  const int64_t channels = images.shape[1] / groups;
  return {images, {groups, channels}, pixels_of(images), {channels, 1}};
}

// A row for each window, and a column for each (tap, channel of a group).
Matrices window_rows(const Tensor& images, const Window& window, const Dims& y_shape,
                     int64_t groups) {
  const int64_t channels = images.shape[1] / groups;
  return {images,
          {groups, channels},
          windows_of(images, window, y_shape),
          taps_of(images, window, window.size.size()).then(channels, 1)};
}

Matrices transposed(const Matrices& matrices) {
  return {matrices.tensor, matrices.batch, matrices.columns, matrices.rows};
}

// (groups, filters of a group, channels of a group, window...)
Tensor grouped(const Tensor& weight, int64_t groups) {
  Dims shape = weight.shape;
  shape[0] /= groups;
  shape.insert(0, groups);
  return reshaped(weight, shape);
}

Tensor correlate(const Tensor& x, const Tensor& filters, const Epilogue& epilogue,
                 const Window& window, const Dims& y_shape) {
  const int64_t groups = filters.shape[0];
  Tensor y = empty_channels_last(y_shape, x.dtype, backend());
  const Tensor images = padded(x, window.padding);
  const Index depth = Index(filters, 3, filters.rank()).then(Index(filters, 2, 3));
  gemm(pixel_rows(y, groups), window_rows(images, window, y_shape, groups),
       {filters, {filters, 0, 1}, depth, {filters, 1, 2}}, epilogue,
       {.channel_stride = filters.shape[1], .b_may_return = true});
  return y;
}

// Without strides, x's gradient is itself a correlation, with the filters turned around. That
// wastes work on zeros unless the output is nearly as large as the input.
bool suits_correlation(const Window& window, const Dims& x_shape, const Dims& y_shape) {
  constexpr double kMostWaste = 1.3;
  double waste = 1;
  for (int axis = 0; axis < window.size.size(); ++axis) {
    if (window.stride[axis] > 1 ||
        window.padding[axis] > (window.size[axis] - 1) * window.dilation[axis])
      return false;
    waste *= static_cast<double>(x_shape[2 + axis]) / static_cast<double>(y_shape[2 + axis]);
  }
  return waste <= kMostWaste;
}

Tensor correlate_back(const Tensor& grad, const Tensor& filters, const Window& window,
                      const Dims& x_shape) {
  Tensor turned = view::swap_axes(filters, 1, 2);
  for (int axis = 3; axis < turned.rank(); ++axis) turned = view::flip(turned, axis);
  return correlate(grad, turned, {}, turned_around(window), x_shape);
}

// Adds each output pixel's share to its window. Where a line of the window is contiguous in x, its
// taps count as more columns, which fills the register tile even if there are few channels.
Tensor spread_back(const Tensor& given_grad, const Tensor& filters, const Window& window,
                   const Dims& x_shape) {
  const Tensor grad = channels_last(given_grad);
  const Tensor sums =
      empty_channels_last(padded_shape(x_shape, window.padding), grad.dtype, backend());
  backend().fill(sums, 0);
  const int64_t groups = filters.shape[0];
  const int64_t channels = filters.shape[2];
  const bool joins_line = groups == 1 && window.dilation.back() == 1;
  const int outer_axes = window.size.size() - (joins_line ? 1 : 0);

  const Index taps = taps_of(sums, window, outer_axes);
  const Index columns = Index(filters, 3 + outer_axes, filters.rank()).then(Index(filters, 2, 3));
  Matrices rows = pixel_rows(grad, groups);
  rows.batch.then(taps.size(), 0);
  gemm_overlapping({sums,
                    Index(groups, channels).then(taps),
                    windows_of(sums, window, grad.shape),
                    {columns.size(), 1}},
                   rows,
                   {filters,
                    Index(filters, 0, 1).then(Index(filters, 3, 3 + outer_axes)),
                    {filters, 1, 2},
                    columns},
                   rows.rows.size() / grad.shape[0]);
  return without_padding(sums, window.padding);
}

Tensor run_convolve(CpuBackend& /*device*/, const family::Convolve& call) {
  const Tensor& x = call.x;
  const Tensor& weight = call.weight;
  if (suits_depthwise(x.shape, weight.shape))
    return depthwise_convolve(x, weight, call.epilogue, call.window, call.y_shape);
  if (suits_winograd(x.dtype, x.shape, weight.shape, call.window, call.y_shape)) {
    if (Tensor y = winograd_convolve(x, weight, call.epilogue, call.y_shape); y.defined()) return y;
  }
  if (suits_winograd_line(call)) {
    if (Tensor y = winograd_convolve_line(call); y.defined()) return y;
  }
  const Tensor filters = grouped(call.weight, call.x->shape[1] / call.weight->shape[1]);
  return correlate(call.x, filters, call.epilogue, call.window, call.y_shape);
}

Tensor gradient_of_x(const Tensor& grad, const Tensor& weight, const Window& window,
                     const Dims& x_shape) {
  if (suits_depthwise(x_shape, weight.shape))
    return depthwise_grad_x(grad, weight, window, x_shape);
  if (suits_winograd(grad.dtype, x_shape, weight.shape, window, grad.shape)) {
    if (Tensor result = winograd_grad_x(grad, weight, x_shape); result.defined()) return result;
  }
  const Tensor filters = grouped(weight, x_shape[1] / weight.shape[1]);
  if (suits_correlation(window, x_shape, grad.shape))
    return correlate_back(grad, filters, window, x_shape);
  const Tensor inner = spread_back(grad, filters, window, x_shape);
  return inner.is_dense() ? inner : clone(inner);
}

Tensor run_convolve_grad_x(CpuBackend& /*device*/, const family::ConvolveGradX& call) {
  Tensor result = gradient_of_x(call.grad, call.weight, call.window, call.x_shape);
  apply_epilogue(result, call.epilogue, 1);
  return result;
}

Tensor run_convolve_grad_weight(CpuBackend& device, const family::ConvolveGradWeight& call) {
  const Tensor& x = call.x;
  const Tensor grad = channels_last(call.grad);
  if (suits_depthwise(x.shape, call.weight_shape))
    return depthwise_grad_weight(grad, x, call.window, call.weight_shape);
  if (suits_winograd(x.dtype, x.shape, call.weight_shape, call.window, grad.shape)) {
    if (Tensor result = winograd_grad_weight(grad, x, call.weight_shape); result.defined())
      return result;
  }
  const int64_t groups = x.shape[1] / call.weight_shape[1];
  const Tensor images = padded(x, call.window.padding);
  const Matrices windows = window_rows(images, call.window, grad.shape, groups);
  Tensor result = empty(call.weight_shape, x.dtype, device);
  const Tensor filters = grouped(result, groups);
  const int rank = filters.rank();

  if (element_count(call.window.size) == 1) {
    gemm({filters, {filters, 0, 1}, {filters, 1, 2}, {filters, 2, 3}},
         transposed(pixel_rows(grad, groups)), windows);
    return result;
  }
  // The windows are the operand that is read in place, which puts the filters innermost.
  Dims order{0};
  for (int axis = 3; axis < rank; ++axis) order.push_back(axis);
  order.push_back(2);
  order.push_back(1);
  const Tensor sums = empty(filters.shape, x.dtype, device, order);
  gemm({sums, {sums, 0, 1}, Index(sums, 3, rank).then(Index(sums, 2, 3)), {sums, 1, 2}},
       transposed(windows), pixel_rows(grad, groups));
  device.copy(filters, sums);
  return result;
}

const Registration<run_convolve> kConvolveKernel;
const Registration<run_convolve_grad_x> kConvolveGradXKernel;
const Registration<run_convolve_grad_weight> kConvolveGradWeightKernel;

}  // namespace
}  // namespace tn::cpu
