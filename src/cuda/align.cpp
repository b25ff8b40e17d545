// The sum over alignments.
#include "array/families/align.h"

#include <cmath>

#include "cuda/cuda_backend.h"
#include "math/alignment.h"

namespace tn::cuda {
namespace {

constexpr std::array kAlignTypes{DType::kFloat64};
const KernelFile kAlignFile("align", kAlignTypes);

void run_align(CudaBackend& device, const family::Align& call) {
  auto batch = call.described<math::Alignments>();
  const Tensor room = empty({batch.count, batch.room_for_one()}, DType::kFloat64, device);
  batch.room = room.data<double>();
  device.launcher().launch(kAlignFile.program(DType::kFloat64), "align_sequences",
                           {batch.count, Grid::over(batch.width).threads}, batch);
}

const Registration<run_align> kAlignKernel;

}  // namespace
}  // namespace tn::cuda
