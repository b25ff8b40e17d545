// What attention does to one query's scores for a block of keys, between its products.
#pragma once

#include <cstdint>

namespace tn::cpu {

template <class T>
struct AttentionKernels {
  // Makes each score `score * scale + mask`, and gives the greatest of them and `least`. A NaN may
  // be missed. `mask` may be null.
  T (*scale_and_mask)(T* scores, int64_t count, T scale, const T* mask, T least);
  // Makes each `exp(score - peak)`, and gives their sum.
  T (*exponentiate)(T* scores, int64_t count, T peak);
  // weights *= factor, and then slopes = weights * (slopes - mean) * scale.
  void (*differentiate)(T* weights, T* slopes, int64_t count, T factor, T mean, T scale);
  T (*dot)(const T* a, const T* b, int64_t count);
};
template <class T>
const AttentionKernels<T>& attention_kernels();

}  // namespace tn::cpu
