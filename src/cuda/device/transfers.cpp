#include "cuda/device/transfers.h"

#include <cmath>
#include <cstring>

#include "base/dims.h"
#include "base/scalar.h"

namespace tn::cuda {
namespace {

constexpr int64_t kStagingAlignment = 256;

[[noreturn]] void report(const BadIndex& bad, Device device) {
  const bool is_real = bad.is_real != 0;
  fail(ErrorKind::kArgument, bad.op, ": index ", is_real ? Scalar(bad.real) : Scalar(bad.integer),
       is_real && std::trunc(bad.real) != bad.real ? " is not a whole number"
                                                   : text(" is out of range for size ", bad.size),
       " (", device, " found this after the call had returned, and used index 0)");
}

}  // namespace

Transfers::Transfers(Context& context) : context_(context) {
  const Driver& driver = context.driver();
  const Context::Current current(context);
  for (Half& half : halves_) {
    void* start = nullptr;
    context.check(driver.cuMemHostAlloc(&start, kHalfBytes, 0), "cuMemHostAlloc");
    half.start = static_cast<std::byte*>(start);
    context.check(driver.cuEventCreate(&half.drained, driver::kEventWithoutTiming),
                  "cuEventCreate");
  }
  context.check(driver.cuMemAlloc_v2(&bad_index_, sizeof(BadIndex)), "cuMemAlloc");
  clear_bad_index();
}

void Transfers::clear_bad_index() {
  context_.check(
      context_.driver().cuMemsetD8Async(bad_index_, 0, sizeof(BadIndex), context_.stream()),
      "cuMemsetD8Async");
}

void Transfers::switch_halves() {
  const Driver& driver = context_.driver();
  context_.check(driver.cuEventRecord(halves_[0].drained, context_.stream()), "cuEventRecord");
  halves_[0].is_draining = true;
  if (halves_[1].is_draining) {
    context_.check(driver.cuEventSynchronize(halves_[1].drained), "waiting for an upload");
  }
  std::swap(halves_[0], halves_[1]);
  used_ = 0;
}

void Transfers::upload(void* to, const void* host, int64_t bytes) {
  const Context::Current current(context_);
  const std::lock_guard lock(mutex_);
  for (int64_t done = 0; done < bytes;) {
    if (used_ == kHalfBytes) switch_halves();
    const int64_t piece = std::min(bytes - done, kHalfBytes - used_);
    std::byte* staged = halves_[0].start + used_;
    std::memcpy(staged, static_cast<const std::byte*>(host) + done, piece);
    context_.check(context_.driver().cuMemcpyHtoDAsync_v2(address_of(to) + done, staged, piece,
                                                          context_.stream()),
                   "cuMemcpyHtoDAsync");
    used_ = round_up(used_ + piece, kStagingAlignment);
    done += piece;
  }
}

void Transfers::download(void* host, const void* from, int64_t bytes) {
  const Driver& driver = context_.driver();
  const Context::Current current(context_);
  const std::lock_guard lock(mutex_);
  BadIndex bad{};
  driver::Status status = driver::kSuccess;
  if (may_have_bad_index_) {
    status = driver.cuMemcpyDtoHAsync_v2(&bad, bad_index_, sizeof bad, context_.stream());
  }
  if (bytes > 0 && status == driver::kSuccess) {
    status = driver.cuMemcpyDtoHAsync_v2(host, address_of(from), bytes, context_.stream());
  }
  // Even after a failure, so that no copy into host memory is left in the queue.
  context_.wait();
  context_.check(status, "cuMemcpyDtoHAsync");
  used_ = 0;
  halves_[1].is_draining = false;
  may_have_bad_index_ = false;
  if (bad.raised == 0) return;
  clear_bad_index();
  report(bad, context_.device());
}

void Transfers::watch_indices(FunctionRef<void(BadIndex*)> launch) {
  const std::lock_guard lock(mutex_);
  may_have_bad_index_ = true;
  launch(reinterpret_cast<BadIndex*>(bad_index_));
}

}  // namespace tn::cuda
