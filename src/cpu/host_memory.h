// Where the CPU's allocator gets its memory.
#pragma once

#include "array/allocator.h"

namespace tn::cpu {

class HostMemory final : public MemorySource {
 public:
  void* acquire(int64_t bytes) override;
  void release(void* block, int64_t bytes) noexcept override;
  void trim() noexcept override;
  int64_t capacity() override;
  bool may_cache() const override;

 private:
  int64_t untrimmed_bytes_ = 0;  // guarded by the allocator's lock
};

}  // namespace tn::cpu
