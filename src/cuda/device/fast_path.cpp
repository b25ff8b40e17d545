#include "cuda/device/fast_path.h"

#include "base/log.h"

namespace tn::cuda {

void FastPath::rule_out(const std::string& reason) {
  const std::lock_guard lock(mutex_);
  status_ = "unavailable: " + reason;
  state_ = State::kOff;
}

bool FastPath::is_proven(Backend& backend, FunctionRef<void()> prove) {
  if (const State state = state_; state != State::kUntried) return state == State::kProven;
  const std::lock_guard lock(mutex_);
  if (state_ != State::kUntried) return state_ == State::kProven;
  // What went wrong in earlier work is not this path's fault.
  backend.synchronize();
  try {
    prove();
    status_ = "on";
    state_ = State::kProven;
  } catch (const Error& error) {
    // Neither a lack of memory nor another thread's bad index is a verdict.
    if (error.kind() == ErrorKind::kOutOfMemory || error.kind() == ErrorKind::kArgument) throw;
    status_ = text("failed: ", error.what());
    state_ = State::kOff;
    log(LogLevel::kWarn, name_, " on ", backend.device(),
        " take a slower path, because the fast one failed its self-test: ", error.what());
    backend.synchronize();
  }
  return state_ == State::kProven;
}

std::string FastPath::status() {
  const std::lock_guard lock(mutex_);
  return status_;
}

}  // namespace tn::cuda
