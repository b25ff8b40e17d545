// The CPU back end. Each family of kernels has a file of its own that cuts the work into tasks.
// The inner loops are in simd/, and are compiled once for each instruction set.
#pragma once

#include "array/registration.h"
#include "cpu/host_memory.h"

namespace tn::cpu {

class CpuBackend final : public Backend {
 public:
  static constexpr BackendKind kKind = BackendKind::kCpu;

  CpuBackend() : Backend(kKind, Device::cpu()) {}

  Allocator& allocator() override { return allocator_; }
  void synchronize() override {}
  void download(void* host, const Tensor& from) override;

 private:
  HostMemory memory_;
  Allocator allocator_{Device::cpu(), memory_};
};

// Never destroyed: other threads may still hold arrays while the process exits.
inline CpuBackend& backend() {
  static CpuBackend& instance = *new CpuBackend;
  return instance;
}

}  // namespace tn::cpu
