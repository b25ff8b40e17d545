// Pooling, on row-major images, which is what the GPU's convolutions make.
#include "array/families/pool.h"
#include "array/compute.h"
#include "cuda/cuda_backend.h"
#include "cuda/device/plans.h"

namespace tn::cuda {
namespace {

const KernelFile kPoolFile("pool", kFloatingTypes, kAveragePool + 1);

static_assert(static_cast<int>(Pooling::kAverageOfUnpadded) == kAverageOfUnpaddedPool);

Program program_for(Pooling pooling, DType dtype) {
  return kPoolFile.program(dtype, pooling == Pooling::kMax ? kMaxPool : kAveragePool);
}

Tensor run_pool(CudaBackend& device, const family::Pool& call) {
  const Tensor x = row_major(call.x);
  Tensor y = empty(call.y_shape, x.dtype, x.backend());
  const PoolParams params{.out = y.data(),
                          .x = x.data(),
                          .count = y.size(),
                          .choice = static_cast<Int>(call.pooling),
                          .windows = plan_windows(x.shape, call.y_shape, call.window)};
  device.launcher().launch(program_for(call.pooling, x.dtype), "pool_forward", Grid::over(y.size()),
                           params);
  return y;
}

Tensor run_pool_grad(CudaBackend& device, const family::PoolGrad& call) {
  const Tensor grad = row_major(call.grad);
  const Tensor x = call.pooling == Pooling::kMax ? row_major(call.x) : grad;
  const Tensor y = call.pooling == Pooling::kMax ? row_major(call.y) : grad;
  Tensor out = empty(call.x_shape, grad.dtype, grad.backend());
  const PoolParams params{out.data(),
                          x.data(),
                          y.data(),
                          grad.data(),
                          out.size(),
                          static_cast<Int>(call.pooling),
                          plan_windows(call.x_shape, grad.shape, call.window)};
  device.launcher().launch(program_for(call.pooling, out.dtype), "pool_backward",
                           Grid::over(out.size()), params);
  return out;
}

const Registration<run_pool> kPoolKernel;
const Registration<run_pool_grad> kPoolGradKernel;

}  // namespace
}  // namespace tn::cuda
