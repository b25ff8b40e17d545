// An optimiser's step.
#pragma once

#include "array/family.h"
#include "math/update.h"

namespace tn::family {

// The tensors are dense and have one layout. Each may have any floating dtype.
struct Update {
  static constexpr const char* kName = "update";
  using Result = void;

  math::UpdateKind kind;
  const math::UpdateSettings& settings;
  InOut weight;
  In grad;
  InlineVector<InOut, math::kMaxUpdateStates> state = {};
  InAsIs skip = {};  // optional: one bool, and if it is true nothing is written

  DType compute_dtype() const { return compute_type(weight->dtype); }
  void tensors(auto&& visit) {
    visit("weight", weight);
    visit("grad", grad);
    for (InOut& tensor : state) visit("state", tensor);
    visit("skip", skip);
  }
};

}  // namespace tn::family
