// A caching allocator over any source of memory. A training step asks for the same sizes again and
// again, so freed blocks wait in a list per size. The one freed last is reused first, as it is the
// most likely to be in the processor's cache.
#pragma once

#include <array>
#include <cstdint>
#include <mutex>
#include <vector>

#include "base/device.h"
#include "base/spin_lock.h"

namespace tn {

// Numbered as tn_stat is.
enum class Stat : int32_t {
  kBytesInUse,
  kPeakBytes,
  kBytesCached,
  kByteLimit,
  kAllocations,
  kSystemAllocations,
  kCopiesOnWrite,
  kLayoutCopies,
  kCount,
};

class MemorySource {
 public:
  virtual ~MemorySource() = default;
  // Aligned to 64 bytes at least; null if there is no room.
  virtual void* acquire(int64_t bytes) = 0;
  virtual void release(void* block, int64_t bytes) noexcept = 0;
  // Hands what has been released back to the system, if the source keeps any of it.
  virtual void trim() noexcept {}
  virtual int64_t capacity() = 0;
  // False where a memory checker has to see each buffer's true size and lifetime.
  virtual bool may_cache() const { return true; }
};

// Safe to use from any thread.
class Allocator {
 public:
  Allocator(Device device, MemorySource& source);

  void* allocate(int64_t bytes);
  // `bytes` is what was asked for.
  void free(void* block, int64_t bytes) noexcept;

  // Throws if so many bytes could not be had even with nothing else in use.
  void check_possible(int64_t bytes) const;

  void trim();
  void reset_peak();
  // 0 stands for the source's capacity.
  void set_limit(int64_t bytes);

  int64_t stat(Stat which) const;
  // Counts an event that the allocator cannot see for itself, such as a copy on write.
  void count(Stat event);

 private:
  struct Bin {
    std::vector<void*> blocks;
    int64_t last_use = 0;
  };
  static constexpr int kBins = 512;

  int64_t& figure(Stat which) { return figures_[static_cast<size_t>(which)]; }
  int64_t block_size(int bin, int64_t bytes) const;
  void* acquire(int64_t size);
  void shrink_cache_to(int64_t bytes);

  Device device_;
  MemorySource& source_;
  bool caches_;
  mutable SpinLock mutex_;
  std::array<Bin, kBins> bins_;
  std::array<int64_t, static_cast<size_t>(Stat::kCount)> figures_{};
  int64_t most_ever_in_use_ = 0;
  // With TENON_TEST_RATIONED=1, a limit of n refuses the nth allocation from then on, and all
  // after.
  bool is_rationed_;
  int64_t first_refused_ = INT64_MAX;
};

}  // namespace tn
