// A kernel call of any family, for the code that treats all families alike: widening, verifying,
// profiling and logging.
#pragma once

#include <memory>
#include <type_traits>
#include <variant>

#include "array/backend.h"
#include "base/function_ref.h"

namespace tn {

class KernelCall {
 public:
  // May point `tensor` at another tensor, which must then outlive the call.
  using TensorVisitor = FunctionRef<void(const char* name, family::Access, const Tensor*& tensor)>;
  using ResultVisitor = FunctionRef<void(const char* name, Tensor& result, family::Rounding)>;

  virtual ~KernelCall() = default;

  virtual const char* name() const = 0;
  virtual bool takes_any_dtype() const = 0;
  // The same call, with no result yet.
  virtual std::unique_ptr<KernelCall> duplicate() const = 0;

  // Both skip undefined tensors.
  virtual void for_each_tensor(TensorVisitor visit) = 0;
  virtual void for_each_result(ResultVisitor visit) = 0;

  virtual bool can_run_on(Backend& backend) const = 0;
  // Calls Backend::run(), and keeps the result.
  virtual void run_on(Backend& backend) = 0;
  // Runs the call through its family's own_check, or else returns false.
  virtual bool run_own_check(Backend& backend) = 0;
};

// Runs a call on a device and compares it with the CPU, for a family that knows better than the
// general comparison how much rounding to allow. See diagnostics/verify/verify.h.
template <class Family>
inline constinit typename KernelSlot<Family>::Function own_check = nullptr;

// Sees each call while verifying, profiling or the trace log is on, and must have the call run:
// `run` does so directly. The runtime sets this before the first call.
using KernelWatcher = void (*)(Backend& backend, KernelCall& call, FunctionRef<void()> run);
inline constinit KernelWatcher kernel_watcher = nullptr;

// Gives the call copies of its tensors in `compute`, calls `run`, and then rounds each written
// tensor to its own dtype and the results to `result_dtype`. The copies die with the call.
void run_widened(KernelCall& call, DType compute, DType result_dtype, FunctionRef<void()> run);

template <class Family>
class CallOf final : public KernelCall {
 public:
  using Result = typename Family::Result;

  explicit CallOf(const Family& call) : call_(call) {}

  Family& call() { return call_; }

  void run_with(typename KernelSlot<Family>::Function function, Backend& backend) {
    if constexpr (std::is_void_v<Result>) {
      function(backend, call_);
    } else {
      result_ = function(backend, call_);
    }
  }
  Result take_result() {
    if constexpr (!std::is_void_v<Result>) return std::move(result_);
  }

  const char* name() const override { return Family::kName; }
  bool takes_any_dtype() const override { return family::TakesAnyDType<Family>; }
  std::unique_ptr<KernelCall> duplicate() const override { return std::make_unique<CallOf>(call_); }

  void for_each_tensor(TensorVisitor visit) override {
    call_.tensors([&]<family::Access kAccess>(const char* name, family::Borrowed<kAccess>& field) {
      if (!field.defined()) return;
      const Tensor* tensor = &*field;
      visit(name, kAccess, tensor);
      field = *tensor;
    });
  }

  void for_each_result([[maybe_unused]] ResultVisitor visit) override {
    if constexpr (std::is_same_v<Result, Tensor>) {
      visit("the result", result_, family::Rounding::kToDType);
    } else if constexpr (!std::is_void_v<Result>) {
      result_.tensors([&](const char* name, Tensor& result, family::Rounding rounding) {
        if (result.defined()) visit(name, result, rounding);
      });
    }
  }

  bool can_run_on(Backend& backend) const override { return backend.can_run(call_); }
  void run_on(Backend& backend) override {
    run_with([](Backend& target, const Family& call) { return target.run(call); }, backend);
  }
  bool run_own_check(Backend& backend) override {
    if (own_check<Family> == nullptr) return false;
    run_with(own_check<Family>, backend);
    return true;
  }

 private:
  Family call_;
  std::conditional_t<std::is_void_v<Result>, std::monostate, Result> result_;
};

}  // namespace tn
