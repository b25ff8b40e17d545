// Matrix products. cuBLAS adds its product to the bias, and the rest of the epilogue follows.
#include "array/families/matmul.h"
#include "cuda/cuda_backend.h"

namespace tn::cuda {
namespace {

Tensor run_matmul(CudaBackend& device, const family::Matmul& call) {
  Tensor c = empty(call.result_shape(), call.dtype, device);
  const Tensor& bias = call.epilogue.bias;
  if (bias.defined()) device.copy(c, bias);
  device.products().multiply(c, call.a, call.b, bias.defined());
  apply_epilogue(c, call.epilogue.without_bias(), c.rank() - 1);
  return c;
}

const Registration<run_matmul> kMatmulKernel;

}  // namespace
}  // namespace tn::cuda
