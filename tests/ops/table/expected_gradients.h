// What a call's gradients should be, from finite differences of its reference.
#pragma once

#include <string>
#include <vector>

#include "ops/table/invocation.h"
#include "ops/table/row.h"

namespace tenon::test {

/// The floating arrays that gradients should reach.
std::vector<Slot> differentiable_slots(const Arguments& arguments, const Outcome& outcome);

/// A small input is differenced element by element. A large one is differenced along random
/// directions, where one wrong element still stands out, since rounding errors add up only as the
/// square root of their number.
///
/// A result that has a kink or a jump at the drawn inputs has no derivative to compare with, so its
/// seed is made zero. The conventions at ties have tests of their own.
class ExpectedGradients {
 public:
  ExpectedGradients(const Row& row, const Arguments& arguments, const Outcome& outcome,
                    Random& random);

  const std::vector<Slot>& slots() const { return slots_; }
  /// The gradient to give each result.
  const std::vector<Tensor>& seeds() const { return seeds_; }
  /// The error allowed in a gradient, relative to the size of its terms.
  double tolerance() const { return tolerance_; }
  /// How many seed elements are not zero, less how many are.
  int64_t smooth_majority() const;

  /// Describes how the gradient of `slots()[input]` is wrong, or returns "".
  std::string mismatch(size_t input, const Tensor& actual) const;

 private:
  /// A direction in one input, and the derivative along it of the seeded sum of the results.
  struct Probe {
    size_t input;
    int64_t element;  // the one that moves, unless there are signs
    Values signs{};
    Values slopes{};  // of every result element
    double derivative = 0;
    double magnitude = 0;
  };

  void add_probes(size_t input, Random& random);
  void measure(Probe& probe, Arguments& moved, const Outcome& centre);
  void weigh(Probe& probe) const;

  const Row& row_;
  const Arguments& arguments_;
  std::vector<Slot> slots_;
  std::vector<Tensor> seeds_;
  std::vector<Probe> probes_;
  std::vector<Tensor> exact_;
  double tolerance_ = 0;
};

}  // namespace tenon::test
