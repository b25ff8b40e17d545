// A strided window on storage. Tensors are values: storage that two of them share is never written.
#pragma once

#include "array/storage.h"
#include "base/device.h"
#include "base/dims.h"
#include "base/dtype.h"

namespace tn {

struct Tensor {
  Storage storage;
  DType dtype = DType::kFloat32;
  int64_t offset = 0;  // in elements, as are the strides
  Dims shape;
  Dims strides;  // may be zero or negative

  // Provided so that `Tensor{}` does not zero the unused slots of the shape and strides.
  Tensor() {}  // NOLINT(modernize-use-equals-default)

  // False for an optional argument that was left out.
  bool defined() const { return storage.defined(); }
  int rank() const { return shape.size(); }
  int64_t size() const { return element_count(shape); }
  int64_t bytes() const { return size() * size_of(dtype); }
  Backend& backend() const { return storage.backend(); }
  Device device() const;

  // The first element, in the device's address space.
  template <class T = std::byte>
  T* data() const {
    return reinterpret_cast<T*>(storage.data() + offset * size_of(dtype));
  }

  bool is_row_major() const;
  // Whether the elements fill one block of memory, in some order of the axes.
  bool is_dense() const;
  // Whether several elements share an address, as after a broadcast.
  bool overlaps() const;
  // Whether it is safe to write: no other tensor shares the storage, and no elements overlap.
  bool is_exclusive() const { return storage.owners() == 1 && !overlaps(); }
};

// "float32 (2, 3)"
void append_text(std::string& out, const Tensor& tensor);

// The axes from the outermost in memory to the innermost.
Dims stride_order(const Tensor& tensor);
Dims row_major_order(int rank);
// For logical (N, C, spatial...): N, spatial..., C.
Dims channels_last_order(int rank);

// Whether the tensor is dense with its axes in that order.
bool has_order(const Tensor& tensor, const Dims& order);
// Whether equal indices have equal offsets in two tensors of one shape.
bool same_layout(const Tensor& a, const Tensor& b);

// Uninitialised tensors. The first is row-major.
Tensor empty(const Dims& shape, DType dtype, Backend& backend);
Tensor empty(const Dims& shape, DType dtype, Backend& backend, const Dims& order);
inline Tensor empty_channels_last(const Dims& shape, DType dtype, Backend& backend) {
  return empty(shape, dtype, backend, channels_last_order(shape.size()));
}
Tensor empty_like(const Tensor& model, DType dtype);
inline Tensor empty_like(const Tensor& model) { return empty_like(model, model.dtype); }

}  // namespace tn
