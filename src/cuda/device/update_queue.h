// Gathers optimiser updates, which callers make one weight at a time, into few launches.
//
// The queue owns no tensor, as a second owner would make the next write to a weight copy it. A
// freed block is safe all the same: its next user, or its return to the driver, flushes the queue.
#pragma once

#include "array/families/update.h"
#include "cuda/device/launcher.h"
#include "cuda/kernels/update_params.h"

namespace tn::cuda {

class UpdateQueue final : private HeldWork {
 public:
  UpdateQueue(Context& context, Launcher& launcher) : context_(context), launcher_(launcher) {}

  // `params` describes `call`, whose weight is not empty.
  void add(const Program& program, const family::Update& call, const UpdateParams& params);

 private:
  enum class Outcome { kQueued, kNeedsFlush, kNewProgram };

  Outcome try_to_add(const Program& program, const family::Update& call,
                     const UpdateParams& params);
  bool depends_on_queue(const family::Update& call) const;
  void launch_first(const Program& program, const UpdateParams& params);
  void submit() override;

  Context& context_;
  Launcher& launcher_;
  // A flush may come under the allocator's lock or the launcher's, so neither is taken under this.
  std::mutex mutex_;
  std::vector<std::pair<Program, driver::Function>> functions_;
  driver::Function function_ = nullptr;
  UpdateTable table_{};
  // The buffers that the queued updates use.
  std::vector<const void*> read_;
  std::vector<const void*> written_;
};

}  // namespace tn::cuda
