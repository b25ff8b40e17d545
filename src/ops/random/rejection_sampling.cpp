#include "ops/random/rejection_sampling.h"

#include <bit>
#include <cmath>
#include <limits>
#include <numbers>

#include "array/view.h"
#include "ops/core/creation.h"
#include "ops/core/pointwise.h"
#include "ops/core/read_number.h"
#include "ops/indexing/along_axis.h"
#include "ops/indexing/flat_index.h"
#include "ops/indexing/padding.h"
#include "ops/random/draws.h"

namespace tn {
namespace {

constexpr DType kTrialType = DType::kFloat64;
constexpr uint32_t kAllAxes = ~0U;
constexpr double kRejected = std::numeric_limits<double>::quiet_NaN();

Value uniforms(const Dims& shape, Backend& backend, Generator& generator) {
  return draw({Distribution::kUniform, 0.0, 1.0}, shape, kTrialType, backend, generator);
}

Value log_of(const Value& x) { return apply<math::Log>(x); }
Value is_less(const Operand& a, const Operand& b) { return apply<math::Less>(a, b); }

double greatest(const Tensor& x) {
  return read_number(reduce(Reduction::kMax, x, ~(kAllAxes << x.rank())));
}

// One try for each element of a vector of parameters: a value, or else kRejected.
using Proposal = Tensor (*)(const Value& parameters, Generator& generator);

// Each round tries again only where the last one failed, so the rounds shrink geometrically.
Tensor until_accepted(Proposal propose, const Tensor& parameters, Generator& generator) {
  Tensor values = propose(parameters, generator);
  Tensor pending = true_positions(apply<math::IsNan>(values));
  while (pending.size() > 0) {
    const Tensor tries = propose(gather_along(parameters, pending, 0), generator);
    scatter_into(values, pending, tries, 0, false);
    pending = gather_along(pending, true_positions(apply<math::IsNan>(tries)), 0);
  }
  return values;
}

Tensor flattened(const Tensor& parameter, const Dims& shape) {
  return reshaped(view::broadcast(parameter, shape), {element_count(shape)});
}

// Marsaglia and Tsang, "A simple method for generating gamma variables" (2000). d is alpha - 1/3,
// for alpha of at least 1.
Tensor propose_gamma(const Value& d, Generator& generator) {
  const Value z =
      draw({Distribution::kNormal, 0.0, 1.0}, d.shape, kTrialType, d.backend(), generator);
  const Value t = z / (3 * apply<math::Sqrt>(d));
  // (1 + t)^3 - 1, in a form that keeps the digits of a small t.
  const Value excess = t * (3 + t * (3 + t));
  const Value bound = 0.5 * z * z + d * (3 * apply<math::Log1p>(t) - excess);
  const Value u = uniforms(d.shape, d.backend(), generator);
  return where(is_less(log_of(u), bound), d * (1 + excess), kRejected);
}

// The logarithm of the chance of k. Its usual terms are each near rate * log(rate), and would
// cancel to noise at a high rate.
Value log_poisson_chance(const Value& k, const Value& rate) {
  constexpr double kStirlingFrom = 1e4;
  const Value positive = apply<math::Maximum>(k, 1);
  const Value deviance = k * apply<math::Log1p>((positive - rate) / rate) - (k - rate);
  const Value direct = apply<math::Gammaln>(k + 1) - k * (log_of(positive) - 1);
  const Value stirling = 0.5 * log_of(2 * std::numbers::pi * k) + 1 / (12 * k);
  return 0 - deviance - where(is_less(k, kStirlingFrom), direct, stirling);
}

constexpr double kLeastRateForRejection = 10;

// Hormann, "The transformed rejection method for generating Poisson random variables" (1993),
// whose constants these are.
Tensor propose_poisson(const Value& rate, Generator& generator) {
  const Value b = 0.931 + 2.53 * apply<math::Sqrt>(rate);
  const Value a = 0.02483 * b - 0.059;
  const Value u = uniforms(rate.shape, rate.backend(), generator) - 0.5;
  const Value margin = 0.5 - apply<math::Abs>(u);
  const Value k = apply<math::Floor>((2 * a / margin + b) * u + 0.43 + rate);
  const Value hat = (1.1239 + 1.1328 / (b - 3.4)) / (a / (margin * margin) + b);
  const Value height = hat * uniforms(rate.shape, rate.backend(), generator);
  const Value is_under = is_less(log_of(height), log_poisson_chance(k, rate));
  return where(apply<math::LogicalAnd>(is_under, is_less(-1, k)), k, kRejected);
}

// Counts the partial sums of the distribution that a uniform value reaches.
Tensor poisson_by_inversion(const Value& rate, const Dims& shape, Generator& generator) {
  // At a rate of 10, a greater count has a chance of 1e-30.
  constexpr int kGreatestCount = 64;
  constexpr int kStepsPerLook = 4;
  const Value u = uniforms(shape, rate.backend(), generator);
  Value chance = apply<math::Exp>(0 - rate);
  Value partial_sum = chance;
  Tensor counts = full(shape, 0, DType::kUint8, rate.backend());
  for (int k = 1; k <= kGreatestCount; ++k) {
    const Value reaches = apply<math::GreaterEqual>(u, partial_sum);
    if (k % kStepsPerLook == 1 && greatest(reaches) == 0) break;
    counts = counts + reaches;
    chance = chance * rate / k;
    partial_sum = partial_sum + chance;
  }
  return cast(counts, kTrialType);
}

// For each of u, the last index at which `bounds` is not above it.
Tensor bisect(const Tensor& bounds, const Tensor& u) {
  const auto span = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(bounds.size() - 1)));
  const Tensor padded = pad_with(bounds, 0, 0, span + 1 - bounds.size(), 1);
  Tensor places = full(u.shape, 0, DType::kInt64, u.backend());
  for (int64_t step = span / 2; step > 0; step /= 2) {
    const Tensor further = places + Scalar(step);
    places = where(is_less(u, gather_along(padded, further, 0)), places, further);
  }
  return places;
}

}  // namespace

