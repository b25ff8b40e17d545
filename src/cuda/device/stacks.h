// Describes the operands of a product to cuBLAS and cuBLASLt.
#pragma once

#include "array/tensor.h"

namespace tn::cuda {

// A stack of matrices as cuBLAS sees it. It is column-major, so a row-major matrix "as stored" is
// already the transpose, and C' = B' A' is the product to ask for.
struct Stack {
  Tensor tensor;
  int operation;
  int leading;
  int64_t stride;
};

// Copies the tensor if its strides cannot be told. `result` is row-major.
Stack stack_of(const Tensor& tensor, const Tensor& result);

// The first element of each matrix.
Tensor corners_of(const Tensor& matrices);

}  // namespace tn::cuda
