// Copies between the host and a card, and the waits at which errors come to light.
#pragma once

#include "base/function_ref.h"
#include "cuda/device/uploads.h"
#include "cuda/kernels/params.h"

namespace tn::cuda {

class Transfers {
 public:
  explicit Transfers(Context& context);
  Transfers(const Transfers&) = delete;
  ~Transfers();

  // Goes through pinned memory, so that it need not wait for the queue.
  void upload(void* to, const void* host, int64_t bytes);

  // Waits for all queued work. Throws if any of it failed or met a bad index.
  void download(void* host, const void* from, int64_t bytes);
  void synchronize() { download(nullptr, nullptr, 0); }

  // `launch` queues a kernel that notes a bad index at the given address, for the next wait.
  void watch_indices(FunctionRef<void(BadIndex*)> launch);

 private:
  void clear_bad_index();

  Context& context_;
  std::mutex mutex_;
  Uploads uploads_{context_};
  driver::Address bad_index_ = 0;
  bool may_have_bad_index_ = false;
};

}  // namespace tn::cuda
