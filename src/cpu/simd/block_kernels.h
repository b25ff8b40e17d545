// Inner loops over short blocks, many of them plain C++ that the compiler turns into vectors.
// Memory bounds most of them, so AVX-512 shares AVX2's, and the older x86 targets have only a few.
#pragma once

#include <cstdint>

#include "base/dtype.h"
#include "cpu/simd/kernels.h"

namespace tn::cpu {

// Converts contiguous elements, as math/elements.h says, but for the payload of a NaN. It may stop
// early, and returns how many it converted.
using BlockConverter = int64_t (*)(void* to, const void* from, int64_t count);
// Null for most pairs of dtypes.
BlockConverter block_converter(DType to, DType from);

// The value of a pointwise op on uint8_t, int32_t or int64_t, computed as in int64 and then
// wrapped. Null if the target or the op has no such kernel.
template <class T>
MapKernel<T> integer_map_kernel(int op);

// FoldKernels for integers as they are stored. `count` is from 1 to 2^20.
struct IntegerFoldKernels {
  int64_t (*along)(const void* row, int64_t count) = nullptr;
  // It may leave some of the last columns, and returns how many it folded.
  int64_t (*across)(int64_t* out, const void* rows, int64_t stride, int64_t count,
                    int64_t width) = nullptr;
};
// Both are null for most dtypes.
IntegerFoldKernels integer_fold_kernels(Reduction reduction, DType dtype);

// Sums over `count` elements, in float64.
template <class T>
struct LineSumKernels {
  double (*products)(const T* a, const T* b, int64_t count);
  double (*squares)(const T* x, int64_t count);
  double (*sizes)(const T* x, int64_t count);
  // Of the squares, or else the sizes, down each of `width` columns.
  void (*columns)(double* sums, const T* rows, int64_t stride, int64_t count, int64_t width,
                  bool squares);
};
template <class T>
const LineSumKernels<T>& line_sum_kernels();

inline constexpr int64_t kRandomBlock = 32;

// The two halves of philox(seed, counter + i), for i below kRandomBlock.
struct RandomBlock {
  uint64_t bits[2][kRandomBlock];
};

struct RandomKernels {
  void (*draw)(RandomBlock& block, uint64_t seed, uint64_t counter);
  // math::normal_pair of each counter's bits, for a mean of 0 and a deviation of 1.
  void (*make_normal)(double (&values)[2][kRandomBlock], const RandomBlock& block);
};
const RandomKernels& random_kernels();

}  // namespace tn::cpu
