// Applies an epilogue to parts of a result while they are in the cache. The bias is left to the
// inner kernel, which adds it as it stores its first sums.
#pragma once

#include "array/families/epilogue.h"
#include "cpu/simd/kernels.h"

namespace tn::cpu {

template <class T>
class RowFinisher {
 public:
  // `y` is dense, with its columns or channels innermost.
  RowFinisher(const Tensor& y, const Epilogue& epilogue);

  bool has_work() const { return affine_ != nullptr || add_ != nullptr || activate_ != nullptr; }

  // Gives up the steps that a product's tiles can take, for the whole of y.
  TileEpilogue<T> hand_over_to_tiles();

  // `rows` rows of `width` elements each, which follow each other in y, from that channel on.
  void finish(T* first, int64_t rows, int64_t channel, int64_t width) const;

 private:
  void finish_elements(T* first, int64_t count) const;
  void finish_vectors(T* first, const T* residual, int64_t count) const;

  const T* y_;
  Tensor scale_;
  Tensor shift_;
  Tensor residual_;  // in y's layout, so that one offset serves both
  decltype(NormKernels<T>::scale_and_shift) affine_ = nullptr;
  MapKernel<T> add_ = nullptr;
  MapKernel<T> activate_ = nullptr;
  bool rectifies_;
};

}  // namespace tn::cpu
