// Layer norm and RMS norm of one row.
#pragma once

#include <cstdint>

namespace tn::cpu {

template <class T>
struct NormedRow {
  const T* x;
  const T* gamma;
  int64_t length;
  bool centres;
  double epsilon;
};

template <class T>
struct RowNormKernels {
  void (*forward)(T* y, const NormedRow<T>& row, const T* beta);
  // Sets x's gradient, and adds to gamma's and beta's.
  void (*backward)(T* of_x, T* of_gamma, T* of_beta, const T* grad, const NormedRow<T>& row);
};
template <class T>
const RowNormKernels<T>& row_norm_kernels();

}  // namespace tn::cpu
