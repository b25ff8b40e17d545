#include "cuda/device/workspace.h"

#include <bit>

namespace tn::cuda {

bool Workspace::reserve(size_t bytes) {
  if (bytes <= bytes_) return true;
  const Driver& driver = context_.driver();
  // Growing waits for the queue, so it goes in steps that make it rare.
  constexpr size_t kLeastBytes = 64 << 10;
  size_t size = std::max(bytes, std::min(std::bit_ceil(std::max(bytes, kLeastBytes)), cap()));
  driver::Address larger = 0;
  driver::Status status = driver.cuMemAlloc_v2(&larger, size);
  if (status == driver::kOutOfMemory) {
    allocator_.trim();
    size = bytes;
    status = driver.cuMemAlloc_v2(&larger, size);
  }
  if (status == driver::kOutOfMemory) return false;
  context_.check(status, "cuMemAlloc");
  bytes_ = size;
  if (const driver::Address smaller = std::exchange(address_, larger); smaller != 0) {
    context_.wait();
    context_.check(driver.cuMemFree_v2(smaller), "cuMemFree");
  }
  return true;
}

}  // namespace tn::cuda
