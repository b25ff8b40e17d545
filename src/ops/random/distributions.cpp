// Ops that draw permutations, counts, and values whose parameters are arrays.
#include <limits>

#include "array/view.h"
#include "autograd/conversions.h"
#include "autograd/record.h"
#include "dispatch/registry.h"
#include "math/philox.h"
#include "ops/core/pointwise.h"
#include "ops/core/promotion.h"
#include "ops/core/read_number.h"
#include "ops/core/shapes.h"
#include "ops/indexing/padding.h"
#include "ops/random/draws.h"
#include "ops/random/rejection_sampling.h"

namespace tn {
namespace {

constexpr DType kReal = DType::kFloat64;
constexpr double kLargest = std::numeric_limits<double>::max();
constexpr double kHighestRate = 1e18;
// Counts are kept in float64, where they must be exact.
constexpr int64_t kMostTrials = int64_t{1} << 52;

// The seed of a stream for one call. A rejection method draws until it is done, and with a stream
// of its own it moves the caller's generator by one position whatever happens.
uint64_t branch_seed(Generator& generator) {
  const Generator::State state = generator.advance(1);
  return math::philox(state.seed, state.position).bits[0];
}

void check_range(const char* name, const Tensor& parameter, double highest, const char* rule) {
  if (parameter.size() == 0) return;
  for (const Reduction end : {Reduction::kMin, Reduction::kMax}) {
    const double value = read_number(reduce(end, parameter, (1U << parameter.rank()) - 1));
    require(value >= 0 && value <= highest, name, " must be ", rule, ", but holds ", value);
  }
}

// A diverging network gives a few NaNs and infinities, which show in their own samples alone.
void check_not_negative(const char* name, const Tensor& parameter) {
  if (parameter.size() == 0) return;
  const Value negatives = where(apply<math::Less>(parameter, 0), parameter, 0);
  const double lowest =
      read_number(reduce(Reduction::kMin, negatives, (1U << parameter.rank()) - 1));
  require(lowest >= 0, name, " must be at least 0, but holds ", lowest);
}

Dims joined(Dims first, Ints second) {
  const auto rank = first.size() + std::ssize(second);
  require(rank <= kMaxRank, "the result's rank, ", rank, ", is above the limit of ", kMaxRank);
  for (const int64_t size : second) first.push_back(size);
  check_shape(first);
  return first;
}

// The result of a call that draws `draws` values for each element of its parameters.
struct Samples {
  Samples(const Tensor& first, const Tensor& second, std::optional<Ints> given_draws,
          std::optional<DType> given_dtype)
      : draws(given_draws.value_or(Ints())),
        shape(joined(broadcast_shapes(first.shape, second.shape), draws)) {
    const DType common = promote(first.dtype, second.dtype);
    dtype = given_dtype.value_or(is_floating(common) ? common : DType::kFloat32);
  }

  void require_floating() const {
    require(is_floating(dtype), "needs a floating dtype, but got ", dtype);
  }

  // A parameter in a form that broadcasts to the result.
  Value aligned(const Value& parameter, DType compute) const {
    const Dims ones(static_cast<int>(draws.size()), 1);
    return reshape_to(astype(parameter, compute), joined(parameter.shape, ones));
  }

