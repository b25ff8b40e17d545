// What a loss does with the losses of its items.
#pragma once

#include <string_view>

#include "base/error.h"

namespace tn {

enum class LossReduction { kNone, kSum, kMean };

inline LossReduction to_loss_reduction(std::string_view name) {
  if (name == "mean") return LossReduction::kMean;
  if (name == "sum") return LossReduction::kSum;
  require(name == "none", "reduction is \"", name, "\", but must be mean, sum or none");
  return LossReduction::kNone;
}

}  // namespace tn
