#include "ops/random/draws.h"

#include <cmath>

#include "array/compute.h"
#include "dispatch/registry.h"
#include "ops/core/pointwise.h"
#include "ops/core/promotion.h"

namespace tn {

Tensor draw(Draw request, Ints shape, DType dtype, Backend& device, Generator& generator) {
  const bool is_integral = request.distribution == Distribution::kIntegers;
  require(is_integral || is_floating(dtype), "needs a floating dtype, but got ", dtype);
  const Tensor values =
      empty(to_shape(shape), is_integral ? DType::kInt64 : compute_type(dtype), device);
  const Generator::State state = generator.advance(divide_up(values.size(), 2));
  request.seed = state.seed;
  request.position = state.position;
  device.run(family::Random{values, request});
  return cast(values, dtype);
}

Tensor unit_draws(const Dims& shape, Backend& device, Generator& generator) {
  return draw({Distribution::kUniform, 0.0, 1.0}, shape, DType::kFloat32, device, generator);
}

void check_probability(const char* name, double value) {
  require(value >= 0 && value <= 1, name, " is ", value, ", but must be from 0 to 1");
}

namespace {

Value random_uniform(Ints shape, double low, double high, DType dtype, Backend& device,
                     Generator& generator) {
  require(low <= high && std::isfinite(high - low),
          "needs a finite range with low <= high, but low is ", low, " and high is ", high);
  Tensor values = draw({Distribution::kUniform, low, high}, shape, dtype, device, generator);
  if (dtype == compute_type(dtype)) return values;
  // Rounding to 16 bits can reach the excluded end.
  return where(apply<math::Less>(values, high), values, low);
}

Value random_normal(Ints shape, double mean, double stddev, DType dtype, Backend& device,
                    Generator& generator) {
  require(std::isfinite(mean) && std::isfinite(stddev) && stddev >= 0,
          "needs a finite mean and a finite stddev >= 0, but mean is ", mean, " and stddev is ",
          stddev);
  return draw({Distribution::kNormal, mean, stddev}, shape, dtype, device, generator);
}

Value random_integers(Ints shape, int64_t low, int64_t high, DType dtype, Backend& device,
                      Generator& generator) {
  require(low < high, "needs low < high, but low is ", low, " and high is ", high);
  require(dtype != DType::kBool || (low >= 0 && high <= 2), "the range from ", low, " to ", high,
          " does not fit bool");
  check_fits(low, dtype);
  check_fits(high - 1, dtype);
  return draw({Distribution::kIntegers, low, high}, shape, dtype, device, generator);
}

const OpDefinitions kDrawsOps([](Registry& registry) {
  registry.define("random_uniform(shape, low=0, high=1, dtype=float32, device=cpu, generator=none)",
                  random_uniform, kNoGradient, "Values drawn evenly from [low, high).");
  registry.define(
      "random_normal(shape, mean=0, stddev=1, dtype=float32, device=cpu, generator=none)",
      random_normal, kNoGradient, "Values drawn from a normal distribution.");
  registry.define("random_integers(shape, low, high, dtype=int64, device=cpu, generator=none)",
                  random_integers, kNoGradient, "Integers drawn evenly from [low, high).");
});

}  // namespace
}  // namespace tn
