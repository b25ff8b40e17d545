#include "ops/vision/pixels.h"

#include <cmath>

#include "autograd/conversions.h"
#include "ops/core/pointwise.h"

namespace tn {

void check_images(const Tensor& images) {
  require(images.rank() == 3 || images.rank() == 4,
          "images must be (height, width, channels) or a batch of those, but is ", images.shape);
}

Value to_working_type(const Value& x) {
  require(x.dtype != DType::kBool, "needs numbers, but got ", x);
  if (is_floating(x.dtype)) return astype(x, compute_type(x.dtype));
  return astype(x, size_of(x.dtype) <= 2 ? DType::kFloat32 : DType::kFloat64);
}

Value saturated(const Value& x, DType dtype) {
  if (is_floating(dtype)) return x;
  const auto lowest = static_cast<double>(traits(dtype).lowest);
  const double end = std::ldexp(1, 8 * size_of(dtype) - (lowest < 0 ? 1 : 0));
  return apply<math::Clip>(x, lowest, std::floor(std::nextafter(end, 0)));
}

Value from_working_type(const Value& x, DType dtype) {
  return astype(is_floating(dtype) ? x : apply<math::Round>(saturated(x, dtype)), dtype);
}

}  // namespace tn
