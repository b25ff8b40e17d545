// Softmax, a row at a time, with the axis innermost.
#include "array/families/softmax.h"
#include "array/compute.h"
#include "cpu/cpu_backend.h"
#include "cpu/simd/kernels.h"
#include "cpu/thread_pool.h"

namespace tn::cpu {
namespace {

// Calls `visit(offset)` for the start of each row.
template <class Visit>
void for_each_row(int64_t size, int64_t length, Visit&& visit) {
  constexpr int64_t kCostOfExp = 4;
  parallel_ranges(size / length, items_per_task(length * kCostOfExp),
                  [&](int64_t begin, int64_t end) {
                    for (int64_t row = begin; row < end; ++row) visit(row * length);
                  });
}

Tensor run_softmax(CpuBackend& /*device*/, const family::Softmax& call) {
  const Tensor& x = call.x;
  const Tensor rows = with_innermost(x, call.axis);
  Tensor y = empty_like(rows);
  const int64_t length = x.shape[call.axis];
  with_floating_type(x.dtype, [&]<class T>(T /*type*/) {
    const auto kernel = softmax_kernels<T>().forward;
    for_each_row(x.size(), length, [&](int64_t at) {
      kernel(y.data<T>() + at, rows.data<T>() + at, length, call.logarithm);
    });
  });
  return y;
}

Tensor run_softmax_grad(CpuBackend& /*device*/, const family::SoftmaxGrad& call) {
  const Tensor& y = call.y;
  const Tensor rows = with_innermost(y, call.axis);
  const Tensor grad_rows = in_order(call.grad, stride_order(rows));
  Tensor out = empty_like(rows);
  const int64_t length = y.shape[call.axis];
  with_floating_type(y.dtype, [&]<class T>(T /*type*/) {
    const auto kernel = softmax_kernels<T>().backward;
    for_each_row(y.size(), length, [&](int64_t at) {
      kernel(out.data<T>() + at, grad_rows.data<T>() + at, rows.data<T>() + at, length,
             call.logarithm);
    });
  });
  return out;
}

const Registration<run_softmax> kSoftmaxKernel;
const Registration<run_softmax_grad> kSoftmaxGradKernel;

}  // namespace
}  // namespace tn::cpu
