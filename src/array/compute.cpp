#include "array/compute.h"

#include "array/families/copy.h"
#include "array/families/map.h"
#include "array/families/reduce.h"
#include "array/families/scan.h"
#include "array/families/sort.h"
#include "array/sightlines.h"
#include "array/view.h"
#include "math/pointwise.h"

namespace tn {
namespace {

constexpr Formula kAddition{math::kNumberOf<math::Add>, math::kValuePart};

Tensor copy_into(Tensor to, const Tensor& from) {
  to.backend().copy(to, from);
  return to;
}

// Kernels compare 64-bit integers as signed. Flipping the top bit, by adding 2^63, makes uint64
// values compare correctly that way. Flipping it again restores them.
Tensor flip_top_bit(const Tensor& tensor, DType dtype) {
  Tensor flipped = empty_like(tensor, dtype);
  flipped.backend().run(
      family::Map{kAddition, DType::kInt64, flipped, {{&tensor}, {nullptr, INT64_MIN}}});
  return flipped;
}

bool compares_uint64(Reduction reduction, const Tensor& tensor) {
  return tensor.dtype == DType::kUint64 &&
         (reduction == Reduction::kMax || reduction == Reduction::kMin);
}

}  // namespace

Tensor full(const Dims& shape, Scalar value, DType dtype, Backend& backend) {
  Tensor tensor = empty(shape, dtype, backend);
  backend.fill(tensor, value);
  return tensor;
}

Tensor constant(const Dims& shape, Scalar value, DType dtype, Backend& backend) {
  return view::broadcast(full({}, value, dtype, backend), shape);
}

Tensor clone(const Tensor& tensor) { return copy_into(empty_like(tensor), tensor); }

void check_could_fit(const Dims& shape, const Tensor& model) {
  check_shape(shape);
  model.backend().allocator().check_possible(element_count(shape) * size_of(model.dtype));
}

void prepare_write(Tensor& tensor) {
  if (!tensor.is_exclusive()) {
    Tensor copy = clone(tensor);
    Sightlines::carry_over(tensor, copy, true);
    tensor = std::move(copy);
    tensor.backend().allocator().count(Stat::kCopiesOnWrite);
  }
  tensor.storage.note_write();
}

Tensor cast(const Tensor& tensor, DType dtype) {
  if (tensor.dtype == dtype) return tensor;
  require(!is_complex(tensor.dtype), "converting ", tensor.dtype, " to ", dtype,
          " would drop the imaginary part; use real, imag or abs");
  return copy_into(empty_like(tensor, dtype), tensor);
}

Tensor to_complex(const Tensor& pairs) {
  if (pairs.dtype == DType::kFloat32) {
    if (auto same_storage = view::as_complex(pairs)) return *std::move(same_storage);
  }
  return to_complex(copy_into(empty(pairs.shape, DType::kFloat32, pairs.backend()), pairs));
}

Tensor transfer(const Tensor& tensor, Backend& backend) {
  if (&tensor.backend() == &backend) return tensor;
  const Tensor from = tensor.is_dense() ? tensor : clone(tensor);
  Tensor to = empty(from.shape, from.dtype, backend, stride_order(from));
  if (from.device().is_cpu()) {
    backend.run(family::Upload{to, from.data()});
  } else if (backend.device().is_cpu()) {
    from.backend().download(to.data(), from);
  } else {
    backend.run(family::Receive{to, from});
  }
  return to;
}

Tensor reshaped(const Tensor& tensor, const Dims& shape) {
  if (auto same_storage = view::reshape(tensor, shape)) return *std::move(same_storage);
  return reshaped(row_major(tensor), shape);
}

Tensor in_order(const Tensor& tensor, const Dims& order) {
  if (has_order(tensor, order)) return tensor;
  tensor.backend().allocator().count(Stat::kLayoutCopies);
  return copy_into(empty(tensor.shape, tensor.dtype, tensor.backend(), order), tensor);
}

Tensor with_innermost(const Tensor& tensor, int axis) {
  Dims order = stride_order(tensor);
  order.erase(static_cast<int>(std::ranges::find(order, axis) - order.begin()));
  order.push_back(axis);
  return in_order(tensor, order);
}

Tensor reduce(Reduction reduction, const Tensor& tensor, uint32_t axes) {
  if (is_complex(tensor.dtype) && reduction == Reduction::kSum) {
    return to_complex(reduce(reduction, view::as_real(tensor), axes & ~(1U << tensor.rank())));
  }
  if (compares_uint64(reduction, tensor)) {
    return flip_top_bit(reduce(reduction, flip_top_bit(tensor, DType::kInt64), axes), tensor.dtype);
  }
  if (tensor.size() > 0) return tensor.backend().run(family::Reduce{reduction, tensor, axes});
  Dims shape = tensor.shape;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (has_axis(axes, axis)) shape[axis] = 1;
  }
  const int identity = reduction == Reduction::kProduct ? 1 : 0;
  return full(shape, identity, compute_type(tensor.dtype), tensor.backend());
}

