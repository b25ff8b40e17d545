#include "ops/table/second_derivatives.h"

#include <algorithm>
#include <cmath>

namespace tenon::test {
namespace {

constexpr double kStep = 0x1p-13;
constexpr int kProbesPerInput = 2;
/// Differences at two steps that disagree by more than this mark a kink.
constexpr double kKink = 1e-4;
/// A second difference is no better: a few roundings of 2^-53, divided by the square of the step.
constexpr double kLeastTolerance = 32 * 0x1p-53 / (kStep * kStep);
/// A second derivative is a chain of ops some four times as long as a gradient's.
constexpr double kLongerChain = 4;

std::string complaint(double actual, double expected, double slack) {
  if (std::fabs(actual - expected) <= slack) return "";
  return "is " + to_text(actual) + ", but differences give " + to_text(expected) + " +- " +
         to_text(slack);
}

}  // namespace

SecondDerivatives::SecondDerivatives(const Row& row, const Arguments& arguments,
                                     const ExpectedGradients& first, Random& random)
    : row_(row),
      arguments_(arguments),
      slots_(first.slots()),
      seeds_(first.seeds()),
      tolerance_(std::max(kLongerChain * first.tolerance(), kLeastTolerance)) {
  for (size_t input = 0; input < slots_.size(); ++input) {
    const Tensor& value = tensor_at(arguments, slots_[input]);
    direction_.push_back(uniform(random, value.shape, -1, 1, value.dtype));
    for (int i = 0; i < kProbesPerInput && value.size() > 0; ++i) {
      probes_.push_back({input, uniform(random, value.shape).values});
    }
  }
  slopes_ = extrapolate(slopes(kStep), slopes(2 * kStep));
  for (Probe& probe : probes_) {
    probe.curvatures = extrapolate(curvatures(probe, kStep), curvatures(probe, 2 * kStep));
  }
}

Values SecondDerivatives::results_at(double along_v, const Probe* probe, double along_u) const {
  Arguments moved = arguments_;
  for (size_t input = 0; input < slots_.size(); ++input) {
    Values& values = moved.items[slots_[input].argument].tensors[slots_[input].item].values;
    const bool is_probed = probe != nullptr && probe->input == input;
    for (size_t i = 0; i < values.size(); ++i) {
      values[i] += along_v * direction_[input].values[i];
      if (is_probed) values[i] += along_u * probe->direction[i];
    }
  }
  const Outcome outcome = row_.reference(moved);
  Values all;
  for (size_t r = 0; r < seeds_.size(); ++r) {
    const Values& values = outcome.results[r].values;
    if (seeds_[r].size() > 0) all.insert(all.end(), values.begin(), values.end());
  }
  return all;
}

Values SecondDerivatives::slopes(double step) const {
  Values above = results_at(step);
  const Values below = results_at(-step);
  for (size_t i = 0; i < above.size(); ++i) above[i] = (above[i] - below[i]) / (2 * step);
  return above;
}

Values SecondDerivatives::curvatures(const Probe& probe, double step) const {
  Values total(slopes_.size());
  for (const double v : {step, -step}) {
    for (const double u : {step, -step}) {
      const Values results = results_at(v, &probe, u);
      for (size_t i = 0; i < total.size(); ++i) total[i] += results[i] / (4 * u * v);
    }
  }
  return total;
}

/// Richardson's extrapolation, which removes the error that grows with the square of the step.
Values SecondDerivatives::extrapolate(const Values& fine, const Values& coarse) {
  Values best;
  for (Tensor& seed : seeds_) {
    for (double& weight : seed.values) {
      const size_t i = best.size();
      const bool is_smooth = std::fabs(fine[i] - coarse[i]) <= kKink * (1 + std::fabs(fine[i]));
      if (!is_smooth) weight = 0;
      best.push_back(is_smooth ? (4 * fine[i] - coarse[i]) / 3 : 0);
    }
  }
  return best;
}

int64_t SecondDerivatives::smooth_count() const {
  int64_t count = 0;
  for (const Tensor& seed : seeds_) count += seed.size() - std::ranges::count(seed.values, 0.0);
  return count;
}

std::string SecondDerivatives::seed_mismatch(size_t result, const Tensor& actual) const {
  int64_t first = 0;
  for (size_t r = 0; r < result; ++r) first += seeds_[r].size();
  // A slope may be a sum of terms that cancel, and the largest slope stands for their size.
  double largest = 0;
  for (const double slope : slopes_) largest = std::max(largest, std::fabs(slope));
  for (int64_t i = 0; i < seeds_[result].size(); ++i) {
    if (seeds_[result].values[i] == 0) continue;
    const std::string wrong =
        complaint(actual.values[i], slopes_[first + i], tolerance_ * (1 + largest));
    if (!wrong.empty()) return "at element " + std::to_string(i) + " " + wrong;
  }
  return "";
}

std::string SecondDerivatives::input_mismatch(size_t input, const Tensor& actual) const {
  for (const Probe& probe : probes_) {
    if (probe.input != input) continue;
    double got = 0;
    for (size_t i = 0; i < probe.direction.size(); ++i)
      got += probe.direction[i] * actual.values[i];
    double expected = 0;
    double squares = 1;
    size_t next = 0;
    for (const Tensor& seed : seeds_) {
      for (const double weight : seed.values) {
        const double curvature = probe.curvatures[next++];
        expected += weight * curvature;
        // As for gradients, the 1 allows for cancellation inside a derivative.
        squares += std::pow(weight * (std::fabs(curvature) + 1), 2);
      }
    }
    const std::string wrong = complaint(got, expected, tolerance_ * std::sqrt(squares));
    if (!wrong.empty()) return "along a random direction " + wrong;
  }
  return "";
}

}  // namespace tenon::test
