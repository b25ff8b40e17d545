// Convolution, which as in every deep-learning library is a cross-correlation, and its transpose.
#include "array/families/convolve.h"
#include "dispatch/precision.h"
#include "dispatch/registry.h"
#include "ops/core/pointwise.h"
#include "ops/core/promotion.h"
#include "ops/core/shapes.h"
#include "ops/indexing/padding.h"
#include "ops/nn/convolution_passes.h"
#include "ops/nn/finish.h"
#include "ops/nn/window.h"

namespace tn {
namespace {

Window window_of(const Tensor& x, const Tensor& weight, Ints stride, Ints padding, Ints dilation) {
  const int axes = spatial_rank(x);
  require(weight.rank() == x.rank(), "x and weight need the same rank, but x is ", x.shape,
          " and weight is ", weight.shape);
  return {per_axis("weight's window", Ints(weight.shape).subspan(2), axes, 1),
          per_axis("stride", stride, axes, 1), per_axis("padding", padding, axes, 0),
          per_axis("dilation", dilation, axes, 1)};
}

Dims convolved_shape(const Tensor& x, const Tensor& weight, const Tensor& bias,
                     const Window& window, int64_t groups) {
  require(groups >= 1, "groups is ", groups, ", but must be at least 1");
  const int64_t filters = weight.shape[0];
  require(x.shape[1] % groups == 0 && x.shape[1] / groups == weight.shape[1],
          "channels differ: x is ", x.shape, ", with ", x.shape[1], ", but weight is ",
          weight.shape, ", with ", weight.shape[1], " for each of ", groups, " groups");
  require(filters % groups == 0, "weight is ", weight.shape, ", and its ", filters,
          " filters do not divide into ", groups, " groups");
  require(!bias.defined() || bias.shape == Dims{filters}, "bias is ", bias.shape,
          ", but weight, of shape ", weight.shape, ", needs (", filters, ")");
  return windowed_shape(x.shape, filters, window, false);
}

Value convolution(const Value& x, const Value& weight, const Value& bias, Ints stride, Ints padding,
                  Ints dilation, int64_t groups) {
  const DType dtype = floating_dtype({&x, &weight, &bias});
  const Window window = window_of(x, weight, stride, padding, dilation);
  const Dims shape = convolved_shape(x, weight, bias, window, groups);
  if (!bias.defined() || !MixedPrecisionScope::is_on()) {
    return convolve(x, weight, bias, window, shape, dtype);
  }
  // To round only once, a GPU would have to leave its 16-bit kernels.
  return convolve(x, weight, {}, window, shape, dtype) +
         reshape_to(bias, with_size(Dims(shape.size(), 1), 1, shape[1]));
}

Value fused_convolution(const Value& x, const Value& weight, const Value& bias, Ints stride,
                        Ints padding, Ints dilation, int64_t groups, const Value& scale,
                        const Value& shift, const Value& residual,
                        std::optional<std::string_view> activation) {
  const DType dtype = floating_dtype({&x, &weight, &bias});
  const Window window = window_of(x, weight, stride, padding, dilation);
  const Dims shape = convolved_shape(x, weight, bias, window, groups);
  const FinishedLayer layer({x, weight, bias, scale, shift, residual}, activation, shape, 1);
  if (layer.suits_kernel()) {
    return x.backend().run(family::Convolve{x, weight, window, shape, dtype, layer.epilogue()});
  }
  return layer.in_ops([window, shape](Values wide) {
    return convolve(wide[0], wide[1], wide[2], window, shape, wide[0].dtype);
  });
}

Dims spread_shape(const Dims& x_shape, int64_t filters, const Window& window, const Dims& extra) {
  Dims shape{x_shape[0], filters};
  for (int axis = 0; axis < extra.size(); ++axis) {
    const int64_t size = x_shape[2 + axis];
    const int64_t stride = window.stride[axis];
    require(size > 0, "x is ", x_shape, ", but its spatial axes cannot be empty");
    require(size <= kMaxElements / stride, "x, of shape ", x_shape, ", is too large for stride ",
            window.stride);
    require(extra[axis] < std::max(stride, window.dilation[axis]), "output_padding ", extra,
            " must be less than the stride ", window.stride, " or the dilation ", window.dilation);
    const int64_t extent = (window.size[axis] - 1) * window.dilation[axis] + 1;
    shape.push_back((size - 1) * stride + extent + extra[axis] - 2 * window.padding[axis]);
    require(shape.back() > 0, "padding ", window.padding, " leaves no result from x, of shape ",
            x_shape, ", and a window of ", window.size);
  }
  check_shape(shape);
  return shape;
}

// An output padding of a stride or more makes room for further windows, which get zeros.
Value with_zeros_after(Value x, const Window& window, const Dims& extra) {
  for (int axis = 0; axis < extra.size(); ++axis) {
    const int64_t count = extra[axis] / window.stride[axis];
    if (count > 0) x = pad_with(x, 2 + axis, 0, count, 0);
  }
  return x;
}

Value transposed_convolution(const Value& x, const Value& weight, const Value& bias, Ints stride,
                             Ints padding, Ints output_padding, Ints dilation, int64_t groups) {
  const DType dtype = floating_dtype({&x, &weight, &bias});
  const Window window = window_of(x, weight, stride, padding, dilation);
  const Dims extra = per_axis("output_padding", output_padding, window.size.size(), 0);
  require(groups >= 1 && groups <= INT32_MAX, "groups is ", groups, ", but must be from 1 to ",
          INT32_MAX);
  require(x.shape[1] == weight.shape[0], "channels differ: x is ", x.shape, ", with ", x.shape[1],
          ", but weight, which is (channels, filters / groups, window...), is ", weight.shape);
  require(x.shape[1] % groups == 0, "x is ", x.shape, ", and its ", x.shape[1],
          " channels do not divide into ", groups, " groups");
  const int64_t filters = element_count(to_shape(Dims{weight.shape[1], groups}));
  require(!bias.defined() || bias.shape == Dims{filters}, "bias is ", bias.shape,
          ", but weight, of shape ", weight.shape, ", in ", groups, " groups needs (", filters,
          ")");
  const Dims shape = spread_shape(x.shape, filters, window, extra);
  return spread(with_zeros_after(x, window, extra), weight, bias, window, shape, dtype);
}

const OpDefinitions kConvolutionOps([](Registry& registry) {
  registry.define("convolution(x, weight, bias=none, stride=1, padding=0, dilation=1, groups=1)",
                  convolution, kDifferentiable,
                  "Slides weight, (filters, channels / groups, window...), over x, (batch, "
                  "channels, 1 to 3 spatial axes), padded with zeros on both sides.");
  registry.define(
      "fused_convolution(x, weight, bias=none, stride=1, padding=0, dilation=1, groups=1, "
      "scale=none, shift=none, residual=none, activation=none)",
      fused_convolution, kDifferentiable,
      "activation(convolution(...) * scale + shift + residual), where scale and shift have an "
      "element for each filter. See fused_linear.");
  registry.define(
      "transposed_convolution(x, weight, bias=none, stride=1, padding=0, output_padding=0, "
      "dilation=1, groups=1)",
      transposed_convolution, kDifferentiable,
      "The transpose of convolution: each element of x adds weight, (channels, filters / groups, "
      "window...), to a window of the result. padding is cut from both sides of the result, and "
      "output_padding is added at the end.");
});

}  // namespace
}  // namespace tn
