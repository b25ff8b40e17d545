#include "ops/table/expected_gradients.h"

#include <algorithm>
#include <cmath>

namespace tenon::test {
namespace {

constexpr double kStep = 0x1p-20;
constexpr int64_t kMostElementsProbedAlone = 300;
constexpr int kRandomDirections = 2;
/// Slopes to the left and right that differ by more than this mark a kink.
constexpr double kKink = 1e-4;
/// No smooth op is this steep at inputs of order one.
constexpr double kJump = 1e4;

/// The error allowed in a gradient, relative to the size of its terms.
double tolerance_of(tn_dtype dtype) {
  // The differences themselves are no better: a few roundings of 2^-53, divided by the step.
  if (dtype == TN_FLOAT64) return 32 * 0x1p-53 / kStep;
  // A gradient is a short chain of ops, each within a few ulps of float32, then rounded.
  return (dtype == TN_FLOAT32 ? 8 : 2) * format_of(dtype).epsilon();
}

}  // namespace

std::vector<Slot> differentiable_slots(const Arguments& arguments, const Outcome& outcome) {
  std::vector<Slot> slots;
  for (const Slot slot : array_slots(arguments)) {
    const Recipe& recipe = arguments.items[slot.argument].recipes[slot.item];
    bool wanted = is_floating(tensor_at(arguments, slot).dtype);
    wanted = wanted && recipe.fill != Recipe::Fill::kIndices;
    for (const auto& written : outcome.written) wanted = wanted && written.first != slot.argument;
    if (wanted) slots.push_back(slot);
  }
  return slots;
}

ExpectedGradients::ExpectedGradients(const Row& row, const Arguments& arguments,
                                     const Outcome& outcome, Random& random)
    : row_(row), arguments_(arguments), slots_(differentiable_slots(arguments, outcome)) {
  for (const Tensor& result : outcome.results) {
    if (!is_floating(result.dtype)) {
      seeds_.emplace_back();
      continue;
    }
    Tensor& seed = seeds_.emplace_back(uniform(random, result.shape, 0.5, 1.5, result.dtype));
    for (double& value : seed.values) value = random.one_in(2) ? value : -value;
    tolerance_ = std::max(tolerance_, tolerance_of(result.dtype));
  }
  const tn_dtype dtype = seeds_[0].dtype;
  bool exact = row.gradients != nullptr && (dtype == TN_FLOAT32 || dtype == TN_FLOAT64);
  for (const Slot slot : array_slots(arguments)) {
    const tn_dtype own = tensor_at(arguments, slot).dtype;
    exact = exact && own == dtype;
    if (is_floating(own)) tolerance_ = std::max(tolerance_, tolerance_of(own));
  }
  if (dtype == TN_FLOAT32) tolerance_ *= outcome.gradient_gain;

  if (!exact || arguments.size() <= kMostElementsProbedAlone) {
    for (size_t input = 0; input < slots_.size(); ++input) add_probes(input, random);
    Arguments moved = arguments;
    for (Probe& probe : probes_) measure(probe, moved, outcome);
    for (Probe& probe : probes_) weigh(probe);
  }
  if (exact) exact_ = row.gradients(arguments, seeds_[0]);
}

void ExpectedGradients::add_probes(size_t input, Random& random) {
  const int64_t size = tensor_at(arguments_, slots_[input]).size();
  if (size <= kMostElementsProbedAlone && arguments_.size() <= 4 * kMostElementsProbedAlone) {
    for (int64_t element = 0; element < size; ++element) probes_.push_back({input, element});
    return;
  }
  for (int i = 0; i < kRandomDirections && size > 0; ++i) {
    Values signs(size);
    for (double& sign : signs) sign = random.one_in(2) ? 1 : -1;
    probes_.push_back({input, 0, signs});
  }
}

void ExpectedGradients::measure(Probe& probe, Arguments& moved, const Outcome& centre) {
  const Slot slot = slots_[probe.input];
  const auto outcome_at = [&](double step) {
    Values& values = moved.items[slot.argument].tensors[slot.item].values;
    if (probe.signs.empty()) values[probe.element] += step;
    for (size_t i = 0; i < probe.signs.size(); ++i) values[i] += step * probe.signs[i];
    Outcome outcome = row_.reference(moved);
    values = tensor_at(arguments_, slot).values;
    return outcome;
  };
  const Outcome above = outcome_at(kStep);
  const Outcome below = outcome_at(-kStep);
  for (size_t r = 0; r < seeds_.size(); ++r) {
    for (int64_t i = 0; i < seeds_[r].size(); ++i) {
      const double middle = centre.results[r].values[i];
      const double right = (above.results[r].values[i] - middle) / kStep;
      const double left = (middle - below.results[r].values[i]) / kStep;
      const double slope = (left + right) / 2;
      const bool smooth =
          std::fabs(right - left) <= kKink * (1 + std::fabs(slope)) && std::fabs(slope) < kJump;
      if (!smooth) seeds_[r].values[i] = 0;
      probe.slopes.push_back(smooth ? slope : 0);
    }
  }
}

void ExpectedGradients::weigh(Probe& probe) const {
  size_t next = 0;
  double terms = 0;
  for (const Tensor& seed : seeds_) {
    for (const double weight : seed.values) {
      const double slope = probe.slopes[next++];
      probe.derivative += weight * slope;
      // The 1 allows for cancellation inside a slope, as in 1 - tanh^2: inputs are of order one.
      if (slope != 0) terms += std::fabs(weight) * (std::fabs(slope) + 1);
    }
  }
  const double spread = std::sqrt(std::max(1.0, static_cast<double>(probe.signs.size())));
  probe.magnitude = terms / spread + spread;
  probe.slopes = Values();
}

int64_t ExpectedGradients::smooth_majority() const {
  int64_t majority = 0;
  for (const Tensor& seed : seeds_) {
    for (const double weight : seed.values) majority += weight != 0 ? 1 : -1;
  }
  return majority;
}

std::string ExpectedGradients::mismatch(size_t input, const Tensor& actual) const {
  const Tensor& value = tensor_at(arguments_, slots_[input]);
  if (actual.dtype != value.dtype || actual.shape != value.shape) return difference(actual, value);
  for (const Probe& probe : probes_) {
    if (probe.input != input) continue;
    double got = probe.signs.empty() ? actual.values[probe.element] : 0;
    for (size_t i = 0; i < probe.signs.size(); ++i) got += probe.signs[i] * actual.values[i];
    const double slack = tolerance_ * probe.magnitude;
    if (std::fabs(got - probe.derivative) <= slack) continue;
    const std::string where = probe.signs.empty() ? "at element " + std::to_string(probe.element)
                                                  : "along a random direction";
    return where + " is " + to_text(got) + ", but differences give " + to_text(probe.derivative) +
           " +- " + to_text(slack);
  }
  return exact_.empty() ? "" : difference(actual, exact_.at(input), row_.ulps);
}

}  // namespace tenon::test
