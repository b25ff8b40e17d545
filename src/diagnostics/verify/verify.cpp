// The comparison that suits any family. It knows nothing of the arithmetic, so it measures how far
// rounding can move the results: the CPU runs the call a second time, on slightly changed inputs.
#include "diagnostics/verify/verify.h"

#include <cmath>
#include <list>
#include <vector>

#include "array/compute.h"
#include "diagnostics/verify/cross_check.h"
#include "math/philox.h"

namespace tn::verify {
namespace {

using family::Access;

thread_local bool under_way = false;

struct UnderWay {
  UnderWay() { under_way = true; }
  ~UnderWay() { under_way = false; }
};

// The relative size of the change to each input.
double nudge_for(DType dtype) {
  constexpr double kRoundings = 4;
  constexpr double kTf32Rounding = 0x1p-11;
  const DType compute = compute_type(dtype);
  if (compute == DType::kFloat32 && is_on(Switch::kTf32)) return kTf32Rounding;
  return kRoundings * epsilon_of(compute);
}

// A copy in `dtype`, with each element moved up or down at random.
Tensor nudged(const Tensor& tensor, DType dtype, uint64_t seed) {
  const Tensor moved = clone(widened(tensor));
  const double nudge = nudge_for(tensor.dtype);
  for (int64_t i = 0, size = moved.size(); i < size; ++i) {
    moved.data<double>()[i] *= math::philox(seed, i).bits[0] % 2 == 0 ? 1 + nudge : 1 - nudge;
  }
  return cast(moved, dtype);
}

struct Output {
  std::string name;
  Tensor tensor;
};

// The tensors that a call wrote, and then those that it returned.
std::vector<Output> outputs_of(KernelCall& call) {
  std::vector<Output> outputs;
  call.for_each_tensor([&](const char* name, Access access, const Tensor*& tensor) {
    if (access == Access::kWrite || access == Access::kUpdate) outputs.push_back({name, *tensor});
  });
  call.for_each_result([&](const char* name, Tensor& result, family::Rounding /*rounding*/) {
    outputs.push_back({name, result});
  });
  return outputs;
}

// A call whose tensors are on the CPU, and are its own.
class CpuCall {
 public:
  CpuCall(const KernelCall& original, FunctionRef<Tensor(const char*, Access, const Tensor&)> copy)
      : call_(original.duplicate()) {
    call_->for_each_tensor([&](const char* name, Access access, const Tensor*& tensor) {
      tensor = &tensors_.emplace_back(access == Access::kWrite ? empty(tensor->shape, tensor->dtype,
                                                                       cpu(), stride_order(*tensor))
                                                               : copy(name, access, *tensor));
    });
  }

  const KernelCall& call() const { return *call_; }
  std::vector<Output> run() {
    call_->run_on(cpu());
    return outputs_of(*call_);
  }

 private:
  std::list<Tensor> tensors_;
  std::unique_ptr<KernelCall> call_;
};

Sizes largest_finite(const Sizes& sizes) {
  return sizes.each([](double size) { return std::isfinite(size) ? size : 0; })
      .reduced(Reduction::kMax);
}

// A small result may be what is left of large terms, so the largest result and the largest change
// set the bound for all of them.
Tolerance measured_tolerance(const Tensor& expected, const Tensor& after_nudge) {
  constexpr double kMargin = 16;
  if (!is_floating(expected.dtype)) return {};
  return {0, (largest_finite(Sizes(expected)) * nudge_for(expected.dtype) +
              largest_finite(distance(expected, after_nudge))) *
                 kMargin};
}

void compare_generally(Backend& device, KernelCall& call) {
  CrossCheck check(device, text("the kernel ", call.name()));
  CpuCall plain(call, [&](const char* name, Access /*access*/, const Tensor& tensor) {
    return check.input(name, tensor);
  });
  if (!plain.call().can_run_on(cpu())) {
    log(LogLevel::kWarn, "verify: the CPU has no kernel for this call of ", call.name(),
        ", so it is not checked");
    return call.run_on(device);
  }
  uint64_t seed = 0;
  CpuCall changed(plain.call(), [&](const char* /*name*/, Access access, const Tensor& tensor) {
    if (access == Access::kReadAsIs || !is_floating(tensor.dtype)) return clone(tensor);
    // 16 bits cannot hold so small a change.
    const bool widens = call.takes_any_dtype() && access == Access::kRead;
    return nudged(tensor, widens ? compute_type(tensor.dtype) : tensor.dtype, ++seed);
  });
  const bool can_measure = changed.call().can_run_on(cpu());
  const std::vector<Output> expected = plain.run();
  const std::vector<Output> after_nudge = can_measure ? changed.run() : expected;

  call.run_on(device);
  const std::vector<Output> actual = outputs_of(call);
  for (size_t i = 0; i < actual.size(); ++i) {
    if (actual[i].tensor.size() == 0) continue;
    check.expect_near(actual[i].name.c_str(), actual[i].tensor, expected.at(i).tensor,
                      measured_tolerance(expected[i].tensor, after_nudge.at(i).tensor));
  }
}

}  // namespace

bool is_under_way() { return under_way; }

void run_and_compare(Backend& device, KernelCall& call) {
  const UnderWay scope;
  if (!call.run_own_check(device)) compare_generally(device, call);
}

}  // namespace tn::verify
