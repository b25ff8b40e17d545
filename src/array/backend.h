// A device that holds tensors and runs kernels. A kernel call is a struct from families/:
//
//   Tensor y = backend.run(family::Softmax{x, axis, false});
//
// family.h says how to declare a family, and registration.h how a back end provides one.
#pragma once

#include <array>
#include <atomic>

#include "array/allocator.h"
#include "array/families/copy.h"
#include "base/log.h"
#include "base/switches.h"

namespace tn {

enum class BackendKind { kCpu, kCuda, kCount };

[[noreturn]] void fail_for_lack_of_kernel(const Backend& backend, const char* family);

// What one kind of back end has for one family. A Registration fills it as the library loads.
template <class Family>
struct KernelSlot {
  using Function = typename Family::Result (*)(Backend&, const Family&);

  static typename Family::Result missing(Backend& backend, const Family& /*call*/) {
    fail_for_lack_of_kernel(backend, Family::kName);
  }

  Function run = missing;
  Function run_watched = missing;
  bool (*accepts)(Backend&, const Family&) = nullptr;
};

template <class Family>
inline constinit std::array<KernelSlot<Family>, static_cast<size_t>(BackendKind::kCount)>
    kernel_slots{};

// Tests clear this, so that ops use their composites. So does TENON_TEST_OPTIONAL_KERNELS=0.
inline std::atomic<bool> offer_optional_families{true};

// The profiler sets this while it runs.
inline std::atomic<bool> is_profiling{false};

class Backend {
 public:
  Backend(BackendKind kind, Device device) : kind_(kind), device_(device) {}
  virtual ~Backend() = default;

  Device device() const { return device_; }
  virtual Allocator& allocator() = 0;
  // Waits for queued work, and throws if any of it failed.
  virtual void synchronize() = 0;
  // From a dense tensor to host memory, byte for byte.
  virtual void download(void* host, const Tensor& from) = 0;
  // False where products are much slower in bfloat16 than in float16.
  virtual bool suits_bfloat16() const { return true; }

  // Every kernel call passes through here.
  template <class Family>
  typename Family::Result run(const Family& call) {
    const KernelSlot<Family>& kernel = slot<Family>();
    return (is_watched() ? kernel.run_watched : kernel.run)(*this, call);
  }

  // Whether an op should run this very call, and not its composite.
  template <class Family>
  bool offers(const Family& call) {
    if (family::Optional<Family> && !offer_optional_families.load(std::memory_order_relaxed)) {
      return false;
    }
    return can_run(call);
  }

  // The same, whether or not a test has turned optional families off.
  template <class Family>
  bool can_run(const Family& call) {
    const auto accepts = slot<Family>().accepts;
    return accepts != nullptr && accepts(*this, call);
  }

  void copy(const Tensor& to, const Tensor& from) { run(family::Copy{to, from}); }
  void fill(const Tensor& to, Scalar value) { run(family::Fill{to, value}); }

 private:
  template <class Family>
  const KernelSlot<Family>& slot() const {
    return kernel_slots<Family>[static_cast<size_t>(kind_)];
  }

  bool is_watched() const {
    return is_profiling.load(std::memory_order_relaxed) || log_enabled(LogLevel::kTrace) ||
           (!device_.is_cpu() && is_on(Switch::kVerify));
  }

  BackendKind kind_;
  Device device_;
};

}  // namespace tn
