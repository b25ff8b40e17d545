// A device that holds tensors and runs kernels. A kernel call is a struct from families/:
//
//   Tensor y = backend.run(family::Softmax{x, axis, false});
//
// family.h says how to declare a family, and registration.h how a back end provides one.
#pragma once

#include <array>
#include <atomic>
#include <span>

#include "array/allocator.h"
#include "array/families/copy.h"
#include "base/log.h"
#include "base/profile.h"
#include "base/switches.h"

// ---- Only for the forwarding methods at the end of Backend.
#include "array/families/convolve.h"
#include "array/families/generate.h"
#include "array/families/index.h"
#include "array/families/map.h"
#include "array/families/matmul.h"
#include "array/families/normalize.h"
#include "array/families/pool.h"
#include "array/families/reduce.h"
#include "array/families/scan.h"
#include "array/families/softmax.h"
#include "array/families/sort.h"
#include "array/families/suppress.h"
#include "array/families/update.h"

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

// ---- Only for the forwarding methods at the end of Backend.
struct Normalization {
  int axis;
  double epsilon;
  Tensor mean;
  Tensor variance;
  Tensor gamma;
  Tensor beta;
};
struct RunningMoments {
  Tensor mean;
  Tensor variance;
  double momentum;
};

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

  // ---- Forwarding methods, for the callers in src/ops that do not use run() yet.
  void upload(const Tensor& to, const void* host) { run(family::Upload{to, host}); }
  void sequence(const Tensor& out, Scalar start, Scalar step) {
    run(family::Sequence{out, start, step});
  }
  void random(const Tensor& out, const Draw& draw) { run(family::Random{out, draw}); }
  void map(Formula formula, DType compute, const Tensor& out, std::span<const MapInput> inputs) {
    run(family::Map{formula, compute, out, MapInputs(inputs)});
  }
  void update(math::UpdateKind kind, const math::UpdateSettings& settings, const Tensor& weight,
              const Tensor& grad, std::span<const Tensor> state) {
    family::Update call{kind, settings, weight, grad};
    for (const Tensor& tensor : state) call.state.push_back(tensor);
    run(call);
  }
  Tensor reduce(Reduction reduction, const Tensor& x, uint32_t axes) {
    return run(family::Reduce{reduction, x, axes});
  }
  Tensor arg_reduce(Reduction reduction, const Tensor& x, int axis) {
    return run(family::ArgReduce{reduction, x, axis});
  }
  Sorted sort(const Tensor& keys, int axis, bool descending) {
    return run(family::Sort{keys, axis, descending});
  }
  Tensor scan(Reduction reduction, const Tensor& x, int axis) {
    return run(family::Scan{reduction, x, axis});
  }
  Tensor resolve_indices(const Tensor& indices, int64_t lowest, int64_t size, const char* op) {
    return run(family::ResolveIndices{indices, lowest, size, op});
  }
  void gather(const Tensor& out, const Tensor& from, const Tensor& indices, int axis) {
    run(family::Gather{out, from, indices, axis});
  }
  void scatter(const Tensor& to, const Tensor& indices, const Tensor& values, int axis, bool add) {
    run(family::Scatter{to, indices, values, axis, add});
  }
  Tensor matmul(const Tensor& a, const Tensor& b, const Tensor& bias) {
    return run(family::Matmul{a, b, a.dtype, {bias}});
  }
  Tensor convolve(const Tensor& x, const Tensor& weight, const Tensor& bias, const Window& window,
                  const Dims& y_shape) {
    return run(family::Convolve{x, weight, window, y_shape, x.dtype, {bias}});
  }
  Tensor convolve_grad_x(const Tensor& grad, const Tensor& weight, const Window& window,
                         const Dims& x_shape) {
    return run(family::ConvolveGradX{grad, weight, window, x_shape});
  }
  Tensor convolve_grad_weight(const Tensor& grad, const Tensor& x, const Window& window,
                              const Dims& weight_shape) {
    return run(family::ConvolveGradWeight{grad, x, window, weight_shape});
  }
  Tensor pool(Pooling pooling, const Tensor& x, const Window& window, const Dims& y_shape) {
    return run(family::Pool{pooling, x, window, y_shape});
  }
  Tensor pool_grad(Pooling pooling, const Tensor& grad, const Tensor& x, const Tensor& y,
                   const Window& window, const Dims& x_shape) {
    return run(family::PoolGrad{pooling, grad, x, y, window, x_shape});
  }
  Tensor normalize(const Tensor& x, Normalization& norm, const RunningMoments* running) {
    if (running == nullptr) {
      return run(family::Normalize{
                     x, {norm.axis, norm.epsilon, norm.mean, norm.variance, norm.gamma, norm.beta}})
          .y;
    }
    Normalized result =
        run(family::Normalize{x,
                              {norm.axis, norm.epsilon, {}, {}, norm.gamma, norm.beta},
                              {running->mean, running->variance, running->momentum}});
    norm.mean = std::move(result.mean);
    norm.variance = std::move(result.variance);
    return std::move(result.y);
  }
  NormalizationGradients normalize_grad(const Tensor& grad, const Tensor& x,
                                        const Normalization& norm, bool from_batch, bool need_x) {
    const NormTerms terms{norm.axis, norm.epsilon, norm.mean, norm.variance, norm.gamma, norm.beta};
    return run(family::NormalizeGrad{grad, x, terms, from_batch, need_x});
  }
  Tensor softmax(const Tensor& x, int axis, bool logarithm) {
    return run(family::Softmax{x, axis, logarithm});
  }
  Tensor softmax_grad(const Tensor& grad, const Tensor& y, int axis, bool logarithm) {
    return run(family::SoftmaxGrad{grad, y, axis, logarithm});
  }
  void suppress(const Tensor& groups, const Tensor& boxes, double threshold) {
    run(family::Suppress{groups, boxes, threshold});
  }
  // ---- End of the forwarding methods.

 private:
  template <class Family>
  const KernelSlot<Family>& slot() const {
    return kernel_slots<Family>[static_cast<size_t>(kind_)];
  }

  bool is_watched() const {
    return profile::is_running() || log_enabled(LogLevel::kTrace) ||
           (!device_.is_cpu() && is_on(Switch::kVerify));
  }

  BackendKind kind_;
  Device device_;
};

}  // namespace tn
