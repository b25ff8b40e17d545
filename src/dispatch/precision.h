// Mixed precision: one rule for each op, which the dispatcher applies to its inputs.
#pragma once

#include "dispatch/op.h"

namespace tn {

Precision precision_of(std::string_view op_name);

// The 16-bit dtype that mixed precision uses there.
DType narrow_dtype(Backend& backend);

// Turns mixed precision on for the length of one call from outside, and so for all the ops that a
// model dispatches in it.
class MixedPrecisionScope {
 public:
  explicit MixedPrecisionScope(bool on) : was_on_(std::exchange(is_on_, on)) {}
  MixedPrecisionScope(const MixedPrecisionScope&) = delete;
  MixedPrecisionScope& operator=(const MixedPrecisionScope&) = delete;
  ~MixedPrecisionScope() { is_on_ = was_on_; }

  static bool is_on() { return is_on_; }

 private:
  static inline constinit thread_local bool is_on_ = false;

  bool was_on_;
};

// Converts the inputs as the op's rule says. The conversions are recorded like any others.
void apply_precision(const Op& op, std::span<Input> inputs);

}  // namespace tn
