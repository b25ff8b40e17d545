// Greedy non-maximum suppression: see math/boxes.h.
#pragma once

#include "array/family.h"

namespace tn::family {

// Goes through the boxes of each image in order. A box whose group is not negative suppresses each
// later box of that group that overlaps it, by setting the later box's group to -1.
struct Suppress {
  static constexpr const char* kName = "suppress";
  using Result = void;

  InOut groups;  // int64 (images, count), row-major
  In boxes;      // (images, count, 4) of a floating compute type, row-major, the best first
  double threshold;

  void tensors(auto&& visit) {
    visit("groups", groups);
    visit("boxes", boxes);
  }
};

}  // namespace tn::family
