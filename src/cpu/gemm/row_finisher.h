// Applies an epilogue's residual and activation to rows of a product, one row at a time. The bias
// is left to the inner kernel, which adds it as it stores its first sums.
#pragma once

#include <algorithm>
#include <array>

#include "array/compute.h"
#include "array/families/epilogue.h"
#include "array/view.h"
#include "cpu/simd/kernels.h"
#include "math/pointwise.h"

namespace tn::cpu {

template <class T>
class RowFinisher {
 public:
  // `y` is dense. The residual gets its layout, so that one offset serves both.
  void prepare(const Tensor& y, const Epilogue& epilogue) {
    y_ = y.data<T>();
    if (epilogue.residual.defined()) {
      residual_ = in_order(view::broadcast(epilogue.residual, y.shape), stride_order(y));
      add_ = map_kernel<T>(math::kNumberOf<math::Add>, math::kValuePart);
    }
    if (epilogue.activation != Epilogue::kNoActivation) {
      activate_ = map_kernel<T>(epilogue.activation, math::kValuePart);
    }
  }

  bool has_work() const { return add_ != nullptr || activate_ != nullptr; }

  // `row` is `count` adjacent elements of y.
  void finish(T* row, int64_t count) const {
    const T* const residual = add_ != nullptr ? residual_.data<T>() + (row - y_) : nullptr;
    const int64_t whole = count / kMapStep * kMapStep;
    finish_vectors(row, residual, whole);
    if (whole == count) return;
    // The tail is padded, so that it meets the same instructions as the rest.
    std::array<T, kMapStep> tail{};
    std::array<T, kMapStep> residual_tail{};
    std::copy(row + whole, row + count, tail.begin());
    if (residual != nullptr) std::copy(residual + whole, residual + count, residual_tail.begin());
    finish_vectors(tail.data(), residual_tail.data(), kMapStep);
    std::copy_n(tail.begin(), count - whole, row + whole);
  }

 private:
  void finish_vectors(T* row, const T* residual, int64_t count) const {
    const T* const inputs[] = {row, residual};
    if (add_ != nullptr) add_(row, inputs, 0, count);
    if (activate_ != nullptr) activate_(row, inputs, 0, count);
  }

  const T* y_ = nullptr;
  Tensor residual_;
  MapKernel<T> add_ = nullptr;
  MapKernel<T> activate_ = nullptr;
};

}  // namespace tn::cpu
