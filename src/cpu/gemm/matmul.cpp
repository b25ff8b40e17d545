// Matrix products, which read their operands in whatever strides they have.
#include "array/families/matmul.h"
#include "array/compute.h"
#include "cpu/cpu_backend.h"
#include "cpu/gemm/gemm.h"

namespace tn::cpu {
namespace {

Matrices matrices_of(const Tensor& tensor) {
  const int rows = tensor.rank() - 2;
  return {tensor, {tensor, 0, rows}, {tensor, rows, rows + 1}, {tensor, rows + 1, rows + 2}};
}

Tensor run_matmul(CpuBackend& device, const family::Matmul& call) {
  Tensor c = empty(call.result_shape(), call.dtype, device);
  gemm(matrices_of(c), matrices_of(call.a), matrices_of(call.b), call.epilogue);
  return c;
}

const Registration<run_matmul> kMatmulKernel;

}  // namespace
}  // namespace tn::cpu
