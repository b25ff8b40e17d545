// The one matrix product behind matmul and all three passes of convolution.
//
// An index of a matrix here may run over several axes of a tensor at once. A convolution's rows are
// then (image, y, x) and its depth (dy, dx, channel), read straight from the input: nothing is
// unfolded into a matrix first.
#pragma once

#include "array/derived.h"
#include "array/families/epilogue.h"

namespace tn::cpu {

// An index that counts through nested axes, the last fastest.
class Index {
 public:
  Index() = default;
  Index(int64_t size, int64_t stride) { then(size, stride); }
  // Axes [first, end) of a tensor.
  Index(const Tensor& tensor, int first, int end);

  // Adds a faster axis.
  Index& then(int64_t size, int64_t stride);
  Index& then(const Index& faster);

  int64_t size() const { return element_count(sizes_); }
  // Of the fastest axis.
  int64_t stride() const { return strides_.empty() ? 1 : strides_.back(); }
  int64_t offset(int64_t position) const;
  void list_offsets(int64_t first, int64_t count, int64_t* offsets) const;
  void append_to(DerivedKey& key) const;

 private:
  Dims sizes_;
  Dims strides_;
};

// A stack of matrices: the element (b, i, j) is at the sum of the three offsets from the tensor's
// first element.
struct Matrices {
  const Tensor& tensor;
  Index batch;
  Index rows;
  Index columns;
};

struct GemmOptions {
  // How much further along the epilogue's vectors each matrix of the batch starts.
  int64_t channel_stride = 0;
  // Whether b could be a weight, which is worth keeping packed if it comes again unchanged.
  bool b_may_return = false;
};

// c = epilogue(a b), for one compute type, though beside float32 b may be a 16-bit float. c's
// tensor is dense, and its columns are contiguous.
void gemm(const Matrices& c, const Matrices& a, const Matrices& b, const Epilogue& epilogue = {},
          const GemmOptions& options = {});

// c += a b, where c's rows and matrices may overlap each other, as long as each group of
// `rows_per_group` rows keeps to memory of its own throughout the batch. b could be a weight.
void gemm_overlapping(const Matrices& c, const Matrices& a, const Matrices& b,
                      int64_t rows_per_group);

}  // namespace tn::cpu
