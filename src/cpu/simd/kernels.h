// The CPU's inner loops, for the active instruction set. They take contiguous elements of a compute
// type T, at any alignment, and run on the calling thread. An op fetches its kernels once, so that
// it is not disturbed if the instruction set changes under it.
#pragma once

#include <cstdint>

#include "array/families/reduce.h"
#include "cpu/simd/target.h"
#include "math/update.h"

namespace tn::cpu {

// ---- Pointwise. `count` is a multiple of kMapStep, and `out` may be one of the inputs. An input
// whose bit is set in `repeated` is kMapStep copies of one value.

inline constexpr int64_t kMapStep = 16;

template <class T>
using MapKernel = void (*)(T* out, const T* const* inputs, unsigned repeated, int64_t count);
template <class T>
MapKernel<T> map_kernel(int op, int part);

template <class T>
using UpdateKernel = void (*)(const math::UpdateSettings& settings, T* weight, const T* grad,
                              T* const* state, int64_t count);
template <class T>
UpdateKernel<T> update_kernel(math::UpdateKind kind);

// ---- Reductions, of at least one element or row.

template <class T>
struct FoldKernels {
  T (*along)(const T* row, int64_t count);
  // Folds the rows, in order, into `out`, whose old values are dropped if `starts` is set.
  void (*across)(T* out, const T* rows, int64_t stride, int64_t count, int64_t width, bool starts);
};
template <class T>
const FoldKernels<T>& fold_kernels(Reduction reduction);

// ---- Softmax of one row.

template <class T>
struct SoftmaxKernels {
  void (*forward)(T* y, const T* x, int64_t length, bool logarithm);
  void (*backward)(T* out, const T* grad, const T* y, int64_t length, bool logarithm);
};
template <class T>
const SoftmaxKernels<T>& softmax_kernels();

// ---- Batch normalisation of (rows, channels).

template <class T>
struct ChannelTerms {
  const T* mean;
  const T* scale;
  const T* shift;
  const T* slope = nullptr;
};

template <class T>
struct NormKernels {
  // Of each row's distance from the pivots, which it chooses, and of its square.
  void (*distance_sums)(T* sums, T* squares, T* pivots, const T* x, int64_t rows, int64_t channels);
  // Of grad, and of grad * (x - mean).
  void (*gradient_sums)(T* sums, T* moments, const T* grad, const T* x, const T* mean, int64_t rows,
                        int64_t channels);
  // (x - mean) * scale + shift
  void (*affine)(T* y, const T* x, const ChannelTerms<T>& terms, int64_t rows, int64_t channels);
  // x * scale + shift, in place, for rows that are in the cache.
  void (*scale_and_shift)(T* x, const T* scale, const T* shift, int64_t rows, int64_t channels);
  // (grad + shift + (x - mean) * slope) * scale
  void (*input_gradient)(T* out, const T* grad, const T* x, const ChannelTerms<T>& terms,
                         int64_t rows, int64_t channels);
};
template <class T>
const NormKernels<T>& norm_kernels();

// ---- Pooling and depthwise convolution, over a channels-last image.

struct Tap {
  int64_t offset;  // in the image
  int64_t index;   // in the whole window
};

// `count` windows, each `step` further into the image, for as many neighbouring pixels of y.
struct WindowRun {
  int64_t count;
  int64_t step;
  std::span<const Tap> taps;  // of the first window, without those in the padding
  double padded_size;         // of a window, with them
};

// Weights are (tap, channel). The gradients add to `sums`.
template <class T>
struct WindowKernels {
  void (*max)(T* y, const T* image, const WindowRun& run, int64_t channels);
  void (*max_gradient)(T* sums, const T* grad, const T* image, const T* y, const WindowRun& run,
                       int64_t channels);
  void (*average)(T* y, const T* image, T divisor, const WindowRun& run, int64_t channels);
  void (*average_gradient)(T* sums, const T* grad, T divisor, const WindowRun& run,
                           int64_t channels);
  // `bias` may be null.
  void (*weighted_sum)(T* y, const T* image, const T* weights, const T* bias, const WindowRun& run,
                       int64_t channels);
  void (*weighted_spread)(T* sums, const T* grad, const T* weights, const WindowRun& run,
                          int64_t channels);
  void (*weight_gradient)(T* sums, const T* grad, const T* image, const WindowRun& run,
                          int64_t channels);
};
template <class T>
const WindowKernels<T>& window_kernels();

// ---- Matrix products.

inline constexpr int64_t kTileRows = 6;
inline constexpr int64_t kMostBlockDepth = 384;

// The steps of an epilogue that a tile can take before it stores its sums.
template <class T>
struct TileEpilogue {
  // In C's layout, or null.
  const T* residual = nullptr;
  bool rectifies = false;
};

// C = A B, plus C itself if `adds`, or else plus a row of `bias` unless that is null.
template <class T>
struct GemmBlock {
  int64_t rows;
  int64_t columns;
  int64_t depth;
  // A(i, k) is a[a_rows[i] + a_depth[k]].
  const T* a;
  const int64_t* a_rows;
  const int64_t* a_depth;
  // Packed.
  const T* b;
  // C(i, j) is c[c_rows[i] + j]. Rows that overlap are added to one after another.
  T* c;
  const int64_t* c_rows;
  const T* bias;
  bool adds;
  // Whether successive k lie in different cache lines.
  bool is_a_scattered;
  // To be prefetched meanwhile.
  std::span<const T> next_b = {};
  TileEpilogue<T> epilogue = {};
};

template <class T>
struct GemmKernels {
  Target target;
  int64_t panel_width;
  // Lays B(k, j) = b[depth_offsets[k] + column_offsets[j]] out as (panel, k, lane), padded with 0.
  using Pack = void (*)(T* packed, const void* b, const int64_t* depth_offsets, int64_t depth,
                        const int64_t* column_offsets, int64_t columns);
  // For b's dtype: T's own, or for float a 16-bit one.
  Pack (*pack_from)(DType stored);
  void (*multiply)(const GemmBlock<T>& block);
  // to[j * to_stride + i] = from[i * from_stride + j]
  void (*transpose)(T* to, int64_t to_stride, const T* from, int64_t from_stride, int64_t rows,
                    int64_t columns);
};
template <class T>
const GemmKernels<T>& gemm_kernels();

}  // namespace tn::cpu
