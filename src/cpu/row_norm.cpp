// Layer norm and RMS norm, a row at a time. The gradient finds each row's moments again, which
// costs less than saving them.
#include "array/families/row_norm.h"

#include "array/compute.h"
#include "array/view.h"
#include "cpu/cpu_backend.h"
#include "cpu/simd/row_norm_kernels.h"
#include "cpu/thread_pool.h"

namespace tn::cpu {
namespace {

class Rows {
 public:
  explicit Rows(const NormedRows& given)
      : given_(given), x_(row_major(given.x)), gamma_(vector_or(given.gamma, 1)) {}

  const Tensor& x() const { return x_; }
  int64_t count() const { return x_.shape[0]; }
  int64_t length() const { return x_.shape[1]; }
  int64_t per_task() const { return items_per_task(2 * length()); }

  Tensor vector_or(const Tensor& vector, int value) const {
    return vector.defined() ? row_major(vector) : full({length()}, value, x_.dtype, backend());
  }

  template <class T>
  NormedRow<T> at(int64_t row) const {
    return {x_.data<T>() + row * length(), gamma_.data<T>(), length(), given_.centres,
            given_.epsilon};
  }

 private:
  const NormedRows& given_;
  Tensor x_;
  Tensor gamma_;
};

Tensor run_row_norm(CpuBackend& /*device*/, const family::RowNorm& call) {
  const Rows rows(call.rows);
  const Tensor beta = rows.vector_or(call.beta, 0);
  Tensor y = empty_like(rows.x());
  with_floating_type(call.dtype, [&]<class T>(T /*type*/) {
    const auto kernel = row_norm_kernels<T>().forward;
    parallel_ranges(rows.count(), rows.per_task(), [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row)
        kernel(y.data<T>() + row * rows.length(), rows.at<T>(row), beta.data<T>());
    });
  });
  return y;
}

// Each block of rows has sums of its own for gamma and beta, which are then added in order.
NormalizationGradients run_row_norm_grad(CpuBackend& device, const family::RowNormGrad& call) {
  constexpr int64_t kLeastBlock = 16;
  constexpr int64_t kLongestBlock = 256;
  const Rows rows(call.rows);
  const int64_t length = rows.length();
  const int64_t block = std::clamp(rows.per_task(), kLeastBlock, kLongestBlock);
  const Tensor grad = row_major(call.grad);
  const Tensor of_x = empty_like(rows.x());
  const Tensor partial = empty({divide_up(rows.count(), block), 2, length}, call.dtype, device);
  with_floating_type(call.dtype, [&]<class T>(T /*type*/) {
    const auto kernel = row_norm_kernels<T>().backward;
    parallel_ranges(rows.count(), block, [&](int64_t begin, int64_t end) {
      T* const sums = partial.data<T>() + begin / block * 2 * length;
      std::fill_n(sums, 2 * length, T{0});
      for (int64_t row = begin; row < end; ++row) {
        kernel(of_x.data<T>() + row * length, sums, sums + length, grad.data<T>() + row * length,
               rows.at<T>(row));
      }
    });
  });
  const auto total = [&](int64_t which) {
    return reshaped(reduce(Reduction::kSum, view::narrow(partial, 1, which, 1), 1), {length});
  };
  return {of_x, total(0), total(1)};
}

const Registration<run_row_norm> kRowNormKernel;
const Registration<run_row_norm_grad> kRowNormGradKernel;

}  // namespace
}  // namespace tn::cpu
