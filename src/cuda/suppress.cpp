// Non-maximum suppression.
#include "array/families/suppress.h"
#include "cuda/cuda_backend.h"
#include "cuda/kernels/suppress_params.h"

namespace tn::cuda {
namespace {

const KernelFile kSuppressFile("suppress", kFloatingTypes);

void run_suppress(CudaBackend& device, const family::Suppress& call) {
  const Tensor& groups = call.groups;
  const SuppressParams params{groups.data<Int>(), call.boxes->data(), groups.shape[0],
                              groups.shape[1], call.threshold};
  device.launcher().launch(kSuppressFile.program(call.boxes->dtype), "suppress_boxes",
                           {params.images, Grid::over(params.count).threads}, params);
}

const Registration<run_suppress> kSuppressKernel;

}  // namespace
}  // namespace tn::cuda
