#include "array/allocator.h"

#include <algorithm>
#include <bit>
#include <new>

#include "base/dims.h"
#include "base/log.h"

namespace tn {
namespace {

// Sizes go up in steps of 64 bytes to 1 KiB, and then in eight steps for each doubling.
constexpr int64_t kUnit = 64;
constexpr int kSteps = 8;

int bin_of(int64_t bytes) {
  const auto units = static_cast<uint64_t>((std::max<int64_t>(bytes, 1) - 1) / kUnit);
  const int shift = std::max(0, static_cast<int>(std::bit_width(units / kSteps)) - 1);
  return shift * kSteps + static_cast<int>(units >> shift);
}

int64_t size_of_bin(int bin) {
  const int shift = std::max(0, bin / kSteps - 1);
  return (int64_t{bin - shift * kSteps + 1} << shift) * kUnit;
}

// The most that cached and live blocks may take together, which is above the peak of live ones. A
// training step's blocks are not all live at once, so without this slack each step would evict some
// and allocate them again.
int64_t most_to_hold(int64_t most_in_use) {
  constexpr int64_t kLeastSlack = int64_t{64} << 20;
  return most_in_use + std::max(most_in_use / 2, kLeastSlack);
}

}  // namespace

Allocator::Allocator(Device device, MemorySource& source)
    : device_(device),
      source_(source),
      caches_(source.may_cache()),
      is_rationed_(environment("TENON_TEST_RATIONED") == "1") {
  figure(Stat::kByteLimit) = source.capacity();
}

int64_t Allocator::block_size(int bin, int64_t bytes) const {
  return caches_ ? size_of_bin(bin) : std::max<int64_t>(bytes, 1);
}

void* Allocator::allocate(int64_t bytes) {
  const std::lock_guard lock(mutex_);
  int64_t& in_use = figure(Stat::kBytesInUse);
  const int64_t limit = figure(Stat::kByteLimit);
  const int bin_number = bin_of(bytes);
  const int64_t size = block_size(bin_number, bytes);
  Bin& bin = bins_[bin_number];

  void* block = nullptr;
  // The rounding is our own doing, so it is no reason to refuse a request that fits.
  const bool allowed = std::max<int64_t>(bytes, 1) <= limit - in_use &&
                       figure(Stat::kAllocations) + 1 < first_refused_;
  if (allowed && bin.blocks.empty()) {
    block = acquire(size);
  } else if (allowed) {
    block = bin.blocks.back();
    bin.blocks.pop_back();
    figure(Stat::kBytesCached) -= size;
  }
  if (block == nullptr) {
    fail(ErrorKind::kOutOfMemory, "out of memory on ", device_, ": ", bytes,
         " bytes were asked for, with ", in_use, " in use and a limit of ", limit,
         allowed ? ", and the system refused" : "", "; free some arrays or use a smaller batch");
  }
  bin.last_use = ++figure(Stat::kAllocations);
  in_use += size;
  figure(Stat::kPeakBytes) = std::max(figure(Stat::kPeakBytes), in_use);
  most_ever_in_use_ = std::max(most_ever_in_use_, in_use);
  return block;
}

void* Allocator::acquire(int64_t size) {
  const int64_t needed = figure(Stat::kBytesInUse) + size;
  const int64_t peak = std::min(std::max(most_ever_in_use_, needed), kMaxElements);
  shrink_cache_to(std::min(most_to_hold(peak), figure(Stat::kByteLimit)) - needed);
  void* block = source_.acquire(size);
  if (block == nullptr) {
    log(LogLevel::kDebug, device_, " refused ", size, " bytes; emptying the cache to try again");
    shrink_cache_to(0);
    block = source_.acquire(size);
  }
  if (block != nullptr) ++figure(Stat::kSystemAllocations);
  return block;
}

void Allocator::free(void* block, int64_t bytes) noexcept {
  const std::lock_guard lock(mutex_);
  const int bin = bin_of(bytes);
  const int64_t size = block_size(bin, bytes);
  figure(Stat::kBytesInUse) -= size;
  if (!caches_) return source_.release(block, size);
  try {
    bins_[bin].blocks.push_back(block);
    figure(Stat::kBytesCached) += size;
  } catch (const std::bad_alloc&) {
    source_.release(block, size);
  }
}

// Evicts from the bins that have gone unused for longest.
void Allocator::shrink_cache_to(int64_t bytes) {
  int64_t& cached = figure(Stat::kBytesCached);
  bytes = std::max<int64_t>(bytes, 0);
  while (cached > bytes) {
    const auto stalest = std::ranges::min_element(
        bins_, {}, [](const Bin& bin) { return bin.blocks.empty() ? INT64_MAX : bin.last_use; });
    const int64_t size = size_of_bin(static_cast<int>(stalest - bins_.begin()));
    for (; cached > bytes && !stalest->blocks.empty(); cached -= size) {
      source_.release(stalest->blocks.back(), size);
      stalest->blocks.pop_back();
    }
  }
}

void Allocator::check_possible(int64_t bytes) const {
  const int64_t limit = stat(Stat::kByteLimit);
  if (bytes <= limit) return;
  fail(ErrorKind::kOutOfMemory, "out of memory on ", device_, ": ", bytes,
       " bytes are needed, with a limit of ", limit);
}

void Allocator::trim() {
  const std::lock_guard lock(mutex_);
  shrink_cache_to(0);
  source_.trim();
  most_ever_in_use_ = figure(Stat::kBytesInUse);
}

void Allocator::reset_peak() {
  const std::lock_guard lock(mutex_);
  figure(Stat::kPeakBytes) = figure(Stat::kBytesInUse);
}

void Allocator::set_limit(int64_t bytes) {
  require(bytes >= 0, "the memory limit is ", bytes, " bytes, but it cannot be negative");
  if (is_rationed_) {
    const std::lock_guard lock(mutex_);
    first_refused_ = bytes == 0 ? INT64_MAX : figure(Stat::kAllocations) + bytes;
    return;
  }
  const int64_t limit = bytes == 0 ? source_.capacity() : bytes;
  const std::lock_guard lock(mutex_);
  figure(Stat::kByteLimit) = limit;
  shrink_cache_to(limit - figure(Stat::kBytesInUse));
}

int64_t Allocator::stat(Stat which) const {
  const std::lock_guard lock(mutex_);
  return figures_[static_cast<size_t>(which)];
}

void Allocator::count(Stat event) {
  const std::lock_guard lock(mutex_);
  ++figure(event);
}

}  // namespace tn