Tensor gamma_variates(const Tensor& alpha, const Dims& shape, Generator& generator) {
  // Below 1, a variate is one of alpha + 1 times a uniform value to the power 1 / alpha.
  const Value is_small = is_less(alpha, 1);
  const Tensor d = flattened(alpha + is_small - 1.0 / 3, shape);
  Tensor values = reshaped(until_accepted(propose_gamma, d, generator), shape);
  if (greatest(is_small) == 0) return values;
  const Value exponent = where(is_small, 1 / apply<math::Abs>(alpha), 0);
  return values * apply<math::Power>(uniforms(shape, alpha.backend(), generator), exponent);
}

Tensor poisson_variates(const Tensor& rate, const Dims& shape, Generator& generator) {
  const Value is_high = apply<math::GreaterEqual>(rate, kLeastRateForRejection);
  Tensor counts = poisson_by_inversion(where(is_high, 0, rate), shape, generator);
  if (greatest(is_high) == 0) return counts;
  const Tensor places = true_positions(flattened(is_high, shape));
  const Tensor rates = gather_along(flattened(rate, shape), places, 0);
  counts = reshaped(counts, {counts.size()});
  scatter_into(counts, places, until_accepted(propose_poisson, rates, generator), 0, false);
  return reshaped(counts, shape);
}

// Independent Poisson counts are multinomial once their total is known. So a round draws them at
// rates that should leave a few trials over, and is dropped if it takes too many. That brings n
// trials down to about 2 sqrt(n), and the last few are drawn one by one.
Tensor multinomial_variates(int64_t trials, const Tensor& bounds, int64_t samples,
                            Generator& generator) {
  constexpr int64_t kFewTrials = 64;
  Backend& backend = bounds.backend();
  const int64_t outcomes = bounds.size() - 1;
  const Value chances = view::narrow(bounds, 0, 1, outcomes) - view::narrow(bounds, 0, 0, outcomes);
  Tensor counts = full({samples, outcomes}, 0, kTrialType, backend);
  Value left = full({samples, 1}, trials, kTrialType, backend);
  int64_t most_left = trials;
  while (most_left > kFewTrials + outcomes) {
    const Value aim = apply<math::Maximum>(left - 2 * apply<math::Sqrt>(left), 0);
    const Tensor round = poisson_variates(aim * chances, counts.shape, generator);
    const Tensor taken = reduce(Reduction::kSum, round, 0b10);
    const Value fits = apply<math::LessEqual>(taken, left);
    counts = counts + round * fits;
    left = left - taken * fits;
    most_left = static_cast<int64_t>(greatest(left));
  }

  const Tensor is_wanted = cast(is_less(positions(most_left, backend), left), kTrialType);
  const Tensor drawn = bisect(bounds, uniforms({is_wanted.size()}, backend, generator));
  scatter_into(counts, reshaped(drawn, is_wanted.shape), is_wanted, 1, true);
  return counts;
}

}  // namespace tn
