#include "ops/core/creation.h"

#include <cmath>

#include "array/compute.h"
#include "array/families/generate.h"
#include "array/view.h"
#include "dispatch/registry.h"
#include "ops/core/promotion.h"

namespace tn {

Tensor sequence(int64_t count, Scalar start, Scalar step, DType dtype, Backend& device) {
  // Whole numbers that float64 holds exactly need no array of int64 on their way to float32.
  const double reach =
      std::fabs(start.real()) + std::fabs(step.real()) * static_cast<double>(count);
  if (dtype == DType::kFloat32 && reach < 0x1p52) start = start.real();
  const bool is_real = start.is_floating() || step.is_floating();
  const DType exact = is_real ? DType::kFloat64 : DType::kInt64;
  const Tensor values = empty({count}, is_real && dtype == DType::kFloat32 ? dtype : exact, device);
  device.run(family::Sequence{values, start, step});
  return cast(values, dtype);
}

namespace {

Value filled(Ints shape, Scalar value, DType dtype, Backend& device) {
  check_fits(value, dtype);
  return full(to_shape(shape), value, dtype, device);
}

Value zeros(Ints shape, DType dtype, Backend& device) { return filled(shape, 0, dtype, device); }

Value ones(Ints shape, DType dtype, Backend& device) { return filled(shape, 1, dtype, device); }

Value arange(Scalar start, Scalar stop, Scalar step, std::optional<DType> given_dtype,
             Backend& device) {
  const bool is_real = start.is_floating() || stop.is_floating() || step.is_floating();
  const DType dtype = given_dtype.value_or(is_real ? DType::kFloat32 : DType::kInt64);
  require(step.real() != 0, "step is 0");
  require(std::isfinite(start.real()) && std::isfinite(stop.real()) && std::isfinite(step.real()),
          "start ", start, ", stop ", stop, " and step ", step, " must be finite");
  const double steps = std::ceil((stop.real() - start.real()) / step.real());
  require(steps <= static_cast<double>(kMaxElements), "the range from ", start, " to ", stop,
          " by ", step, " is too large: its size overflows the limit of 2^59 elements");

  auto count = static_cast<int64_t>(std::max(steps, 0.0));
  Scalar last = start.real() + step.real() * static_cast<double>(count - 1);
  if (!is_real) {
    // Unsigned, since the distance between two int64 values need not fit one.
    const bool rises = step.integer() > 0;
    const auto from = static_cast<uint64_t>(start.integer());
    const auto to = static_cast<uint64_t>(stop.integer());
    const auto by = static_cast<uint64_t>(step.integer());
    const bool is_empty =
        rises ? stop.integer() <= start.integer() : stop.integer() >= start.integer();
    count =
        is_empty
            ? 0
            : static_cast<int64_t>(rises ? (to - from - 1) / by : (from - to - 1) / (0 - by)) + 1;
    last = static_cast<int64_t>(from + by * static_cast<uint64_t>(count - 1));
  }
  if (count > 0) {
    check_fits(start, dtype);
    check_fits(last, dtype);
  }
  return sequence(count, start, step, dtype, device);
}

Value linspace(double start, double stop, int64_t num, bool endpoint, DType dtype,
               Backend& device) {
  require(num >= 0, "num is ", num, ", but it cannot be negative");
  require(std::isfinite(stop - start), "start ", start, " and stop ", stop,
          " must be finite, and so must their distance");
  const bool ends_at_stop = endpoint && num > 1;
  check_fits(start, dtype);
  const auto intervals = static_cast<double>(std::max<int64_t>(endpoint ? num - 1 : num, 1));
  const double step = (stop - start) / intervals;
  if (num > 1) check_fits(ends_at_stop ? stop : stop - step, dtype);
  Tensor values = sequence(num, start, step, dtype, device);
  if (ends_at_stop) device.fill(view::narrow(values, 0, num - 1, 1), stop);
  return values;
}

Value eye(int64_t rows, std::optional<int64_t> given_columns, int64_t k, DType dtype,
          Backend& device) {
  const int64_t columns = given_columns.value_or(rows);
  Tensor matrix = full({rows, columns}, 0, dtype, device);
  if (k >= columns || k <= -rows || matrix.size() == 0) return matrix;
  const int64_t row = std::max<int64_t>(-k, 0);
  const int64_t column = std::max<int64_t>(k, 0);
  device.fill(view::narrow(reshaped(matrix, {matrix.size()}), 0, row * columns + column,
                           std::min(rows - row, columns - column), columns + 1),
              1);
  return matrix;
}

const OpDefinitions kCreationOps([](Registry& registry) {
  registry.define("zeros(shape, dtype=float32, device=cpu)", zeros, kNoGradient,
                  "An array of zeros.");
  registry.define("ones(shape, dtype=float32, device=cpu)", ones, kNoGradient, "An array of ones.");
  registry.define("full(shape, value, dtype=float32, device=cpu)", filled, kNoGradient,
                  "An array of one value, which must fit the dtype.");
  registry.define("arange(start, stop, step=1, dtype=none, device=cpu)", arange, kNoGradient,
                  "start, start + step and so on, short of stop. By default int64 if all three are "
                  "integers, else float32.");
  registry.define("linspace(start, stop, num, endpoint=true, dtype=float32, device=cpu)", linspace,
                  kNoGradient, "num evenly spaced values from start to stop.");
  registry.define(
      "eye(rows, columns=none, k=0, dtype=float32, device=cpu)", eye, kNoGradient,
      "A matrix, square by default, with ones on the diagonal k places above the main one.");
});

}  // namespace
}  // namespace tn