Tensor arg_reduce(Reduction reduction, const Tensor& tensor, int axis) {
  if (compares_uint64(reduction, tensor)) {
    return arg_reduce(reduction, flip_top_bit(tensor, DType::kInt64), axis);
  }
  return tensor.backend().run(family::ArgReduce{reduction, tensor, axis});
}

Sorted sort(const Tensor& tensor, int axis, bool descending) {
  Backend& backend = tensor.backend();
  if (tensor.size() == 0) return {tensor, empty(tensor.shape, DType::kInt64, backend)};
  if (tensor.dtype == DType::kUint64) {
    const Sorted sorted = sort(flip_top_bit(tensor, DType::kInt64), axis, descending);
    return {flip_top_bit(sorted.keys, tensor.dtype), sorted.order};
  }
  return backend.run(family::Sort{tensor, axis, descending});
}

Tensor scan(Reduction reduction, const Tensor& tensor, int axis) {
  if (compares_uint64(reduction, tensor)) {
    return flip_top_bit(scan(reduction, flip_top_bit(tensor, DType::kInt64), axis), tensor.dtype);
  }
  const DType dtype = compute_type(tensor.dtype);
  if (tensor.size() == 0) return cast(tensor, dtype);
  return tensor.backend().run(family::Scan{reduction, tensor, axis, dtype});
}

Tensor sum_to(const Tensor& tensor, const Dims& shape) {
  if (tensor.shape == shape) return tensor;
  const int added = tensor.rank() - shape.size();
  uint32_t axes = 0;
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    if (axis < added || shape[axis - added] != tensor.shape[axis]) axes |= 1U << axis;
  }
  return reshaped(reduce(Reduction::kSum, tensor, axes), shape);
}

Tensor add_reusing(Tensor a, Tensor b) {
  if (is_complex(a.dtype)) {
    return to_complex(add_reusing(view::as_real(std::move(a)), view::as_real(std::move(b))));
  }
  if (!a.is_exclusive()) std::swap(a, b);
  const bool reuses = a.is_exclusive();
  if (reuses) a.storage.note_write();
  Tensor sum = reuses ? a : empty_like(a.overlaps() ? b : a);
  sum.backend().run(family::Map{kAddition, compute_type(sum.dtype), sum, {{&a}, {&b}}});
  return sum;
}

Tensor from_host(const void* host, const Dims& shape, DType dtype, Backend& backend) {
  // Any byte but 0 means true, and the cast makes it 1.
  const Tensor tensor = empty(shape, dtype == DType::kBool ? DType::kUint8 : dtype, backend);
  backend.run(family::Upload{tensor, host});
  return cast(tensor, dtype);
}

void to_host(void* host, const Tensor& tensor) {
  Backend& backend = tensor.backend();
  backend.download(host, tensor.is_row_major()
                             ? tensor
                             : copy_into(empty(tensor.shape, tensor.dtype, backend), tensor));
}

}  // namespace tn
