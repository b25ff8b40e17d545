#include "cuda/device/products.h"

#include <climits>

#include "base/log.h"
#include "base/switches.h"
#include "cuda/device/plans.h"
#include "cuda/device/stacks.h"

namespace tn::cuda {
namespace {

const KernelFile kProductFile("product", kComputeTypes);

}  // namespace

Products::Products(Context& context, Launcher& launcher, const Cublas& cublas)
    : context_(context), launcher_(launcher), cublas_(cublas) {
  const Context::Current current(context);
  if (const cublas::Status status = cublas.cublasCreate_v2(&handle_); status != cublas::kSuccess) {
    fail(ErrorKind::kDeviceUnavailable, "cuBLAS ", cublas.version,
         " cannot start on it: ", "cublasCreate gave status ", status);
  }
  check(cublas.cublasSetStream_v2(handle_, context.stream()), "cublasSetStream");
}

void Products::check(cublas::Status status, const char* call) {
  if (status == cublas::kSuccess) return;
  // An earlier kernel's fault shows up here too, and the driver describes it better.
  context_.wait();
  if (status == cublas::kOutOfMemory) context_.check(driver::kOutOfMemory, call);
  fail(ErrorKind::kDeviceFailure, call, " of cuBLAS ", cublas_.version, " gave status ", status,
       " on ", context_.device());
}

void Products::multiply_with_kernel(const Tensor& c, const Tensor& a, const Tensor& b,
                                    bool accumulate) {
  const int rows = c.rank() - 2;
  ProductParams params{c.data(),
                       a.data(),
                       b.data(),
                       c.shape[rows],
                       a.shape.back(),
                       c.shape.back(),
                       {a.strides[rows], a.strides.back()},
                       {b.strides[rows], b.strides.back()},
                       accumulate ? 1 : 0};
  const Tensor corners[] = {corners_of(c), corners_of(a), corners_of(b)};
  plan_walk(params.batch, Loop{&corners[0], &corners[1], &corners[2]});
  const int64_t tiles = divide_up(params.rows, kProductTile) *
                        divide_up(params.columns, kProductTile) * params.batch.count;
  launcher_.launch(kProductFile.program(c.dtype), "product_tiled", {tiles}, params);
}

void Products::multiply(const Tensor& c, const Tensor& a, const Tensor& b, bool accumulate) {
  const int64_t rows = c.shape[c.rank() - 2];
  const int64_t columns = c.shape.back();
  const int64_t depth = a.shape.back();
  const int64_t count = c.size() / (rows * columns);
  if (!is_floating(c.dtype) || std::max({rows, columns, depth, count}) > INT_MAX) {
    return multiply_with_kernel(c, a, b, accumulate);
  }
  const Stack left = stack_of(b, c);
  const Stack right = stack_of(a, c);
  const int64_t c_stride = c.rank() == 3 && count > 1 ? c.strides[0] : rows * columns;
  const auto m = static_cast<int>(columns);
  const auto n = static_cast<int>(rows);
  const auto k = static_cast<int>(depth);

  const Context::Current current(context_);
  const std::lock_guard lock(mutex_);
  if (const bool tf32 = is_on(Switch::kTf32); tf32 != uses_tf32_) {
    check(cublas_.cublasSetMathMode(handle_, tf32 ? cublas::kTf32Math : cublas::kDefaultMath),
          "cublasSetMathMode");
    uses_tf32_ = tf32;
  }
  const auto run = [&]<class T>(T beta, auto single, auto batched) {
    const T alpha = 1;
    if (count == 1) {
      return single(handle_, left.operation, right.operation, m, n, k, &alpha,
                    left.tensor.data<T>(), left.leading, right.tensor.data<T>(), right.leading,
                    &beta, c.data<T>(), m);
    }
    return batched(handle_, left.operation, right.operation, m, n, k, &alpha, left.tensor.data<T>(),
                   left.leading, left.stride, right.tensor.data<T>(), right.leading, right.stride,
                   &beta, c.data<T>(), m, c_stride, static_cast<int>(count));
  };
  const auto attempt = [&] {
    return c.dtype == DType::kFloat32 ? run(accumulate ? 1.0F : 0.0F, cublas_.cublasSgemm_v2,
                                            cublas_.cublasSgemmStridedBatched)
                                      : run(accumulate ? 1.0 : 0.0, cublas_.cublasDgemm_v2,
                                            cublas_.cublasDgemmStridedBatched);
  };
  cublas::Status status = attempt();
  // A refusal comes before any work, so c is as it was.
  if (status == cublas::kNotSupported || status == cublas::kInvalidValue) {
    log(LogLevel::kDebug, "cuBLAS declines the product of ", a, " and ", b, ": status ", status);
    return multiply_with_kernel(c, a, b, accumulate);
  }
  // cuBLAS loads a kernel on its first use, into memory that our cache may be holding.
  if (status == cublas::kOutOfMemory || (status != cublas::kSuccess && !accumulate)) {
    c.backend().allocator().trim();
    status = attempt();
  }
  check(status, "gemm");
  context_.note_launch("gemm");
}

}  // namespace tn::cuda
