// The scratch memory of cuDNN or cuBLASLt. A library's calls are on one stream, so one block serves
// them all. It is kept, so a call that has run once never lacks room later.
#pragma once

#include "array/allocator.h"
#include "cuda/device/context.h"

namespace tn::cuda {

// For one thread at a time, with the context current.
class Workspace {
 public:
  Workspace(Context& context, Allocator& allocator) : context_(context), allocator_(allocator) {}

  // The most that a plan may ask for. If this followed free memory, results would vary.
  static size_t cap_for(int64_t card_bytes) {
    return static_cast<size_t>(std::min(card_bytes / 16, int64_t{1} << 30));
  }
  size_t cap() const { return cap_for(context_.card().bytes); }

  // False if the card has no room, even with the cache emptied.
  bool reserve(size_t bytes);
  void* data() const { return reinterpret_cast<void*>(address_); }

 private:
  Context& context_;
  Allocator& allocator_;
  driver::Address address_ = 0;
  size_t bytes_ = 0;
};

}  // namespace tn::cuda
