#include "cuda/device/uploads.h"

#include <algorithm>
#include <cstring>

#include "base/dims.h"

namespace tn::cuda {
namespace {

constexpr int64_t kSlotBytes = int64_t{4} << 20;
constexpr int64_t kPieceAlignment = 256;
// A smaller piece would gain less from a second stream than the extra calls cost.
constexpr int64_t kLeastLandedBytes = int64_t{1} << 20;

// Up to 128 MiB, or a 32nd of a small card. A host that runs further ahead than that waits.
int64_t most_slots(const Card& card) {
  return std::clamp<int64_t>(card.bytes / 32 / kSlotBytes, 2, 32);
}

}  // namespace

// Only a card that has failed its self-test gets here, so statuses tell nothing new.
Uploads::~Uploads() {
  const Driver& driver = context_.driver();
  if (driver.cuCtxPushCurrent_v2(context_.handle()) != driver::kSuccess) return;
  driver.cuStreamSynchronize(context_.stream());
  for (const Slot& slot : slots_) {
    driver.cuMemFreeHost(slot.pinned);
    if (slot.landing != 0) driver.cuMemFree_v2(slot.landing);
  }
  driver::Context popped = nullptr;
  driver.cuCtxPopCurrent_v2(&popped);
}

bool Uploads::add_slot() {
  const Driver& driver = context_.driver();
  void* pinned = nullptr;
  const driver::Status status = driver.cuMemHostAlloc(&pinned, kSlotBytes, 0);
  if (status == driver::kOutOfMemory && !slots_.empty()) return false;
  context_.check(status, "cuMemHostAlloc");
  slots_.push_back({static_cast<std::byte*>(pinned)});
  return true;
}

bool Uploads::is_free(const Slot& slot) {
  if (!slot.is_draining) return true;
  const driver::Status status = context_.driver().cuEventQuery(slot.drained);
  if (status == driver::kNotReady) return false;
  context_.check(status, "cuEventQuery");
  return true;
}

void Uploads::take_next_slot() {
  const Driver& driver = context_.driver();
  Slot& full = slots_.back();
  if (full.drained == nullptr) {
    context_.check(driver.cuEventCreate(&full.drained, driver::kEventWithoutTiming),
                   "cuEventCreate");
  }
  context_.check(driver.cuEventRecord(full.drained, context_.stream()), "cuEventRecord");
  full.is_draining = true;
  if (!is_free(slots_.front())) {
    if (std::ssize(slots_) < most_slots(context_.card()) && add_slot()) return;
    context_.check(driver.cuEventSynchronize(slots_.front().drained), "waiting for an upload");
  }
  std::rotate(slots_.begin(), slots_.begin() + 1, slots_.end());
}

bool Uploads::has_landing(Slot& slot) {
  if (slot.landing != 0) return true;
  const Driver& driver = context_.driver();
  if (stream_ == nullptr) {
    context_.check(driver.cuEventCreate(&landed_, driver::kEventWithoutTiming), "cuEventCreate");
    context_.check(driver.cuStreamCreate(&stream_, driver::kStreamNonBlocking), "cuStreamCreate");
  }
  driver::Address landing = 0;
  const driver::Status status = driver.cuMemAlloc_v2(&landing, kSlotBytes);
  if (status == driver::kOutOfMemory) return false;
  context_.check(status, "cuMemAlloc");
  slot.landing = landing;
  return true;
}

void Uploads::send(driver::Address to, int64_t bytes) {
  const Driver& driver = context_.driver();
  Slot& slot = slots_.back();
  if (bytes < kLeastLandedBytes || !has_landing(slot)) {
    return context_.check(
        driver.cuMemcpyHtoDAsync_v2(to, slot.pinned + used_, bytes, context_.stream()),
        "cuMemcpyHtoDAsync");
  }
  context_.check(
      driver.cuMemcpyHtoDAsync_v2(slot.landing + used_, slot.pinned + used_, bytes, stream_),
      "cuMemcpyHtoDAsync");
  context_.check(driver.cuEventRecord(landed_, stream_), "cuEventRecord");
  context_.check(driver.cuStreamWaitEvent(context_.stream(), landed_, 0), "cuStreamWaitEvent");
  context_.check(driver.cuMemcpyDtoDAsync_v2(to, slot.landing + used_, bytes, context_.stream()),
                 "cuMemcpyDtoDAsync");
}

void Uploads::upload(void* to, const void* host, int64_t bytes) {
  if (slots_.empty()) add_slot();
  for (int64_t done = 0; done < bytes;) {
    if (used_ == kSlotBytes) {
      take_next_slot();
      used_ = 0;
    }
    const int64_t piece = std::min(bytes - done, kSlotBytes - used_);
    std::memcpy(slots_.back().pinned + used_, static_cast<const std::byte*>(host) + done, piece);
    send(address_of(to) + done, piece);
    used_ = round_up(used_ + piece, kPieceAlignment);
    done += piece;
  }
}

void Uploads::note_idle() {
  used_ = 0;
  for (Slot& slot : slots_) slot.is_draining = false;
}

}  // namespace tn::cuda