  Ints draws;
  Dims shape;
  DType dtype;
};

// A parameter above `highest`, or a NaN, is its own sample. Both distributions that use this have
// that mean, and a deviation of only its square root.
Tensor variates_up_to(double highest, Tensor (*variates)(const Tensor&, const Dims&, Generator&),
                      const Value& parameter, const Dims& shape, Generator& stream) {
  const Value is_usual = apply<math::LessEqual>(parameter, highest);
  return where(is_usual, variates(where(is_usual, parameter, 1), shape, stream), parameter);
}

Value sample_normal(const Value& mean, const Value& stddev, std::optional<Ints> shape,
                    std::optional<DType> dtype, Generator& generator) {
  const Samples samples(mean, stddev, shape, dtype);
  samples.require_floating();
  check_not_negative("stddev", stddev);
  const DType compute = compute_type(samples.dtype);
  const Tensor noise =
      draw({Distribution::kNormal, 0.0, 1.0}, samples.shape, compute, mean.backend(), generator);
  return astype(samples.aligned(mean, compute) + samples.aligned(stddev, compute) * noise,
                samples.dtype);
}

Value sample_gamma(const Value& alpha, const Value& scale, std::optional<Ints> shape,
                   std::optional<DType> dtype, Generator& generator) {
  const Samples samples(alpha, scale, shape, dtype);
  samples.require_floating();
  check_not_negative("alpha", alpha);
  check_not_negative("scale", scale);
  Generator stream(branch_seed(generator));
  const Tensor standard =
      element_count(samples.shape) == 0
          ? empty(samples.shape, kReal, alpha.backend())
          : variates_up_to(kLargest, gamma_variates, samples.aligned(alpha.untracked(), kReal),
                           samples.shape, stream);
  const Value guarded = without_derivative(
      standard, {alpha},
      "a sample has a gradient for scale, but none for alpha; pass alpha through stop_gradient");
  return astype(guarded * samples.aligned(scale, kReal), samples.dtype);
}

Value sample_poisson(const Value& rate, std::optional<Ints> shape, std::optional<DType> dtype,
                     Generator& generator) {
  const Samples samples(rate, rate, shape, dtype);
  require(is_floating(samples.dtype) || samples.dtype == DType::kInt64,
          "needs a floating dtype or int64, but got ", samples.dtype);
  if (is_floating(samples.dtype)) {
    check_not_negative("rate", rate);
  } else {
    check_range("rate", rate, kHighestRate, "from 0 to 1e18 for int64 counts");
  }
  Generator stream(branch_seed(generator));
  if (element_count(samples.shape) == 0) return empty(samples.shape, samples.dtype, rate.backend());
  return cast(variates_up_to(kHighestRate, poisson_variates, samples.aligned(rate, kReal),
                             samples.shape, stream),
              samples.dtype);
}

Value random_multinomial(int64_t n, const Value& probabilities, std::optional<Ints> given_shape,
                         Generator& generator) {
  require(n >= 0 && n <= kMostTrials, "n is ", n, ", but it must be from 0 to 2^52");
  require(probabilities.rank() == 1 && probabilities.size() > 0,
          "probabilities must be a vector that is not empty, but is ", probabilities.shape);
  const int64_t outcomes = probabilities.size();
  const Dims shape = joined(to_shape(given_shape.value_or(Ints())), probabilities.shape);
  // Room for the rounding of probabilities that were meant to add up to 1.
  const double nearly_one = size_of(probabilities.dtype) == 2 ? 1.01 : 1.00001;
  check_range("probabilities", probabilities, nearly_one, "from 0 to 1");
  const Tensor all_but_last = cast(view::narrow(probabilities, 0, 0, outcomes - 1), kReal);
  const Tensor sums = scan(Reduction::kSum, pad_with(all_but_last, 0, 1, 0, 0), 0);
  const double total = read_number(view::narrow(sums, 0, outcomes - 1, 1));
  require(total <= nearly_one, "the probabilities before the last add up to ", total,
          ", which is more than 1");

  Generator stream(branch_seed(generator));
  const int64_t samples = element_count(shape) / outcomes;
  if (samples == 0) return empty(shape, DType::kInt64, probabilities.backend());
  const Tensor bounds = pad_with(apply<math::Minimum>(sums, 1), 0, 0, 1, 1);
  return reshaped(cast(multinomial_variates(n, bounds, samples, stream), DType::kInt64), shape);
}

// The order of random 64-bit keys, of which two are too seldom equal to matter.
Value random_permutation(int64_t n, DType dtype, Backend& device, Generator& generator) {
  require(n >= 0, "n is ", n, ", but it cannot be negative");
  require(dtype != DType::kBool, "needs a dtype of numbers, but got ", dtype);
  if (n > 0) check_fits(n - 1, dtype);
  if (is_floating(dtype)) {
    const int digits = dtype == kReal             ? 53
                       : dtype == DType::kFloat32 ? 24
                       : dtype == DType::kFloat16 ? 11
                                                  : 8;
    require(n - 1 <= int64_t{1} << digits, dtype, " cannot hold every whole number below ", n);
  }
  const Tensor keys = draw({Distribution::kIntegers, INT64_MIN, INT64_MAX}, Dims{n}, DType::kInt64,
                           device, generator);
  return cast(sort(keys, 0, false).order, dtype);
}

const OpDefinitions kDistributionsOps([](Registry& registry) {
  registry.define("random_permutation(n, dtype=int64, device=cpu, generator=none)",
                  random_permutation, kNoGradient, "0 to n - 1 in a random order.");
  registry.define("random_multinomial(n, probabilities, shape=none, generator=none)",
                  random_multinomial, kNoGradient,
                  "How often each outcome comes up in n trials, as int64 of (shape..., outcomes). "
                  "The last outcome has whatever probability the others leave.");
  registry.define("sample_normal(mean, stddev, shape=none, dtype=none, generator=none)",
                  sample_normal, kDifferentiable,
                  "Normal values for each element of the parameters, which broadcast. The axes of "
                  "shape come after theirs.");
  registry.define("sample_gamma(alpha, scale, shape=none, dtype=none, generator=none)",
                  sample_gamma, kDifferentiable,
                  "Gamma values of mean alpha * scale, laid out as sample_normal's. Only scale "
                  "has a gradient, and asking for alpha's is an error.");
  registry.define("sample_poisson(rate, shape=none, dtype=none, generator=none)", sample_poisson,
                  kNoGradient,
                  "Poisson counts, laid out as sample_normal's values, in a floating dtype or "
                  "int64. In a floating dtype, a rate above 1e18 or a NaN is its own sample.");
});

}  // namespace
}  // namespace tn
