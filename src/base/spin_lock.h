// A lock for sections of a few dozen instructions, on the path of every op. When uncontended it
// costs one atomic operation, where std::mutex costs two of them and two function calls.
#pragma once

#include <atomic>

namespace tn {

class SpinLock {
 public:
  void lock() {
    if (held_.exchange(true, std::memory_order_acquire)) [[unlikely]]
      wait();
  }
  void unlock() { held_.store(false, std::memory_order_release); }

 private:
  void wait();

  std::atomic<bool> held_{false};
};

}  // namespace tn
