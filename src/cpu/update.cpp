// Optimiser updates, each one pass over the weight and its state.
#include "array/families/update.h"
#include "cpu/cpu_backend.h"
#include "cpu/simd/kernels.h"
#include "cpu/thread_pool.h"

namespace tn::cpu {
namespace {

void run_update(CpuBackend& /*device*/, const family::Update& call) {
  if (call.skip.defined() && *call.skip->data<bool>()) return;
  const Tensor& weight = call.weight;
  with_floating_type(weight.dtype, [&]<class T>(T /*type*/) {
    const UpdateKernel<T> kernel = update_kernel<T>(call.kind);
    parallel_ranges(weight.size(), kTaskElements / 2, [&](int64_t begin, int64_t end) {
      std::array<T*, math::kMaxUpdateStates> states{};
      for (int i = 0; i < call.state.size(); ++i) states[i] = call.state[i]->data<T>() + begin;
      kernel(call.settings, weight.data<T>() + begin, call.grad->data<T>() + begin, states.data(),
             end - begin);
    });
  });
}

const Registration<run_update> kUpdateKernel;

}  // namespace
}  // namespace tn::cpu
