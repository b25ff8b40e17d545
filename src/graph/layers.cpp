#include "graph/layers.h"

namespace tn::graph {

Array biased_product(const Array& a, const Array& b, const Array& bias) {
  if (!bias.defined()) return op<"matmul">(a, b);
  if (a.rank() >= 1 && b.rank() == 2 && a.size(-1) == b.size(0) &&
      bias.shape() == Dims{b.size(1)}) {
    return op<"linear">(a, swap_axes(b, 0, 1), bias);
  }
  return op<"matmul">(a, b) + bias;
}

Array layer_norm(const Array& x, int first_axis, const Array& scale, const Array& shift,
                 double epsilon) {
  const Dims shape = sizes_between(x.shape(), first_axis, x.rank());
  const auto fits = [&](const Array& given) { return !given.defined() || given.shape() == shape; };
  if (fits(scale) && fits(shift)) return op<"layer_norm">(x, shape, scale, shift, epsilon);
  Array y = op<"layer_norm">(widened(x), shape, std::nullopt, std::nullopt, epsilon);
  if (scale.defined()) y = y * scale;
  return cast(shift.defined() ? y + shift : y, x.dtype());
}

Array rms_norm(const Array& x, int first_axis, const Array& scale, double epsilon) {
  const Dims shape = sizes_between(x.shape(), first_axis, x.rank());
  if (!scale.defined() || (scale.shape() == shape && scale.dtype() == x.dtype())) {
    return op<"rms_norm">(x, shape, scale, epsilon);
  }
  return op<"rms_norm">(x, shape, std::nullopt, epsilon) * scale;
}

Array log_softmax(const Array& x, int64_t axis) {
  if (x.dtype() != DType::kFloat64 || x.size() == 0) return op<"log_softmax">(x, axis);
  const Array top = op<"argmax">(x, axis, true);
  const Array shifted = x - op<"take_along_axis">(x, top, axis);
  const Array is_top =
      op<"equal">(along_axis(positions(x.size(axis), x.device()), axis, x.rank()), top);
  return shifted - op<"log1p">(op<"sum">(where(is_top, 0, op<"exp">(shifted)), axis, true));
}

Array reverse_sequences(const Array& x, const Array& lengths, int64_t time_axis,
                        int64_t batch_axis) {
  const Array steps = along_axis(positions(x.size(time_axis), x.device()), time_axis, x.rank());
  const Array ends = along_axis(lengths, batch_axis, x.rank());
  return op<"take_along_axis">(x, where(steps < ends, ends - 1 - steps, steps), time_axis);
}

}  // namespace tn::graph
