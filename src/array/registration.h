// How a back end provides a kernel family. The file that has the kernel registers it, so there is
// no list to extend:
//
//   Tensor run_softmax(CpuBackend& device, const family::Softmax& call) { ... }
//   const Registration<run_softmax> kSoftmaxKernel;
//
// If the family takes any dtype, the kernel still sees only tensors of the compute type, unless
// its options say that it needs no widening.
#pragma once

#include "array/kernel_call.h"

namespace tn {

template <auto kKernel>
class Registration;

template <class Result, class Owner, class Family, Result (*kKernel)(Owner&, const Family&)>
class Registration<kKernel> {
 public:
  using Predicate = bool (*)(Owner& device, const Family& call);

  // Both see the call as the op made it, before any widening.
  struct Options {
    // The calls of an optional family that the kernel takes. By default it takes all of them.
    Predicate accepts = nullptr;
    // The calls whose dtypes the kernel reads and writes as they are, such as 16-bit ones.
    Predicate needs_no_widening = nullptr;
  };

  Registration() : Registration(Options{}) {}
  explicit Registration(const Options& options) {
    options_ = options;
    kernel_slots<Family>[static_cast<size_t>(Owner::kKind)] = {run, run_watched, accepts};
  }

 private:
  static bool accepts(Backend& backend, const Family& call) {
    return options_.accepts == nullptr || options_.accepts(static_cast<Owner&>(backend), call);
  }

  static Result run_as_is(Backend& backend, const Family& call) {
    return kKernel(static_cast<Owner&>(backend), call);
  }

  static Result run(Backend& backend, const Family& call) {
    if constexpr (family::Optional<Family>) {
      if (!accepts(backend, call)) fail_for_lack_of_kernel(backend, Family::kName);
    }
    if constexpr (family::TakesAnyDType<Family>) {
      if (!is_in_compute_type(call)) [[unlikely]] {
        return run_in_other_dtypes(backend, call);
      }
    }
    return run_as_is(backend, call);
  }

  static bool is_in_compute_type(Family call) {
    const DType compute = family::compute_dtype_of(call);
    bool agrees = true;
    if constexpr (family::StatesDType<Family>) agrees = call.dtype == compute;
    call.tensors([&]<family::Access kAccess>(const char*, family::Borrowed<kAccess> tensor) {
      if (kAccess != family::Access::kReadAsIs && tensor.defined() && tensor->dtype != compute) {
        agrees = false;
      }
    });
    return agrees;
  }

  [[gnu::noinline]] static Result run_in_other_dtypes(Backend& backend, const Family& call) {
    if (options_.needs_no_widening != nullptr &&
        options_.needs_no_widening(static_cast<Owner&>(backend), call)) {
      return run_as_is(backend, call);
    }
    CallOf<Family> wide(call);
    const DType compute = family::compute_dtype_of(call);
    DType result_dtype = compute;
    if constexpr (family::StatesDType<Family>) {
      result_dtype = std::exchange(wide.call().dtype, compute);
    }
    run_widened(wide, compute, result_dtype, [&] { wide.run_with(run_as_is, backend); });
    return wide.take_result();
  }

  [[gnu::cold]] static Result run_watched(Backend& backend, const Family& call) {
    CallOf<Family> watched(call);
    kernel_watcher(backend, watched, [&] { watched.run_with(run, backend); });
    return watched.take_result();
  }

  static inline constinit Options options_{nullptr, nullptr};
};

}  // namespace tn
