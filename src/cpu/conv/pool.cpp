// Pooling, channels-last: each output pixel folds whole rows of channels.
#include <cstring>

#include "array/compute.h"
#include "array/families/pool.h"
#include "cpu/conv/window_walk.h"

namespace tn::cpu {
namespace {

template <class T>
T divisor_of(Pooling pooling, const WindowRun& run) {
  return pooling == Pooling::kAverage ? static_cast<T>(run.padded_size)
                                      : static_cast<T>(run.taps.size());
}

Tensor run_pool(CpuBackend& device, const family::Pool& call) {
  const Tensor x = channels_last(call.x);
  Tensor y = empty_channels_last(call.y_shape, x.dtype, device);
  const WindowWalk walk(x.shape, call.y_shape, call.window);
  with_floating_type(x.dtype, [&]<class T>(T /*type*/) {
    const WindowKernels<T>& kernels = window_kernels<T>();
    walk.for_each_run(walk.lines_per_task(), [&](int64_t /*task*/, int64_t image, int64_t at,
                                                 const WindowRun& run) {
      if (call.pooling == Pooling::kMax)
        return kernels.max(y.data<T>() + at, x.data<T>() + image, run, x.shape[1]);
      kernels.average(y.data<T>() + at, x.data<T>() + image, divisor_of<T>(call.pooling, run), run,
                      x.shape[1]);
    });
  });
  return y;
}

Tensor run_pool_grad(CpuBackend& device, const family::PoolGrad& call) {
  const bool is_max = call.pooling == Pooling::kMax;
  const Tensor grad = channels_last(call.grad);
  const Tensor x = is_max ? channels_last(call.x) : Tensor();
  const Tensor y = is_max ? channels_last(call.y) : Tensor();
  Tensor out = empty_channels_last(call.x_shape, grad.dtype, device);
  const WindowWalk walk(call.x_shape, grad.shape, call.window);
  const int64_t image_bytes = out.bytes() / call.x_shape[0];
  const int64_t grads_per_image = grad.size() / call.x_shape[0];
  with_floating_type(grad.dtype, [&]<class T>(T /*type*/) {
    const WindowKernels<T>& kernels = window_kernels<T>();
    walk.for_each_run(walk.whole_images_per_task(), [&](int64_t /*task*/, int64_t image, int64_t at,
                                                        const WindowRun& run) {
      T* const sums = out.data<T>() + image;
      // Cleared only now, so that it is in the cache for the sums.
      if (at % grads_per_image == 0) std::memset(sums, 0, image_bytes);
      if (is_max)
        return kernels.max_gradient(sums, grad.data<T>() + at, x.data<T>() + image,
                                    y.data<T>() + at, run, call.x_shape[1]);
      kernels.average_gradient(sums, grad.data<T>() + at, divisor_of<T>(call.pooling, run), run,
                               call.x_shape[1]);
    });
  });
  return out;
}

const Registration<run_pool> kPoolKernel;
const Registration<run_pool_grad> kPoolGradKernel;

}  // namespace
}  // namespace tn::cpu
