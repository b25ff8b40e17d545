// Softmax, which reads its input in whatever strides it has.
#include "array/families/softmax.h"
#include "cuda/cuda_backend.h"
#include "cuda/device/plans.h"

namespace tn::cuda {
namespace {

const KernelFile kSoftmaxFile("softmax", kFloatingTypes);

Tensor along_lines(Launcher& launcher, const char* kernel, const Tensor& first,
                   const Tensor& second, int axis, bool logarithm) {
  Tensor out = empty_like(first);
  SoftmaxParams params{out.data(),
                       {first.data(), second.data()},
                       {out.strides[axis], first.strides[axis], second.strides[axis]},
                       logarithm ? 1 : 0};
  const uint32_t mask = 1U << axis;
  const Tensor starts[] = {held_at_start(out, mask), held_at_start(first, mask),
                           held_at_start(second, mask)};
  plan_walk(params.across, Loop{&starts[0], &starts[1], &starts[2]});
  params.teams = plan_teams(params.across.count, out.shape[axis], out.strides[axis] == 1, false);
  launcher.launch(kSoftmaxFile.program(out.dtype), kernel, grid_of(params.teams), params);
  return out;
}

Tensor run_softmax(CudaBackend& device, const family::Softmax& call) {
  return along_lines(device.launcher(), "softmax_forward", call.x, call.x, call.axis,
                     call.logarithm);
}

Tensor run_softmax_grad(CudaBackend& device, const family::SoftmaxGrad& call) {
  return along_lines(device.launcher(), "softmax_backward", call.y, call.grad, call.axis,
                     call.logarithm);
}

const Registration<run_softmax> kSoftmaxKernel;
const Registration<run_softmax_grad> kSoftmaxGradKernel;

}  // namespace
}  // namespace tn::cuda
