// Matrix products, which read their operands in whatever strides they have.
#include "array/families/matmul.h"
#include "array/compute.h"
#include "array/view.h"
#include "cpu/cpu_backend.h"
#include "cpu/gemm/few_rows.h"
#include "cpu/gemm/gemm.h"

namespace tn::cpu {
namespace {

Matrices matrices_of(const Tensor& tensor) {
  const int rows = tensor.rank() - 2;
  return {tensor, {tensor, 0, rows}, {tensor, rows, rows + 1}, {tensor, rows + 1, rows + 2}};
}

Tensor swapped(const Tensor& matrices) {
  return view::swap_axes(matrices, matrices.rank() - 2, matrices.rank() - 1);
}

Tensor multiply(const Tensor& a, const Tensor& b, const Epilogue& epilogue,
                const family::Matmul& call) {
  const Dims shape = call.result_shape();
  Tensor c = empty(shape, a.dtype, backend());
  if (suits_few_rows(a, b)) {
    multiply_few_rows(c, a, b, epilogue);
  } else if (shape.back() == 1 && b.dtype == a.dtype && suits_few_rows(swapped(b), swapped(a))) {
    // One column is laid out like one row.
    multiply_few_rows(swapped(c), swapped(b), swapped(a), {});
    apply_epilogue(c, epilogue, c.rank() - 1);
  } else {
    gemm(matrices_of(c), matrices_of(a), matrices_of(b), epilogue,
         {.b_may_return = call.b_may_return});
  }
  return c;
}

// b, which is usually the weight, is widened as it is read.
bool has_narrow_b(CpuBackend& /*device*/, const family::Matmul& call) {
  return compute_type(call.dtype) == DType::kFloat32 &&
         (call.b->dtype == DType::kFloat16 || call.b->dtype == DType::kBfloat16);
}

Tensor run_matmul(CpuBackend& device, const family::Matmul& call) {
  if (!has_narrow_b(device, call)) return multiply(call.a, call.b, call.epilogue, call);
  const auto wide = [](const Tensor& x) {
    if (!x.defined()) return x;
    return view::broadcast(cast(view::without_repeats(x), DType::kFloat32), x.shape);
  };
  const Epilogue& given = call.epilogue;
  return cast(multiply(wide(call.a), call.b,
                       {wide(given.bias), wide(given.residual), given.activation, wide(given.scale),
                        wide(given.shift)},
                       call),
              call.dtype);
}

const Registration<run_matmul> kMatmulKernel({.needs_no_widening = has_narrow_b});

}  // namespace
}  // namespace tn::cpu
