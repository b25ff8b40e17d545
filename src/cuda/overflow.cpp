// The search for an overflow, in a launch for each table of gradients.
#include "array/families/overflow.h"
#include "array/compute.h"
#include "cuda/cuda_backend.h"
#include "cuda/device/plans.h"
#include "cuda/kernels/overflow_params.h"

namespace tn::cuda {
namespace {

const KernelFile kOverflowFile("overflow", kStoredFloats);

void scan_for_overflow(Launcher& launcher, std::span<const Tensor> tensors, const Tensor& found) {
  OverflowTable table{found.data<bool>()};
  int64_t chunks = 0;
  for (const Tensor& tensor : tensors) {
    chunks += divide_up(tensor.size(), kScannedChunk);
    table.chunk_ends[table.count] = chunks;
    table.sizes[table.count] = tensor.size();
    table.data[table.count++] = tensor.data();
  }
  launcher.launch(kOverflowFile.program(tensors[0].dtype), "find_overflow", {chunks}, table);
}

Tensor run_find_overflow(CudaBackend& device, const family::FindOverflow& call) {
  Tensor found = full({}, 0, DType::kBool, device);
  std::vector<Tensor> table;
  for (const DType dtype : kStoredFloats) {
    for (const Tensor& gradient : call.gradients) {
      if (gradient.dtype != dtype || gradient.size() == 0) continue;
      table.push_back(dense_and_aligned(gradient, stride_order(gradient)));
      if (table.size() < kMostScanned) continue;
      scan_for_overflow(device.launcher(), table, found);
      table.clear();
    }
    if (!table.empty()) scan_for_overflow(device.launcher(), table, found);
    table.clear();
  }
  return found;
}

const Registration<run_find_overflow> kFindOverflowKernel;

}  // namespace
}  // namespace tn::cuda
