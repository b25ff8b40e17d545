// Dropout in one launch.
#include "array/families/dropout.h"

#include "cuda/cuda_backend.h"
#include "cuda/device/plans.h"
#include "cuda/kernels/dropout_params.h"

namespace tn::cuda {
namespace {

const KernelFile kDropoutFile("dropout", kStoredFloats);

Tensor run_dropout(CudaBackend& device, const family::Dropout& call) {
  const Tensor x = dense_and_aligned(call.x, row_major_order(call.x->rank()));
  Tensor y = empty_like(x);
  const Drops drops{call.draws.seed, call.draws.position, dropout_factor(call.rate),
                    static_cast<float>(call.rate)};
  device.launcher().launch(kDropoutFile.program(x.dtype), "drop_elements",
                           Grid::over_vectors(x.size(), x.dtype),
                           DropoutParams{y.data(), x.data(), x.size(), drops});
  return y;
}

bool drops_in_own_dtype(CudaBackend& /*device*/, const family::Dropout& call) {
  return call.x->dtype == call.dtype;
}

const Registration<run_dropout> kDropoutKernel({.needs_no_widening = drops_in_own_dtype});

}  // namespace
}  // namespace tn::cuda
