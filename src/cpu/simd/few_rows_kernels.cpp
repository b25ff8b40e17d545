// With so few rows the time goes into fetching B, so it is neither packed nor widened in memory.
// It is read in four long streams that lie far apart. A processor fetches those half again as fast
// as one stream or four neighbouring rows, and needs no prefetch instructions for them.
#include "cpu/simd/few_rows_kernels.h"

#include <algorithm>

#include "base/dims.h"
#include "cpu/simd/highway_setup.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/few_rows_kernels.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/widening-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tn::cpu::HWY_NAMESPACE {
namespace {

// Each sum is a dot product.
template <int64_t kRows, int64_t kColumns, class T, class Stored>
HWY_NOINLINE void dot_columns(const FewRowsBlock<T>& block) {
  using V = Number<T>;
  const int64_t in_vectors = block.depth / kLanes<V> * kLanes<V>;
  const T* a[kRows];
  for (int64_t row = 0; row < kRows; ++row)
    a[row] = block.a + std::min(row, block.rows - 1) * block.a_stride;
  const int64_t apart = divide_up(block.columns, kColumns);
  for (int64_t first = 0; first < apart; ++first) {
    const Stored* b[kColumns];
    TN_UNROLL for (int64_t j = 0; j < kColumns; ++j) b[j] =
        static_cast<const Stored*>(block.b) +
        std::min(first + j * apart, block.columns - 1) * block.b_stride;
    V sums[kRows][kColumns];
    TN_UNROLL for (auto& row : sums) { TN_UNROLL for (V& sum : row) sum = V(0); }
    for (int64_t k = 0; k < in_vectors; k += kLanes<V>) {
      TN_UNROLL for (int64_t j = 0; j < kColumns; ++j) {
        const V weights = load_widened<V>(b[j] + k);
        TN_UNROLL for (int64_t row = 0; row < kRows; ++row) sums[row][j] =
            fma(load<V>(a[row] + k), weights, sums[row][j]);
      }
    }
    T totals[kRows][kColumns];
    TN_UNROLL for (int64_t row = 0; row < kRows; ++row) {
      TN_UNROLL for (int64_t j = 0; j < kColumns; ++j) totals[row][j] = sum_of_lanes(sums[row][j]);
    }
    for (int64_t row = 0; row < block.rows; ++row) {
      for (int64_t j = 0; j < kColumns && first + j * apart < block.columns; ++j) {
        T total = totals[row][j];
        for (int64_t k = in_vectors; k < block.depth; ++k)
          total += a[row][k] * math::number(b[j][k]);
        block.c[row * block.c_stride + first + j * apart] = total;
      }
    }
  }
}

template <class T, class Stored>
void with_contiguous_columns(const FewRowsBlock<T>& block) {
  if (block.rows == 1) return dot_columns<1, 4, T, Stored>(block);
  dot_columns<kMostFewRows, 3, T, Stored>(block);
}

// Adds multiples of some rows of B, which lie `apart` rows apart, to a row of C in the L1 cache.
template <int64_t kSteps, class T, class Stored>
HWY_INLINE void add_rows(const FewRowsBlock<T>& block, int64_t first, int64_t apart) {
  using V = Number<T>;
  const Stored* const b = static_cast<const Stored*>(block.b) + first * block.b_stride;
  const int64_t stride = apart * block.b_stride;
  const int64_t columns = block.columns;
  for (int64_t row = 0; row < block.rows; ++row) {
    T* const c = block.c + row * block.c_stride;
    const T* const a = block.a + row * block.a_stride + first;
    V factors[kSteps];
    TN_UNROLL for (int64_t k = 0; k < kSteps; ++k) factors[k] = V(a[k * apart]);
    int64_t j = 0;
    for (; j + kLanes<V> <= columns; j += kLanes<V>) {
      V sum = load<V>(c + j);
      TN_UNROLL for (int64_t k = 0; k < kSteps; ++k) sum =
          fma(factors[k], load_widened<V>(b + k * stride + j), sum);
      store(sum, c + j);
    }
    for (; j < columns; ++j) {
      for (int64_t k = 0; k < kSteps; ++k) c[j] += a[k * apart] * math::number(b[k * stride + j]);
    }
  }
}

template <class T, class Stored>
void with_contiguous_rows(const FewRowsBlock<T>& block) {
  constexpr int64_t kStreams = 4;
  for (int64_t row = 0; row < block.rows; ++row)
    std::fill_n(block.c + row * block.c_stride, block.columns, T{0});
  const int64_t apart = block.depth / kStreams;
  for (int64_t k = 0; k < apart; ++k) add_rows<kStreams, T, Stored>(block, k, apart);
  for (int64_t k = kStreams * apart; k < block.depth; ++k) add_rows<1, T, Stored>(block, k, 0);
}

template <class T, class Stored>
constexpr FewRowsKernels<T> kernels_for() {
  return {with_contiguous_columns<T, Stored>, with_contiguous_rows<T, Stored>};
}

template <class T>
constexpr FewRowsKernels<T> kFewRows = kernels_for<T, T>();
constexpr FewRowsKernels<float> kOverFloat16 = kernels_for<float, math::Float16>();
constexpr FewRowsKernels<float> kOverBfloat16 = kernels_for<float, math::Bfloat16>();

}  // namespace
}  // namespace tn::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tn::cpu {

template <class T>
const FewRowsKernels<T>& few_rows_kernels([[maybe_unused]] DType stored) {
  if constexpr (std::is_same_v<T, float>) {
    if (stored == DType::kFloat16) {
      TN_RETURN_FOR(active_target(), kOverFloat16)
    }
    if (stored == DType::kBfloat16) {
      TN_RETURN_FOR(active_target(), kOverBfloat16)
    }
  }
  TN_RETURN_FOR(active_target(), kFewRows<T>)
}

template const FewRowsKernels<float>& few_rows_kernels(DType);
template const FewRowsKernels<double>& few_rows_kernels(DType);

}  // namespace tn::cpu
#endif
