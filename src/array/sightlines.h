// What the open slices of a buffer can see of it.
//
// A loop that reads a part of an array and then writes another would copy the whole array at each
// turn, and each slice that stayed open would pin one of the copies. So a buffer that came from a
// copy on write keeps track of its slices, and a write that none of them can see is made in place.
// If that is not enough to stop the copying, small slices get storage of their own.
//
// Arrays that are never written while they are shared pay nothing for this.
#pragma once

#include <vector>

#include "array/tensor.h"
#include "base/spin_lock.h"

namespace tn {

// Safe to use from any thread.
class Sightlines {
 public:
  // `written` has taken the place of `old`, and is its storage's only owner. `was_shared` says that
  // sharing is what forced that.
  static void carry_over(const Tensor& old, const Tensor& written, bool was_shared);

  // A part of some array, in the form in which it may be kept for long.
  static Tensor for_keeping(Tensor part) {
    if (part.storage.sightlines() == nullptr) return part;
    return set_apart(std::move(part));
  }

  // Whether no tensor that is confined to a part of this storage can see any of `part`.
  static bool is_unseen(const Tensor& part);

 private:
  // For each period, the least and greatest remainder of an element's offset. That is a box in the
  // array's own axes, which any view of the storage can be held against.
  struct Box {
    Dims low;
    Dims high;

    bool holds(const Box& other) const;
    bool misses(const Box& other) const;
  };

  static Tensor set_apart(Tensor part);
  Box box_around(const Tensor& part) const;
  // False if there are too many to keep track of.
  bool confine(Tensor& part);

  DType dtype_{};
  Dims periods_;
  bool copies_small_parts_ = false;
  SpinLock mutex_;
  std::vector<Box> seen_;
};

}  // namespace tn
