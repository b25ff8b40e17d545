// The checks of one drawn call. Each throws a description of the first thing that is wrong.
#pragma once

#include <optional>

#include "ops/table/expected_gradients.h"
#include "ops/table/invocation.h"
#include "ops/table/row.h"

namespace tenon::test {

/// Holds what the reference says of a call, so that many layouts and targets can share the cost.
class Trial {
 public:
  Trial(const Row& row, Arguments arguments, Random& random);
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;

  const Arguments& arguments() const { return arguments_; }

  /// The results and written arguments are right, and the other arguments are unchanged.
  void check_values(Layout layout, tn_device device);
  /// TN_IN_PLACE stores the same result, or is refused if that does not fit the first array.
  void check_in_place(Layout layout, tn_device device);
  /// Backward gives the expected gradients, or nothing is recorded if the op has none.
  void check_gradients(Layout layout, tn_device device);
  /// A recorded gradient is right and has the expected gradients, or is refused them by name.
  /// Returns how many result elements that was shown for.
  int64_t check_second_derivatives(tn_device device);
  /// Results and gradients have the same bits with 1, 2 and 4 threads.
  void check_thread_counts(Layout layout);

  /// See ExpectedGradients::smooth_majority().
  int64_t smooth_majority() const { return gradients_ ? gradients_->smooth_majority() : 0; }

 private:
  int n_results() const { return static_cast<int>(expected_.results.size()); }
  std::optional<Slot> in_place_slot() const;
  bool result_fits(Slot slot) const;
  bool has_gradients() const;
  const ExpectedGradients& gradients();
  void check_arguments(Invocation& invocation, std::optional<Slot> except = {}) const;
  void check_nothing_recorded(Layout layout, tn_device device);
  void backward(const std::vector<Array>& results, Layout layout, tn_device device);

  const Row& row_;
  const Arguments arguments_;
  Random& random_;
  const Outcome expected_;
  std::optional<ExpectedGradients> gradients_;
};

}  // namespace tenon::test
