// Sorting, by passes that each double the length of the sorted runs.
#include "array/families/sort.h"
#include "array/compute.h"
#include "cuda/cuda_backend.h"
#include "cuda/device/plans.h"

namespace tn::cuda {
namespace {

const KernelFile kSortFile("sort", kComputeTypes);

Sorted run_sort(CudaBackend& device, const family::Sort& call) {
  const Tensor& keys = call.keys;
  const int64_t length = keys.shape[call.axis];
  Sorted sorted{with_innermost(keys, call.axis), {}};
  const auto pass = [&](const char* kernel, int64_t run) {
    Sorted next{empty_like(sorted.keys), empty_like(sorted.keys, DType::kInt64)};
    const SortParams params{next.keys.data(),
                            next.order.data<Int>(),
                            sorted.keys.data(),
                            sorted.order.defined() ? sorted.order.data<Int>() : nullptr,
                            keys.size(),
                            divisor(length),
                            run,
                            call.descending ? 1 : 0};
    device.launcher().launch(kSortFile.program(keys.dtype), kernel, Grid::over(keys.size()),
                             params);
    sorted = std::move(next);
  };
  pass("sort_first_runs", 0);
  for (int64_t run = kFirstSortedRun; run < length; run *= 2) pass("sort_merge_runs", run);
  return sorted;
}

const Registration<run_sort> kSortKernel;

}  // namespace
}  // namespace tn::cuda
