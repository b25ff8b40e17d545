// Products of a few rows with a matrix that is read once, where it lies.
#pragma once

#include <cstdint>

#include "base/dtype.h"

namespace tn::cpu {

inline constexpr int64_t kMostFewRows = 4;

// C = A B. The rows of A and of C are contiguous.
template <class T>
struct FewRowsBlock {
  int64_t rows;
  int64_t columns;
  int64_t depth;
  const T* a;
  int64_t a_stride;
  const void* b;
  int64_t b_stride;  // along the axis that is not contiguous
  T* c;
  int64_t c_stride;
};

template <class T>
struct FewRowsKernels {
  void (*with_contiguous_columns)(const FewRowsBlock<T>& block);
  void (*with_contiguous_rows)(const FewRowsBlock<T>& block);
};
// `stored` is B's dtype: T's own, or for float a 16-bit one.
template <class T>
const FewRowsKernels<T>& few_rows_kernels(DType stored);

}  // namespace tn::cpu
