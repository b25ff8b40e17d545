#include "cuda/device/context.h"

#include "diagnostics/profile.h"

#ifndef _WIN32
#include <pthread.h>
#endif

namespace tn::cuda {
namespace {

// A child inherits handles that mean nothing to the driver.
std::atomic<bool> is_forked_child{false};

void watch_for_forks() {
#ifndef _WIN32
  [[maybe_unused]] static const int once =
      pthread_atfork(nullptr, nullptr, [] { is_forked_child = true; });
#endif
}

}  // namespace

Context::Context(const Driver& driver, const Card& card, Device device)
    : driver_(driver), card_(card), device_(device) {
  watch_for_forks();
  // The primary context is the one that other libraries in the process share.
  const driver::Status status = driver.cuDevicePrimaryCtxRetain(&handle_, card.ordinal);
  if (status != driver::kSuccess) {
    fail(ErrorKind::kDeviceUnavailable,
         "the driver cannot make a context on it: ", driver.describe(status));
  }
  const Current current(*this);
  check(driver.cuStreamCreate(&stream_, driver::kStreamNonBlocking), "cuStreamCreate");
}

void Context::check_usable() {
  if (is_forked_child.load(std::memory_order_relaxed)) {
    fail(ErrorKind::kDeviceUnavailable, device_,
         " cannot be used in a process that was forked after CUDA had started; fork first, or "
         "start a new program");
  }
  if (has_failed_.load(std::memory_order_acquire)) throw_latched();
}

// Delegating makes the destructor run if the flush throws.
Context::Current::Current(Context& context) : Current(context, WithoutFlush()) { context.flush(); }

Context::Current::Current(Context& context, WithoutFlush /*tag*/) : context_(context) {
  context.check_usable();
  context.check(context.driver_.cuCtxPushCurrent_v2(context.handle_), "cuCtxPushCurrent");
}

Context::Current::~Current() {
  driver::Context popped = nullptr;
  const driver::Status status = context_.driver_.cuCtxPopCurrent_v2(&popped);
  if (status == driver::kSuccess) return;
  try {
    context_.note_failure("cuCtxPopCurrent gave " + context_.driver_.describe(status));
  } catch (const std::bad_alloc&) {
    context_.has_failed_ = true;
  }
}

void Context::note_launch(const char* kernel) {
  last_launch_.store(kernel, std::memory_order_relaxed);
  if (!profile::is_running()) return;
  const auto start = std::chrono::steady_clock::now();
  check(driver_.cuStreamSynchronize(stream_), kernel);
  profile::note_gpu_kernel(kernel, start);
}

void Context::throw_for(driver::Status status, const char* call) {
  if (status == driver::kOutOfMemory) {
    fail(ErrorKind::kOutOfMemory, "out of memory on ", device_, ", which has ", card_.bytes,
         " bytes, in ", call, "; free some arrays or use a smaller batch");
  }
  note_failure(text(call, " gave ", driver_.describe(status)));
  throw_latched();
}

void Context::note_failure(const std::string& reason) {
  const std::lock_guard lock(failure_mutex_);
  if (has_failed_) return;
  const char* kernel = last_launch_;
  failure_ = reason + (kernel != nullptr ? text(". The latest launch was ", kernel) : "");
  has_failed_ = true;
}

std::optional<std::string> Context::failure() {
  const std::lock_guard lock(failure_mutex_);
  return has_failed_ ? std::optional(failure_) : std::nullopt;
}

void Context::throw_latched() {
  const std::lock_guard lock(failure_mutex_);
  fail(ErrorKind::kDeviceFailure, device_, " has failed, and its arrays are lost: ", failure_,
       ". Restart the process; with TENON_VERIFY=1 the error comes from the op at fault");
}

}  // namespace tn::cuda
