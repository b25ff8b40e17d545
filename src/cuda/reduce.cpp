// Reductions, which read their input in whatever strides it has.
#include "array/families/reduce.h"
#include "cuda/cuda_backend.h"
#include "cuda/device/plans.h"

namespace tn::cuda {
namespace {

const KernelFile kReduceFile("reduce", kComputeTypes, kReduceChoices);
const KernelFile kSumFile("sum", kNarrowFloats, kFoldForms - kVectorsAlong);

static_assert(static_cast<int>(Reduction::kMin) == kMin);

Tensor fold(Launcher& launcher, int choice, const Tensor& x, uint32_t axes, DType result_dtype) {
  Tensor out = empty(held_at_start(x, axes).shape, result_dtype, x.backend(), stride_order(x));
  ReduceParams params{out.data(), source_of(x)};
  const bool is_large_sum = choice == kSum && x.size() >= kLeastForOwnProgram &&
                            std::ranges::count(kNarrowFloats, x.dtype) > 0;
  const FoldForm form = is_large_sum ? vector_form(x, axes, out) : kElements;
  const Tensor states = plan_fold(params.fold, x, axes, out, form);
  if (form == kElements) {
    launch_fold(launcher, kReduceFile.program(compute_type(x.dtype), choice), "reduce_lines",
                "reduce_pieces", params);
  } else {
    launch_fold(launcher, kSumFile.program(x.dtype, form - kVectorsAlong), "sum_lines",
                "sum_pieces", params);
  }
  return out;
}

Tensor run_reduce(CudaBackend& device, const family::Reduce& call) {
  return fold(device.launcher(), static_cast<int>(call.reduction), call.x, call.axes,
              compute_type(call.x->dtype));
}

Tensor run_arg_reduce(CudaBackend& device, const family::ArgReduce& call) {
  return fold(device.launcher(), call.reduction == Reduction::kMax ? kArgMax : kArgMin, call.x,
              1U << call.axis, DType::kInt64);
}

const Registration<run_reduce> kReduceKernel;
const Registration<run_arg_reduce> kArgReduceKernel;

}  // namespace
}  // namespace tn::cuda
