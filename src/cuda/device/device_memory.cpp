#include "cuda/device/device_memory.h"

namespace tn::cuda {

void* DeviceMemory::acquire(int64_t bytes) {
  const Context::Current current(context_);
  // On Windows and WSL the driver goes on into slow host memory, and would never refuse. So a
  // request for more than is free is refused once here, which makes the allocator empty its cache.
  if (!std::exchange(has_just_refused_, false)) {
    size_t free = 0;
    size_t total = 0;
    context_.check(context_.driver().cuMemGetInfo_v2(&free, &total), "cuMemGetInfo");
    has_just_refused_ = static_cast<size_t>(bytes) > free;
    if (has_just_refused_) return nullptr;
  }
  driver::Address address = 0;
  const driver::Status status = context_.driver().cuMemAlloc_v2(&address, bytes);
  if (status == driver::kOutOfMemory) return nullptr;
  context_.check(status, "cuMemAlloc");
  return reinterpret_cast<void*>(address);
}

void DeviceMemory::release(void* block, int64_t /*bytes*/) noexcept {
  try {
    const Context::Current current(context_);
    // The driver does not promise to wait for work that still uses the block.
    context_.wait();
    context_.check(context_.driver().cuMemFree_v2(address_of(block)), "cuMemFree");
  } catch (const std::exception&) {
    // The context has latched the failure, and the next call reports it.
  }
}

}  // namespace tn::cuda
