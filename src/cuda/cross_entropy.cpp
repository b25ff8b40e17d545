// Cross-entropy, which reads its logits in whatever strides they have.
#include "array/families/cross_entropy.h"

#include "cuda/cuda_backend.h"
#include "cuda/device/plans.h"
#include "cuda/kernels/cross_entropy_params.h"

namespace tn::cuda {
namespace {

const KernelFile kCrossEntropyFile("cross_entropy", kFloatingTypes);

Tensor along_lines(Launcher& launcher, const char* kernel, Tensor out, const LabelledLogits& lines,
                   const Tensor& grad) {
  const Tensor& logits = lines.logits;
  const int64_t classes = logits.shape[lines.axis];
  CrossEntropyParams params{out.data(),
                            logits.data(),
                            lines.labels->data<Int>(),
                            grad.data(),
                            lines.weight.defined() ? lines.weight->data() : nullptr,
                            out.strides[lines.axis],
                            logits.strides[lines.axis],
                            1 - lines.smoothing,
                            lines.smoothing / static_cast<double>(classes)};
  const uint32_t mask = 1U << lines.axis;
  const Tensor starts[] = {held_at_start(out, mask), held_at_start(logits, mask)};
  plan_walk(params.across, Loop{&starts[0], &starts[1], &*lines.labels, &grad});
  params.teams = plan_teams(params.across.count, classes, params.logits_step == 1, false);
  launcher.launch(kCrossEntropyFile.program(out.dtype), kernel, grid_of(params.teams), params);
  return out;
}

Tensor run_cross_entropy(CudaBackend& device, const family::CrossEntropy& call) {
  const Tensor losses = empty_like(call.lines.labels, call.dtype);
  return along_lines(device.launcher(), "cross_entropy_forward", losses, call.lines, losses);
}

Tensor run_cross_entropy_grad(CudaBackend& device, const family::CrossEntropyGrad& call) {
  return along_lines(device.launcher(), "cross_entropy_backward", empty_like(call.lines.logits),
                     call.lines, call.grad);
}

const Registration<run_cross_entropy> kCrossEntropyKernel;
const Registration<run_cross_entropy_grad> kCrossEntropyGradKernel;

}  // namespace
}  // namespace tn::cuda
