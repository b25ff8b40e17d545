#include "ops/reference/lanes.h"

#include <cmath>

namespace tenon::test {

Lanes::Lanes(const Shape& shape, const Ints& axes) : with_ones(shape) {
  const int64_t rank = std::ssize(shape);
  Ints along(rank, 0);
  for (const int64_t axis : axes) along[wrap_index(axis, rank)] = 1;
  Ints order;
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (along[axis] == 0) order.push_back(axis);
  }
  other_axes = select(shape, order);
  count = size_of(other_axes);
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (along[axis] == 0) continue;
    order.push_back(axis);
    length *= shape[axis];
    with_ones[axis] = 1;
  }
  offsets = permuted_offsets(shape, order);
}

Values Lanes::values(const Tensor& tensor, int64_t lane) const {
  Values result(length);
  for (int64_t i = 0; i < length; ++i) result[i] = tensor.values[offset(lane, i)];
  return result;
}

double total(const Values& terms) {
  long double sum = 0;
  for (const double term : terms) sum += term;
  return static_cast<double>(sum);
}

double total_magnitude(const Values& terms) {
  double sum = 0;
  for (const double term : terms) sum += std::fabs(term);
  return sum;
}

}  // namespace tenon::test
