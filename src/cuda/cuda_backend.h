// The back end of one NVIDIA card. Each family of kernels is planned in a file of its own here, and
// has its device code in kernels/. Work is queued, and only a read waits.
#pragma once

#include <memory>

#include "array/registration.h"
#include "cuda/device/cudnn_convolutions.h"
#include "cuda/device/device_memory.h"
#include "cuda/device/launcher.h"
#include "cuda/device/products.h"
#include "cuda/device/tensor_cores.h"
#include "cuda/device/transfers.h"
#include "cuda/device/update_queue.h"

namespace tn::cuda {

class CudaBackend final : public Backend {
 public:
  static constexpr BackendKind kKind = BackendKind::kCuda;

  // The driver and the toolkit outlive this.
  CudaBackend(const Driver& driver, const Toolkit& toolkit, const Card& card, Target target,
              Device device)
      : Backend(kKind, device),
        context_(driver, card, device),
        launcher_(context_, allocator_, toolkit.nvrtc, target),
        products_(context_, launcher_, toolkit.cublas),
        cudnn_(context_, allocator_, toolkit.cudnn),
        tensor_cores_(*this, context_, allocator_, toolkit, cudnn_) {}
  // Only a back end that has failed its self-test is ever destroyed.
  ~CudaBackend() override { allocator_.trim(); }

  Context& context() { return context_; }
  Transfers& transfers() { return transfers_; }
  Launcher& launcher() { return launcher_; }
  UpdateQueue& updates() { return updates_; }
  Products& products() { return products_; }
  CudnnConvolutions& cudnn() { return cudnn_; }
  TensorCores& tensor_cores() { return tensor_cores_; }
  std::optional<std::string> failure() { return context_.failure(); }

  Allocator& allocator() override { return allocator_; }
  void synchronize() override { transfers_.synchronize(); }
  void download(void* host, const Tensor& from) override;
  bool suits_bfloat16() const override { return context_.card().architecture >= 80; }

 private:
  Context context_;
  DeviceMemory memory_{context_};
  Allocator allocator_{context_.device(), memory_};
  Transfers transfers_{context_};
  Launcher launcher_;
  UpdateQueue updates_{context_, launcher_};
  Products products_;
  CudnnConvolutions cudnn_;
  TensorCores tensor_cores_;
};

}  // namespace tn::cuda
