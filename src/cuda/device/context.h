// One card's context and its main stream, and the checking of every status.
//
// After a fault the driver fails whatever comes next, in any later call. The first such failure is
// latched here, and everything after it throws the same error, so no read can return data.
#pragma once

#include <atomic>
#include <mutex>

#include "base/device.h"
#include "base/log.h"
#include "cuda/device/libraries.h"

namespace tn::cuda {

inline driver::Address address_of(const void* pointer) {
  return reinterpret_cast<uintptr_t>(pointer);
}

// A library that fails on many shapes is worth only a few warnings.
inline LogLevel level_of_failure(int64_t number) {
  return number <= 8 ? LogLevel::kWarn : LogLevel::kDebug;
}

// Work that has been accepted, but is kept off the stream in case more of its kind follows.
class HeldWork {
 public:
  // Puts the work on the stream. The context is current, and any thread may call this.
  virtual void submit() = 0;

 protected:
  ~HeldWork() = default;
};

class Context {
 public:
  // `driver` outlives this. Nothing is ever released: the process may exit while a thread is here.
  Context(const Driver& driver, const Card& card, Device device);

  const Driver& driver() const { return driver_; }
  const Card& card() const { return card_; }
  Device device() const { return device_; }
  driver::Context handle() const { return handle_; }
  driver::Stream stream() const { return stream_; }

  // While this lives, the context is current on this thread. The host program's is then restored.
  // Every use of the stream needs one, so making one flushes held work.
  class Current {
   public:
    explicit Current(Context& context);
    Current(const Current&) = delete;
    Current& operator=(const Current&) = delete;
    ~Current();

   private:
    struct WithoutFlush {};
    Current(Context& context, WithoutFlush /*tag*/);

    Context& context_;
  };

  // Throws if the card has failed, or if this process was forked.
  void check_usable();

  // Null once the work is on the stream.
  void hold(HeldWork* work) { held_.store(work, std::memory_order_release); }
  // The context must be current. Code that allocates under a Current calls this before it queues
  // its work, since another thread's held work may still use the new block.
  void flush() {
    if (HeldWork* work = held_.load(std::memory_order_acquire)) work->submit();
  }

  // Out of memory is an error of that call alone. Any other failure is latched.
  void check(driver::Status status, const char* call) {
    if (status != driver::kSuccess) [[unlikely]] {
      throw_for(status, call);
    }
  }

  // What was latched, if anything.
  std::optional<std::string> failure();

  // The context must be current.
  void wait() { check(driver_.cuStreamSynchronize(stream_), "waiting for queued work"); }

  // The name lives as long as the process.
  // Under the profiler, this waits for the kernel and times it.
  void note_launch(const char* kernel);

 private:
  [[noreturn]] void throw_for(driver::Status status, const char* call);
  void note_failure(const std::string& reason);
  [[noreturn]] void throw_latched();

  const Driver& driver_;
  Card card_;
  Device device_;
  driver::Context handle_ = nullptr;
  driver::Stream stream_ = nullptr;
  std::atomic<HeldWork*> held_{nullptr};
  std::atomic<const char*> last_launch_{nullptr};
  std::atomic<bool> has_failed_{false};
  std::mutex failure_mutex_;
  std::string failure_;
};

}  // namespace tn::cuda
