// Matrix products. The bias goes into the library's call, and the rest of the epilogue follows.
#include "array/families/matmul.h"
#include "array/compute.h"
#include "base/switches.h"
#include "cuda/cuda_backend.h"
#include "cuda/device/plans.h"

namespace tn::cuda {
namespace {

Tensor multiply_plainly(CudaBackend& device, const Dims& shape, const Tensor& a, const Tensor& b,
                        const Tensor& bias) {
  Tensor c = empty(shape, a.dtype, device);
  if (bias.defined()) device.copy(c, bias);
  device.products().multiply(c, a, b, bias.defined());
  return c;
}

Tensor run_matmul(CudaBackend& device, const family::Matmul& call) {
  const Tensor& bias = call.epilogue.bias;
  Tensor c;
  if (is_16_bit_float(call.dtype) || (call.dtype == DType::kFloat32 && is_on(Switch::kTf32))) {
    c = device.tensor_cores().multiply(call.a, call.b, bias);
  }
  if (!c.defined()) {
    const DType wide = compute_type(call.dtype);
    c = cast(
        multiply_plainly(device, call.result_shape(), cast(call.a, wide), cast(call.b, wide), bias),
        call.dtype);
  }
  apply_epilogue(c, call.epilogue.without_bias(), c.rank() - 1);
  return c;
}

// With more of an epilogue than a bias, a 16-bit result would be rounded twice.
bool multiplies_in_16_bits(CudaBackend& /*device*/, const family::Matmul& call) {
  const Epilogue& epilogue = call.epilogue;
  return is_16_bit_float(call.dtype) && call.a->dtype == call.dtype &&
         call.b->dtype == call.dtype &&
         (!epilogue.bias.defined() || epilogue.bias->dtype == call.dtype) &&
         epilogue.is_only_bias();
}

const Registration<run_matmul> kMatmulKernel({.needs_no_widening = multiplies_in_16_bits});

}  // namespace
}  // namespace tn::cuda
