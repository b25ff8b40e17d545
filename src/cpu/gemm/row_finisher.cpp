#include "cpu/gemm/row_finisher.h"

#include <algorithm>
#include <array>
#include <utility>

#include "array/compute.h"
#include "array/view.h"
#include "math/pointwise.h"

namespace tn::cpu {

template <class T>
RowFinisher<T>::RowFinisher(const Tensor& y, const Epilogue& epilogue)
    : y_(y.data<T>()), rectifies_(epilogue.activation == math::kNumberOf<math::Relu>) {
  if constexpr (std::is_floating_point_v<T>) {
    if (epilogue.scale.defined()) {
      scale_ = row_major(epilogue.scale);
      shift_ = row_major(epilogue.shift);
      affine_ = norm_kernels<T>().scale_and_shift;
    }
  }
  if (epilogue.residual.defined()) {
    residual_ = in_order(view::broadcast(epilogue.residual, y.shape), stride_order(y));
    add_ = map_kernel<T>(math::kNumberOf<math::Add>, math::kValuePart);
  }
  if (epilogue.activation != Epilogue::kNoActivation) {
    activate_ = map_kernel<T>(epilogue.activation, math::kValuePart);
  }
}

template <class T>
TileEpilogue<T> RowFinisher<T>::hand_over_to_tiles() {
  if (affine_ != nullptr) return {};
  if (rectifies_) activate_ = nullptr;
  return {std::exchange(add_, nullptr) != nullptr ? residual_.data<T>() : nullptr, rectifies_};
}

template <class T>
void RowFinisher<T>::finish(T* first, int64_t rows, int64_t channel, int64_t width) const {
  if (!has_work()) return;
  // So many elements stay in the L1 cache from one pass to the next.
  constexpr int64_t kAtOnce = 2048;
  const int64_t step = round_up(divide_up(kAtOnce, width), width % kMapStep == 0 ? 1 : kMapStep);
  for (int64_t row = 0; row < rows; row += step) {
    T* const start = first + row * width;
    const int64_t count = std::min(step, rows - row);
    if (affine_ != nullptr) {
      affine_(start, scale_.data<T>() + channel, shift_.data<T>() + channel, count, width);
    }
    finish_elements(start, count * width);
  }
}

template <class T>
void RowFinisher<T>::finish_elements(T* first, int64_t count) const {
  const T* const residual = add_ != nullptr ? residual_.data<T>() + (first - y_) : nullptr;
  const int64_t whole = count / kMapStep * kMapStep;
  finish_vectors(first, residual, whole);
  if (whole == count) return;
  // The tail is padded, so that it meets the same instructions as the rest.
  std::array<T, kMapStep> tail{};
  std::array<T, kMapStep> residual_tail{};
  std::copy(first + whole, first + count, tail.begin());
  if (residual != nullptr) std::copy(residual + whole, residual + count, residual_tail.begin());
  finish_vectors(tail.data(), residual_tail.data(), kMapStep);
  std::copy_n(tail.begin(), count - whole, first + whole);
}

template <class T>
void RowFinisher<T>::finish_vectors(T* first, const T* residual, int64_t count) const {
  const T* const inputs[] = {first, residual};
  if (add_ != nullptr) add_(first, inputs, 0, count);
  if (activate_ != nullptr) activate_(first, inputs, 0, count);
}

template class RowFinisher<float>;
template class RowFinisher<double>;
template class RowFinisher<int64_t>;

}  // namespace tn::cpu
