// What the gradient of a call's gradient should be, from finite differences of its reference.
#pragma once

#include <string>
#include <vector>

#include "ops/table/expected_gradients.h"

namespace tenon::test {

/// Let g be the gradient of sum(results * seeds), and v a random direction in all the inputs. This
/// holds the two gradients of sum(g * v). The one for the seeds is each result's slope along v,
/// which is all that a linear op has to show. The one for the inputs is the Hessian times v, and is
/// compared along further random directions.
///
/// A result whose differences disagree at two step sizes is near a kink, so its seed is made zero.
class SecondDerivatives {
 public:
  SecondDerivatives(const Row& row, const Arguments& arguments, const ExpectedGradients& first,
                    Random& random);

  const std::vector<Tensor>& seeds() const { return seeds_; }
  /// v, for each of the first gradients' slots.
  const std::vector<Tensor>& direction() const { return direction_; }
  /// How many seed elements are not zero.
  int64_t smooth_count() const;

  /// Each describes how a gradient of sum(g * v) is wrong, or returns "".
  std::string seed_mismatch(size_t result, const Tensor& actual) const;
  std::string input_mismatch(size_t input, const Tensor& actual) const;

 private:
  /// A direction u in one input, and each result element's second derivative along u and v.
  struct Probe {
    size_t input;
    Values direction;
    Values curvatures{};
  };

  /// All the results as one list, after steps along v and along a probe's direction.
  Values results_at(double along_v, const Probe* probe = nullptr, double along_u = 0) const;
  Values slopes(double step) const;
  Values curvatures(const Probe& probe, double step) const;
  Values extrapolate(const Values& fine, const Values& coarse);

  const Row& row_;
  const Arguments& arguments_;
  std::vector<Slot> slots_;
  std::vector<Tensor> seeds_;
  std::vector<Tensor> direction_;
  Values slopes_;
  std::vector<Probe> probes_;
  double tolerance_;
};

}  // namespace tenon::test
