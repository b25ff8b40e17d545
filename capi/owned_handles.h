// The handles that are lent to a caller's function, and those that it gives back.
#pragma once

#include "capi/handles.h"

namespace tn::capi {

// Handles that are freed with this object. One that is 0, or has been freed already, is skipped.
class OwnedHandles {
 public:
  explicit OwnedHandles(size_t count) : handles_(count) {}
  explicit OwnedHandles(Values values) : OwnedHandles(values.size()) { hand_out(values, handles_); }
  OwnedHandles(const OwnedHandles&) = delete;
  OwnedHandles& operator=(const OwnedHandles&) = delete;
  ~OwnedHandles() {
    for (const tn_array handle : handles_) arrays().remove_if_live(handle);
  }

  tn_array* data() { return handles_.data(); }

 private:
  std::vector<tn_array> handles_;
};

}  // namespace tn::capi
