// Making each entry of an axis from a few of its old entries, by a table.
#pragma once

#include <vector>

#include "array/family.h"

namespace tn {

// It lives on the host. Entry i has the taps from ends[i - 1], or from 0, up to ends[i].
struct TapTable {
  struct Tap {
    int64_t source;
    double weight;
  };

  void end_entry() { ends.push_back(std::ssize(taps)); }
  std::span<const Tap> taps_of(int64_t entry) const {
    return {taps.data() + (entry == 0 ? 0 : ends[entry - 1]), taps.data() + ends[entry]};
  }

  std::vector<Tap> taps;
  std::vector<int64_t> ends;
};

namespace family {

// The weighted sum of each entry's taps, which is 0 if it has none, or else their maximum. x is
// float32 or float64, and is not empty.
struct Resample {
  static constexpr const char* kName = "resample";
  static constexpr bool kOptional = true;
  using Result = Tensor;

  In x;
  int axis;
  const TapTable* table;
  bool takes_maximum = false;

  void tensors(auto&& visit) { visit("x", x); }
};

}  // namespace family
}  // namespace tn
