// Copies between the host and a card, and the waits at which errors come to light.
#pragma once

#include <array>

#include "base/function_ref.h"
#include "cuda/device/context.h"
#include "cuda/kernels/params.h"

namespace tn::cuda {

class Transfers {
 public:
  explicit Transfers(Context& context);

  // Goes through pinned memory, so that it need not wait for the queue.
  void upload(void* to, const void* host, int64_t bytes);

  // Waits for all queued work. Throws if any of it failed or met a bad index.
  void download(void* host, const void* from, int64_t bytes);
  void synchronize() { download(nullptr, nullptr, 0); }

  // `launch` queues a kernel that notes a bad index at the given address, for the next wait.
  void watch_indices(FunctionRef<void(BadIndex*)> launch);

 private:
  // While the card reads one half of the pinned memory, the host fills the other.
  static constexpr int64_t kHalfBytes = int64_t{4} << 20;

  struct Half {
    std::byte* start = nullptr;
    driver::Event drained = nullptr;
    bool is_draining = false;
  };

  void switch_halves();
  void clear_bad_index();

  Context& context_;
  std::mutex mutex_;
  std::array<Half, 2> halves_;
  int64_t used_ = 0;  // of halves_[0]
  driver::Address bad_index_ = 0;
  bool may_have_bad_index_ = false;
};

}  // namespace tn::cuda
