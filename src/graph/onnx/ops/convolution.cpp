#include "graph/onnx/ops/convolution.h"

#include "graph/onnx/ops/window.h"

namespace tn::graph::onnx {

Array convolve(const Call& call, const Array& x, const Array& weight, const Array& bias,
               const Finishing& finish) {
  const Sliding s = sliding_of(call, x.shape(), sizes_between(weight.shape(), 2, weight.rank()));
  const int64_t groups = call.integer("group", 1);
  const Array images = s.is_padded_evenly() ? x : op<"pad">(x, s.before, s.after);
  const Dims padding = s.is_padded_evenly() ? s.before : Dims{0};
  if (finish.is_empty()) {
    return op<"convolution">(images, weight, bias, s.strides, padding, s.dilations, groups);
  }
  return op<"fused_convolution">(images, weight, bias, s.strides, padding, s.dilations, groups,
                                 finish.scale, finish.shift, finish.residual,
                                 finish.activation_argument());
}

namespace {

// How much is cut from the two ends of each axis of the full result. A negative cut adds zeros.
void choose_cuts(const Call& call, const Dims& x_shape, const Dims& extra, Sliding& s) {
  const int axes = s.kernel.size();
  const std::string_view rule = call.text("auto_pad", "NOTSET");
  const IntList wanted = call.integers("output_shape", {});
  require(wanted.empty() || std::ssize(wanted) == axes || std::ssize(wanted) == axes + 2,
          "output_shape is ", wanted, ", but the input has shape ", x_shape);
  check_shape(wanted);
  for (int axis = 0; axis < axes; ++axis) {
    const int64_t size = x_shape[axis + 2];
    require(size <= INT32_MAX, "the input, of shape ", x_shape, ", is too long");
    if (!wanted.empty() || rule.starts_with("SAME")) {
      const int64_t target = wanted.empty() ? size * s.strides[axis] : wanted.end()[axis - axes];
      const int64_t total = (size - 1) * s.strides[axis] + s.reach(axis) + extra[axis] - target;
      s.before[axis] = std::max<int64_t>(rule == "SAME_UPPER" ? total / 2 : total - total / 2, 0);
      s.after[axis] = total - s.before[axis];
    }
    s.after[axis] -= extra[axis];
  }
}

Array transposed(const Call& call) {
  const Array& x = call[0];
  const Array& weight = call[1];
  const int64_t groups = call.integer("group", 1);
  Sliding s = sliding_of(call, x.shape(), sizes_between(weight.shape(), 2, weight.rank()));
  const int axes = s.kernel.size();
  choose_cuts(call, x.shape(), per_axis(call, "output_padding", axes, 0), s);
  Dims extra(axes, 0);
  bool is_usual = true;
  for (int axis = 0; axis < axes; ++axis) {
    extra[axis] = s.before[axis] - s.after[axis];
    is_usual = is_usual && extra[axis] >= 0 && extra[axis] < s.strides[axis];
  }
  if (is_usual) {
    return op<"transposed_convolution">(x, weight, call.optional(2), s.strides, s.before, extra,
                                        s.dilations, groups);
  }
  Array y =
      op<"transposed_convolution">(x, weight, std::nullopt, s.strides, 0, 0, s.dilations, groups);
  for (int axis = 0; axis < axes; ++axis) extra[axis] = std::max<int64_t>(-s.after[axis], 0);
  y = op<"pad">(y, Dims(axes, 0), extra);
  for (int axis = 0; axis < axes; ++axis) {
    y = slice_axis(y, axis + 2, s.before[axis], s.after[axis] > 0 ? -s.after[axis] : INT64_MAX);
  }
  return call.has_input(2) ? y + along_axis(call[2], 1, y.rank()) : y;
}

Arrays causal_with_state(const Call& call) {
  const Array& x = call[0];
  require_rank(x, 3, "the input");
  const int64_t dilation = call.integer("dilation", 1);
  const int64_t taps = call[1].size(2);
  require(dilation >= 1 && dilation <= INT32_MAX && taps >= 1 && taps <= INT32_MAX,
          "its dilation is ", dilation, " and its weight has shape ", call[1].shape());
  const Dims state_shape{x.size(0), x.size(1), (taps - 1) * dilation};
  const Array past = call.has_input(3) ? call[3] : zeros_like(x, state_shape);
  require(past.shape() == state_shape, "past_state is ", past.shape(), ", but must be ",
          state_shape);
  if (x.size(2) == 0) return {x, past};
  const Array whole = op<"concatenate">(Arrays{past, x}, 2);
  Array y = op<"convolution">(widened(whole), widened(call[1]), widened(call.optional(2)), 1, 0,
                              dilation, x.size(1));
  const std::string_view activation = call.text("activation", "none");
  if (activation != "none") {
    require(activation == "silu" || activation == "swish", "unknown activation ",
            in_quotes(activation));
    y = op<"silu">(y);
  }
  return {cast(y, x.dtype()), slice_axis(whole, 2, x.size(2), INT64_MAX)};
}

const OperatorDefinitions kConvolutions("", [](Operators& onnx) {
  onnx.define("Conv",
              [](const Call& call) { return convolve(call, call[0], call[1], call.optional(2)); });
  onnx.define("ConvTranspose", transposed);
  onnx.define("CausalConvWithState", causal_with_state);
});

}  // namespace
}  // namespace tn::graph::onnx
