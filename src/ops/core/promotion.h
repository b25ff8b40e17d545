// Which dtype several operands meet in, by PyTorch's rules.
#pragma once

#include "dispatch/op.h"

namespace tn {

// Arrays with axes decide. Rank-0 arrays, and after them scalars, count only if they are of a
// higher kind: so 2.5 makes an integer array float32, and leaves a float16 array as it is. Beside a
// uint64 array every integer array counts, since no integer type holds it and a signed one.
DType common_dtype(std::span<const Operand* const> operands);

// The plain promotion of the tensors that are defined.
DType promoted_dtype(std::initializer_list<const Tensor*> tensors);

// The same, for an op that takes only floating arrays.
DType floating_dtype(std::initializer_list<const Tensor*> tensors);

// The same for a norm of x and its parameters. Under mixed precision a 16-bit x keeps its dtype,
// and the float32 parameters are used as they are.
DType normalized_dtype(const Tensor& x, std::initializer_list<const Tensor*> parameters);

// The dtype of a sum or a product of many elements.
constexpr DType total_dtype(DType dtype) {
  return is_inexact(dtype) || dtype == DType::kUint64 ? dtype : DType::kInt64;
}

// Refuses a value that an integer dtype cannot hold, even truncated.
void check_fits(Scalar value, DType dtype);

}  // namespace tn
