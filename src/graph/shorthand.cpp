#include "graph/shorthand.h"

namespace tn::graph {

Array operator-(const Array& x) { return op<"negative">(x); }

Array where(const Array& condition, const OpArgument& a, const OpArgument& b) {
  return op<"where">(condition, a, b);
}

Array cast(const Array& x, DType dtype) {
  return !x.defined() || x.dtype() == dtype ? x : op<"astype">(x, dtype);
}

Array on_device(const Array& x, Device device) {
  return !x.defined() || x.device() == device ? x : op<"to_device">(x, device);
}

Array widened(const Array& x) {
  return x.defined() && is_floating(x.dtype()) ? cast(x, compute_type(x.dtype())) : x;
}

Array reshape(const Array& x, const Dims& shape) {
  return x.shape() == shape ? x : op<"reshape">(x, shape);
}

Array broadcast_to(const Array& x, const Dims& shape) {
  return x.shape() == shape ? x : op<"broadcast_to">(x, shape);
}

Array permute(const Array& x, const Dims& order) { return op<"transpose">(x, order); }

Array swap_axes(const Array& x, int64_t a, int64_t b) {
  Dims order = axes_between(0, x.rank());
  std::swap(order[to_axis(a, x.rank())], order[to_axis(b, x.rank())]);
  return permute(x, order);
}

Array move_axis(const Array& x, int64_t from, int64_t to) {
  const int moved = to_axis(from, x.rank());
  const int place = to_axis(to, x.rank());
  if (moved == place) return x;
  Dims order = axes_between(0, x.rank());
  order.erase(moved);
  order.insert(place, moved);
  return permute(x, order);
}

Array unsqueeze(const Array& x, int64_t axis) { return op<"expand_dims">(x, axis); }

Array along_axis(const Array& vector, int64_t axis, int rank) {
  Dims shape(rank, 1);
  shape[to_axis(axis, rank)] = vector.size();
  return reshape(vector, shape);
}

Array slice_axis(const Array& x, int64_t axis, int64_t start, int64_t stop, int64_t step) {
  const int count = to_axis(axis, x.rank()) + 1;
  Dims starts(count, 0);
  Dims stops(count, INT64_MAX);
  Dims steps(count, 1);
  starts.back() = start;
  stops.back() = stop;
  steps.back() = step;
  return op<"slice">(x, starts, stops, steps);
}

Array select(const Array& x, int64_t axis, int64_t index) {
  const int64_t size = x.size(axis);
  require(index >= -size && index < size, "index ", index, " is out of range for axis ", axis,
          " of shape ", x.shape());
  const int64_t start = index < 0 ? index + size : index;
  return op<"squeeze">(slice_axis(x, axis, start, start + 1), axis);
}

Arrays split_sizes(const Array& x, int64_t axis, Ints sizes) {
  IntList ends;
  int64_t end = 0;
  bool fits = !sizes.empty();
  for (const int64_t size : sizes) {
    fits = fits && size >= 0 && size <= x.size(axis) - end;
    if (fits) ends.push_back(end += size);
  }
  require(fits && end == x.size(axis), "the sizes ", sizes, " do not add up to axis ", axis,
          " of shape ", x.shape());
  ends.pop_back();
  return op_results<"split">(x, ends, axis);
}

Array zeros_like(const Array& x, const Dims& shape) {
  return broadcast_to(op<"zeros">(Dims{}, x.dtype(), x.device()), shape);
}

void require_rank(const Array& x, int rank, const char* name) {
  require(x.rank() == rank, name, " must have ", rank, " axes, but has shape ", x.shape());
}

Array positions(int64_t count, Device device) {
  return op<"arange">(0, count, 1, DType::kInt64, device);
}

Dims sizes_between(const Dims& shape, int first, int last) {
  require(first >= 0 && first <= last && last <= shape.size(), "an array of shape ", shape,
          " has too few axes");
  return Dims(Ints(shape).subspan(first, last - first));
}

int64_t count_between(const Dims& shape, int first, int last) {
  return element_count(sizes_between(shape, first, last));
}

Dims axes_between(int first, int last) {
  Dims axes;
  for (int axis = first; axis < last; ++axis) axes.push_back(axis);
  return axes;
}

Dims joined(Dims front, Ints back) {
  for (const int64_t size : back) front.push_back(size);
  return front;
}

}  // namespace tn::graph
