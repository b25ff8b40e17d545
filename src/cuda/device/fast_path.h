// A way of computing that has to give known answers on this card before its first use.
#pragma once

#include <atomic>
#include <mutex>

#include "array/backend.h"
#include "base/function_ref.h"

namespace tn::cuda {

class FastPath {
 public:
  // `name` is plural: "float16 products".
  explicit FastPath(std::string name) : name_(std::move(name)) {}

  // For a path that the card or its libraries do not offer, which deserves no warning.
  void rule_out(const std::string& reason);

  // The first call waits for the card and runs `prove`, which throws if the path is not sound.
  bool is_proven(Backend& backend, FunctionRef<void()> prove);

  bool is_untried() const { return state_ == State::kUntried; }
  const std::string& name() const { return name_; }
  // "on", "untried", "unavailable: REASON" or "failed: REASON"
  std::string status();

 private:
  enum class State { kUntried, kProven, kOff };

  std::string name_;
  std::atomic<State> state_{State::kUntried};
  std::mutex mutex_;
  std::string status_ = "untried";
};

}  // namespace tn::cuda
