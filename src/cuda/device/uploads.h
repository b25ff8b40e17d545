// Copies from the host that wait for nothing.
//
// The host fills slots of pinned memory. A large piece crosses on a stream of its own, beside the
// kernels, into the slot's landing on the card. The main stream then moves it to its array, whose
// block may have had readers in the queue until then. Slots are added as they are needed.
#pragma once

#include <deque>

#include "cuda/device/context.h"

namespace tn::cuda {

// For one thread at a time, with the context current.
class Uploads {
 public:
  explicit Uploads(Context& context) : context_(context) {}
  Uploads(const Uploads&) = delete;
  ~Uploads();

  void upload(void* to, const void* host, int64_t bytes);
  // The main stream has been waited for, so every slot is free.
  void note_idle();

 private:
  struct Slot {
    std::byte* pinned = nullptr;
    driver::Address landing = 0;  // 0 until a large piece needs it
    driver::Event drained = nullptr;
    bool is_draining = false;
  };

  bool add_slot();
  bool is_free(const Slot& slot);
  void take_next_slot();
  bool has_landing(Slot& slot);
  void send(driver::Address to, int64_t bytes);

  Context& context_;
  std::deque<Slot> slots_;  // from the one filled longest ago to the one being filled
  int64_t used_ = 0;        // of the last
  driver::Stream stream_ = nullptr;
  driver::Event landed_ = nullptr;
};

}  // namespace tn::cuda
