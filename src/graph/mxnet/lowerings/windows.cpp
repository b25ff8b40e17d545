// Convolution, pooling and resizing.
#include <cmath>
#include <limits>

#include "graph/mxnet/lowerings/conventions.h"

namespace tn::graph::mxnet {
namespace {

// A layout such as NHWC holds for the weights too.
class Layout {
 public:
  explicit Layout(const Call& call) : is_channels_last_(call.text("layout", "").ends_with('C')) {}

  Array to_channels_first(const Array& x) const {
    return is_channels_last_ ? move_axis(x, -1, 1) : x;
  }
  Array restored(const Array& x) const { return is_channels_last_ ? move_axis(x, 1, -1) : x; }

 private:
  bool is_channels_last_;
};

// A setting with a number for each spatial axis of x.
Dims per_axis(const Call& call, const Array& x, std::string_view name, int64_t otherwise) {
  const int axes = x.rank() - 2;
  require(axes >= 1, "data is ", x.shape(), ", but needs a batch, channels and spatial axes");
  const IntList given = tuple_setting(call, name, IntList(axes, otherwise));
  require(std::ssize(given) >= axes, name, " is ", given, ", but data is ", x.shape());
  for (const int64_t number : given) {
    require(number >= 0 && number <= INT32_MAX, name, " is ", given, ", which is out of range");
  }
  return Dims(Ints(given).first(axes));
}

Array convolution(const Call& call) {
  const Layout layout(call);
  const Array x = layout.to_channels_first(call[0]);
  return layout.restored(op<"convolution">(
      x, layout.to_channels_first(call[1]), call.optional(2), per_axis(call, x, "stride", 1),
      per_axis(call, x, "pad", 0), per_axis(call, x, "dilate", 1), call.integer("num_group", 1)));
}

Array deconvolution(const Call& call) {
  const Layout layout(call);
  const Array x = layout.to_channels_first(call[0]);
  const Array weight = layout.to_channels_first(call[1]);
  const Dims stride = per_axis(call, x, "stride", 1);
  const Dims dilation = per_axis(call, x, "dilate", 1);
  const Dims target = per_axis(call, x, "target_shape", 0);
  Dims padding = per_axis(call, x, "pad", 0);
  Dims extra = per_axis(call, x, "adj", 0);
  const bool has_target = std::ranges::max(target) > 0;
  for (int axis = 0; has_target && axis < target.size(); ++axis) {
    const int64_t spare = size_product(x.size(2 + axis) - 1, stride[axis]) +
                          size_product(weight.size(2 + axis) - 1, dilation[axis]) + 1 -
                          target[axis];
    require(spare >= 0, "target_shape ", target, " is too large for data of shape ", x.shape());
    padding[axis] = (spare + 1) / 2;
    extra[axis] = spare % 2;
  }
  return layout.restored(op<"transposed_convolution">(
      x, weight, call.optional(2), stride, padding, extra, dilation, call.integer("num_group", 1)));
}

// What MXNet gives as the maximum of nothing.
double lowest_of(DType dtype) {
  constexpr double kLowestHalf = -65504;
  if (dtype == DType::kFloat64) return std::numeric_limits<double>::lowest();
  return dtype == DType::kFloat16 ? kLowestHalf : std::numeric_limits<float>::lowest();
}

Array pool_whole(const Call& call, const Array& x, std::string_view kind) {
  const Array pooled = kind == "max" ? op<"global_max_pool">(x)
                       : kind == "avg"
                           ? op<"global_avg_pool">(x)
                           : op<"global_lp_pool">(x, kind == "sum" ? 1.0 : call.real("p_value"));
  return reshape(pooled, joined(pooled.shape(), Dims(x.rank() - 2, 1)));
}

Array pool_windows(const Call& call, Array x, std::string_view kind) {
  const Dims window = per_axis(call, x, "kernel", 0);
  const Dims stride = per_axis(call, x, "stride", 1);
  const Dims padding = per_axis(call, x, "pad", 0);
  require(std::ranges::min(stride) >= 1, "stride is ", stride, ", but must be at least 1");
  const std::string_view convention = call.text("pooling_convention", "valid");
  const bool rounds_up = convention == "full";
  const double nothing = kind == "max" ? lowest_of(x.dtype()) : 0;
  const Dims none(window.size(), 0);
  Dims added = none;
  if (convention == "same") {
    // A window starts at every stride, however little of it is left.
    for (int axis = 0; axis < window.size(); ++axis) {
      added[axis] = std::max<int64_t>(window[axis] - 1, 0);
    }
    x = op<"pad">(x, none, added, "constant", nothing);
  }
  Array y = kind == "max"   ? op<"max_pool">(x, window, stride, padding, rounds_up)
            : kind == "avg" ? op<"avg_pool">(x, window, stride, padding, rounds_up,
                                             call.flag("count_include_pad", true))
                            : op<"lp_pool">(x, kind == "sum" ? 1.0 : call.real("p_value"), window,
                                            stride, padding, rounds_up);
  if (!rounds_up) return y;
  // Unlike ceil mode, "full" keeps a last window that lies wholly in padding.
  for (int axis = 0; axis < window.size(); ++axis) {
    const int64_t room = std::max<int64_t>(x.size(2 + axis) + 2 * padding[axis] - window[axis], 0);
    added[axis] = 1 + divide_up(room, stride[axis]) - y.size(2 + axis);
  }
  return added == none ? y : op<"pad">(y, none, added, "constant", nothing);
}

Array pooling(const Call& call) {
  const Layout layout(call);
  const Array x = layout.to_channels_first(call[0]);
  const std::string_view kind = call.text("pool_type", "max");
  return layout.restored(call.flag("global_pool") ? pool_whole(call, x, kind)
                                                  : pool_windows(call, x, kind));
}

Array upsampling(const Call& call) {
  require_rank(call[0], "data", 4);
  const int64_t scale = count_setting(call, "scale");
  if (call.text("sample_type") == "bilinear") {
    // The filters are weights, which start out bilinear.
    return op<"transposed_convolution">(call[0], call[1], std::nullopt, scale, scale / 2, 0, 1,
                                        call[0].size(1));
  }
  const Dims size{size_product(call[0].size(2), scale), size_product(call[0].size(3), scale)};
  Arrays parts = call.inputs();
  for (Array& part : parts) part = op<"interpolate">(part, size, "nearest");
  if (parts.size() == 1) return parts[0];
  if (call.text("multi_input_mode", "concat") == "concat") return op<"concatenate">(parts, 1);
  return op<"sum">(op<"stack">(parts), 0);
}

int64_t resized(const Call& call, int axis, const char* size_name, const char* scale_name) {
  const int64_t size = call[0].size(axis);
  const auto scaled = [&](int64_t count) {
    // MXNet multiplies in float32, which decides where the product is cut.
    const double scale = call.real(scale_name);
    require(scale > 0 && scale * static_cast<double>(size) <= INT32_MAX && scale <= INT32_MAX,
            scale_name, " is ", scale, ", which is out of range");
    return static_cast<int64_t>(static_cast<float>(scale) * static_cast<float>(count));
  };
  const std::string_view mode = call.text("mode", "size");
  if (mode == "size") return call.has(scale_name) ? scaled(size) : call.integer(size_name, 1);
  if (mode == "like") return call[1].size(axis);
  const bool is_odd = size % 2 == 1;
  if (mode == "odd_scale") return is_odd ? scaled(size - 1) + 1 : scaled(size);
  require(mode.starts_with("to_"), "mode is ", in_quotes(mode), ", which MXNet does not have");
  if (is_odd == mode.starts_with("to_odd")) return size;
  return mode.ends_with("up") ? size + 1 : size - 1;
}

Array bilinear_resize(const Call& call) {
  const Dims size{resized(call, 2, "height", "scale_height"),
                  resized(call, 3, "width", "scale_width")};
  return op<"interpolate">(call[0], size, "linear", call.flag("align_corners", true));
}

const OperatorDefinitions kWindows(kDomain, [](Operators& mxnet) {
  mxnet.define("Convolution", convolution);
  mxnet.define("Deconvolution", deconvolution);
  mxnet.define("Pooling", pooling);
  mxnet.define("_contrib_AdaptiveAvgPooling2D", [](const Call& call) {
    return op<"adaptive_avg_pool">(call[0], pair_setting(call, "output_size", 1));
  });
  mxnet.define("UpSampling", upsampling);
  mxnet.define("_contrib_BilinearResize2D", bilinear_resize);
});

}  // namespace
}  // namespace tn::graph::mxnet
