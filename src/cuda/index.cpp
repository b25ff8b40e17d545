// Gather and scatter.
#include "array/families/index.h"
#include "array/families/sort.h"
#include "array/view.h"
#include "cuda/cuda_backend.h"
#include "cuda/device/plans.h"

namespace tn::cuda {
namespace {

// One program serves every dtype.
constexpr std::array kIndexTypes{DType::kFloat64};
const KernelFile kIndexFile("index", kIndexTypes);
const Program kIndexProgram = kIndexFile.program(kIndexTypes[0]);

// A scatter gives each line to one thread if the lines are this short, or there are this many.
// Otherwise it sorts the indices, to find more work that can go side by side.
constexpr int64_t kShortLine = 32;
constexpr int64_t kManyLines = 1 << 16;

ScatterChoice addition_of(DType compute) {
  if (compute == DType::kFloat32) return kAddFloats;
  if (compute == DType::kFloat64) return kAddDoubles;
  if (compute != DType::kInt64) fail_to_compute_in(compute);
  return kAddIntegers;
}

Tensor run_resolve_indices(CudaBackend& device, const family::ResolveIndices& call) {
  const Tensor& indices = call.indices;
  Tensor out = empty_like(indices, DType::kInt64);
  if (out.size() == 0) return out;
  const bool are_real = is_floating(indices.dtype) || indices.dtype == DType::kUint64;
  ResolveParams params{out.data<Int>(), source_of(indices), are_real ? 1 : 0,
                       call.lowest,     call.size,          call.op};
  plan_walk(params.walk, Loop{&out, &indices});
  device.transfers().watch_indices([&](BadIndex* bad) {
    params.bad = bad;
    device.launcher().launch(kIndexProgram, "index_resolve", Grid::over(out.size()), params);
  });
  // A bad index is replaced with 0, but an empty axis has no index 0, so the error cannot wait.
  if (call.size == 0) {
    device.synchronize();
    fail(ErrorKind::kArgument, "every index is out of range for size 0");
  }
  return out;
}

void run_gather(CudaBackend& device, const family::Gather& call) {
  const Tensor& out = call.out;
  const Tensor& from = call.from;
  const Tensor& indices = call.indices;
  if (out.size() == 0) return;
  const Tensor starts = held_at_start(from, 1U << call.axis);
  GatherParams params{out.data(), from.data(), indices.data<Int>(), from.strides[call.axis],
                      size_of(out.dtype)};
  plan_walk(params.walk, Loop{&out, &starts, &indices});
  device.launcher().launch(kIndexProgram, "index_gather", Grid::over(out.size()), params);
}

void run_scatter(CudaBackend& device, const family::Scatter& call) {
  const Tensor& to = call.to;
  const Tensor& values = call.values;
  if (values.size() == 0) return;
  const uint32_t mask = 1U << call.axis;
  const int64_t length = values.shape[call.axis];
  Dims index_shape = call.indices->shape;
  index_shape[call.axis] = length;
  const Tensor indices = view::broadcast(call.indices, index_shape);
  const Tensor value_starts = held_at_start(values, mask);
  const Tensor to_starts = held_at_start(to, mask);
  ScatterParams params{to.data(),
                       values.data(),
                       indices.data<Int>(),
                       nullptr,
                       length,
                       to.strides[call.axis],
                       values.strides[call.axis],
                       indices.strides[call.axis],
                       size_of(to.dtype),
                       call.add ? addition_of(to.dtype) : kAssign};

  if (length <= kShortLine || value_starts.size() >= kManyLines) {
    const Tensor index_starts = held_at_start(indices, mask);
    plan_walk(params.walk, Loop{&value_starts, &to_starts, &index_starts}, 0, 3);
    return device.launcher().launch(kIndexProgram, "scatter_lines", Grid::over(value_starts.size()),
                                    params);
  }
  const Sorted sorted = device.run(family::Sort{indices, call.axis, false});
  params.indices = sorted.keys.data<Int>();
  params.order = sorted.order.data<Int>();
  params.index_step = sorted.keys.strides[call.axis];
  // Never read: its offsets are the places along the axis.
  Tensor places = held_at_start(values, ~mask);
  places.strides[call.axis] = 1;
  plan_walk(params.walk, Loop{&values, &value_starts, &to_starts, &sorted.keys, &places}, 1);
  device.launcher().launch(kIndexProgram, "scatter_runs", Grid::over(values.size()), params);
}

const Registration<run_resolve_indices> kResolveIndicesKernel;
const Registration<run_gather> kGatherKernel;
const Registration<run_scatter> kScatterKernel;

}  // namespace
}  // namespace tn::cuda
