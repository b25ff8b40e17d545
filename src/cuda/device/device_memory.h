// A card's memory, for the caching allocator. All work is on one stream, so a freed block may be
// handed out again at once: whatever still uses it is ahead in the queue.
#pragma once

#include "array/allocator.h"
#include "cuda/device/context.h"

namespace tn::cuda {

class DeviceMemory final : public MemorySource {
 public:
  explicit DeviceMemory(Context& context) : context_(context) {}

  void* acquire(int64_t bytes) override;
  void release(void* block, int64_t bytes) noexcept override;
  int64_t capacity() override { return context_.card().bytes; }
  bool may_cache() const override { return environment("TENON_GPU_MEMORY_CACHE") != "0"; }

 private:
  Context& context_;
  bool has_just_refused_ = false;  // under the allocator's lock
};

}  // namespace tn::cuda
