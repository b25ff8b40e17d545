// Softmax, which reads its input in whatever strides it has.
#include "array/families/softmax.h"
#include "cuda/cuda_backend.h"
#include "cuda/device/plans.h"

namespace tn::cuda {
namespace {

const KernelFile kSoftmaxFile("softmax", kFloatingTypes);
const KernelFile kSoftmaxRowsFile("softmax_rows", kNarrowFloats, kRowChoices);

// With a shorter row, most of a warp would idle.
constexpr int64_t kShortestRow = 32;
constexpr int64_t kLongestRow = kWarpThreads * (kLeastRowShare << (kRowChoices - 1));

bool suits_a_warp(const Tensor& first, const Tensor& second, int axis) {
  const int64_t length = first.shape[axis];
  return first.dtype != DType::kFloat64 && second.dtype == first.dtype && length >= kShortestRow &&
         length <= kLongestRow && length % lanes_of(first.dtype) == 0 && first.strides[axis] == 1 &&
         first.is_dense() && same_layout(first, second) && is_vector_aligned(first) &&
         is_vector_aligned(second);
}

Tensor along_rows(Launcher& launcher, const char* kernel, const Tensor& first, const Tensor& second,
                  int axis, bool logarithm) {
  Tensor out = empty_like(first);
  const int64_t length = out.shape[axis];
  int choice = 0;
  while (length > kWarpThreads * (kLeastRowShare << choice)) ++choice;
  const SoftmaxRowsParams params{out.data(),
                                 {first.data(), second.data()},
                                 out.size() / length,
                                 static_cast<int>(length / lanes_of(out.dtype)),
                                 logarithm ? 1 : 0};
  launcher.launch(kSoftmaxRowsFile.program(out.dtype, choice), kernel,
                  Grid::over(params.rows * kWarpThreads), params);
  return out;
}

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
  if (suits_a_warp(call.x, call.x, call.axis)) {
    return along_rows(device.launcher(), "softmax_rows_forward", call.x, call.x, call.axis,
                      call.logarithm);
  }
  return along_lines(device.launcher(), "softmax_forward", call.x, call.x, call.axis,
                     call.logarithm);
}

Tensor run_softmax_grad(CudaBackend& device, const family::SoftmaxGrad& call) {
  if (suits_a_warp(call.y, call.grad, call.axis)) {
    return along_rows(device.launcher(), "softmax_rows_backward", call.y, call.grad, call.axis,
                      call.logarithm);
  }
  return along_lines(device.launcher(), "softmax_backward", call.y, call.grad, call.axis,
                     call.logarithm);
}

bool takes_16_bit_rows(CudaBackend& /*device*/, const family::Softmax& call) {
  return call.x->dtype == call.dtype && suits_a_warp(call.x, call.x, call.axis);
}

bool takes_16_bit_row_grads(CudaBackend& /*device*/, const family::SoftmaxGrad& call) {
  return call.y->dtype == call.dtype && suits_a_warp(call.y, call.grad, call.axis);
}

const Registration<run_softmax> kSoftmaxKernel({.needs_no_widening = takes_16_bit_rows});
const Registration<run_softmax_grad> kSoftmaxGradKernel(
    {.needs_no_widening = takes_16_bit_row_grads});

}  // namespace
}  // namespace tn::cuda
