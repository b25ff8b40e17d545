// Sequences and random numbers.
#include "array/families/generate.h"
#include "cuda/cuda_backend.h"

namespace tn::cuda {
namespace {

const KernelFile kGenerateFile("generate", kComputeTypes);

GenerateParams params_for(const Tensor& out, Scalar first, Scalar second) {
  const auto integer = [](Scalar value) { return value.is_floating() ? 0 : value.integer(); };
  return {out.size(), out.data(), {first.real(), second.real()}, {integer(first), integer(second)}};
}

void run_sequence(CudaBackend& device, const family::Sequence& call) {
  const Tensor& out = call.out;
  device.launcher().launch(kGenerateFile.program(out.dtype), "generate_sequence",
                           Grid::over(out.size()), params_for(out, call.start, call.step));
}

void run_random(CudaBackend& device, const family::Random& call) {
  const Tensor& out = call.out;
  GenerateParams params = params_for(out, call.draw.first, call.draw.second);
  params.seed = call.draw.seed;
  params.position = call.draw.position;
  params.is_normal = call.draw.distribution == Distribution::kNormal ? 1 : 0;
  device.launcher().launch(kGenerateFile.program(out.dtype), "generate_random",
                           Grid::over(divide_up(out.size(), 2)), params);
}

const Registration<run_sequence> kSequenceKernel;
const Registration<run_random> kRandomKernel;

}  // namespace
}  // namespace tn::cuda
