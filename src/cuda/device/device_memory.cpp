#include "cuda/device/device_memory.h"

namespace tn::cuda {

void* DeviceMemory::acquire(int64_t bytes) {
  const Context::Current current(context_);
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
