#include "graph/onnx/ops/window.h"

namespace tn::graph::onnx {
namespace {

void check_range(std::string_view name, Ints values, int64_t least) {
  for (const int64_t value : values) {
    require(value >= least && value <= INT32_MAX, name, " is ", values, ", but each must be from ",
            least, " to ", INT32_MAX);
  }
}

}  // namespace

Dims per_axis(const Call& call, std::string_view name, int count, int64_t least) {
  const IntList values = call.integers(name, {});
  if (values.empty()) return Dims(count, least);
  require(std::ssize(values) == count, name, " is ", values, ", but must have ", count, " entries");
  check_range(name, values, least);
  return Dims(Ints(values));
}

Sliding sliding_of(const Call& call, const Dims& x_shape, Ints kernel) {
  const int axes = x_shape.size() - 2;
  require(axes >= 1 && std::ssize(kernel) == axes, "a kernel of shape ", kernel,
          " does not suit an input of shape ", x_shape);
  check_range("the kernel's shape", kernel, 1);
  const Dims pads = per_axis(call, "pads", 2 * axes, 0);
  Sliding sliding{Dims(kernel), per_axis(call, "strides", axes, 1),
                  per_axis(call, "dilations", axes, 1), sizes_between(pads, 0, axes),
                  sizes_between(pads, axes, 2 * axes)};
  const std::string_view rule = call.text("auto_pad", "NOTSET");
  if (rule == "NOTSET" || rule.empty()) return sliding;
  require(rule == "VALID" || rule == "SAME_UPPER" || rule == "SAME_LOWER", "unknown auto_pad ",
          in_quotes(rule));
  for (int axis = 0; axis < axes; ++axis) {
    const int64_t size = x_shape[axis + 2];
    const int64_t stride = sliding.strides[axis];
    const int64_t covered = (divide_up(size, stride) - 1) * stride + sliding.reach(axis);
    const int64_t total = rule == "VALID" ? 0 : std::max<int64_t>(covered - size, 0);
    sliding.before[axis] = rule == "SAME_LOWER" ? total - total / 2 : total / 2;
    sliding.after[axis] = total - sliding.before[axis];
  }
  check_range("the padding", sliding.after, 0);
  return sliding;
}

}  // namespace tn::graph::onnx
