// Copies, conversions and sums that every layer above needs. Each returns its input, uncopied,
// when there is nothing to do.
#pragma once

#include "array/backend.h"
#include "array/families/reduce.h"
#include "array/families/sort.h"

namespace tn {

Tensor full(const Dims& shape, Scalar value, DType dtype, Backend& backend);
// The same as a broadcast of one element, for values that are only read.
Tensor constant(const Dims& shape, Scalar value, DType dtype, Backend& backend);

// Throws at once if a result of that shape could never be allocated. It is for an op that grows its
// input an axis at a time, and so would work for long before it found out.
void check_could_fit(const Dims& shape, const Tensor& model);

// A dense copy in new storage, with the same stride order.
Tensor clone(const Tensor& tensor);
// Makes `tensor` safe to write through, copying it first if it is shared or overlaps.
void prepare_write(Tensor& tensor);

// Refuses to drop an imaginary part.
Tensor cast(const Tensor& tensor, DType dtype);
// The complex64 numbers whose parts lie along the last axis, of size 2.
Tensor to_complex(const Tensor& pairs);
Tensor transfer(const Tensor& tensor, Backend& backend);
Tensor reshaped(const Tensor& tensor, const Dims& shape);

// Dense, with the axes in that order. A copy counts as Stat::kLayoutCopies.
Tensor in_order(const Tensor& tensor, const Dims& order);
inline Tensor row_major(const Tensor& tensor) {
  return in_order(tensor, row_major_order(tensor.rank()));
}
inline Tensor channels_last(const Tensor& tensor) {
  return in_order(tensor, channels_last_order(tensor.rank()));
}
// Dense, with `axis` innermost and the others in the order that they have.
Tensor with_innermost(const Tensor& tensor, int axis);

// family::Reduce for any tensor. Only a sum or a product may run over an empty axis, and only a
// sum may be complex. The extremes of uint64 are uint64.
Tensor reduce(Reduction reduction, const Tensor& tensor, uint32_t axes);
// family::ArgReduce for any real tensor that is not empty.
Tensor arg_reduce(Reduction reduction, const Tensor& tensor, int axis);
// family::Sort for any real tensor. The keys keep its dtype.
Sorted sort(const Tensor& tensor, int axis, bool descending);
// family::Scan for any real tensor. The result's dtype is as for reduce().
Tensor scan(Reduction reduction, const Tensor& tensor, int axis);
// Undoes a broadcast from `shape` by summing. A sum is left in the compute type.
Tensor sum_to(const Tensor& tensor, const Dims& shape);
// The sum of two tensors of one shape and dtype, in the storage of either if it has no other owner.
Tensor add_reusing(Tensor a, Tensor b);

// To and from row-major host memory.
Tensor from_host(const void* host, const Dims& shape, DType dtype, Backend& backend);
void to_host(void* host, const Tensor& tensor);

}  // namespace tn
