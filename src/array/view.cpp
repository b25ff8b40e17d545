#include "array/view.h"

namespace tn::view {

Tensor permute(const Tensor& tensor, const Dims& order) {
  Tensor result = tensor;
  for (int axis = 0; axis < order.size(); ++axis) {
    result.shape[axis] = tensor.shape[order[axis]];
    result.strides[axis] = tensor.strides[order[axis]];
  }
  return result;
}

Tensor swap_axes(Tensor tensor, int a, int b) {
  std::swap(tensor.shape[a], tensor.shape[b]);
  std::swap(tensor.strides[a], tensor.strides[b]);
  return tensor;
}

Tensor broadcast(const Tensor& tensor, const Dims& shape) {
  check_shape(shape);
  Tensor result = tensor;
  result.shape = shape;
  result.strides = Dims(shape.size(), 0);
  const int added = shape.size() - tensor.rank();
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    if (tensor.shape[axis] != 1) result.strides[added + axis] = tensor.strides[axis];
  }
  return result;
}

Tensor without_repeats(Tensor tensor) {
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    if (tensor.strides[axis] == 0) tensor.shape[axis] = std::min<int64_t>(tensor.shape[axis], 1);
  }
  return tensor;
}

Tensor narrow(Tensor tensor, int axis, int64_t start, int64_t count, int64_t step) {
  tensor.shape[axis] = count;
  // An empty view keeps its offset, which might otherwise leave the storage.
  if (tensor.size() > 0) tensor.offset += start * tensor.strides[axis];
  if (count > 1) tensor.strides[axis] *= step;
  return tensor;
}

Tensor insert_axis(Tensor tensor, int axis) {
  tensor.shape.insert(axis, 1);
  tensor.strides.insert(axis, 0);
  return tensor;
}

Tensor remove_axis(Tensor tensor, int axis) {
  tensor.shape.erase(axis);
  tensor.strides.erase(axis);
  return tensor;
}

std::optional<Tensor> reshape(const Tensor& tensor, const Dims& shape) {
  Tensor result = tensor;
  result.shape = shape;
  result.strides = Dims(shape.size(), 1);
  if (tensor.size() == 0) return result;

  // From the innermost axis out, each new axis is cut from a run of evenly spaced elements, which
  // grows by whole old axes for as long as they continue it.
  int old_axis = tensor.rank() - 1;
  int64_t run_size = 1;
  int64_t run_stride = 1;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    for (; run_size % shape[axis] != 0; --old_axis) {
      if (tensor.shape[old_axis] == 1) continue;
      if (run_size == 1) {
        run_stride = tensor.strides[old_axis];
      } else if (tensor.strides[old_axis] != run_stride * run_size) {
        return std::nullopt;
      }
      run_size *= tensor.shape[old_axis];
    }
    result.strides[axis] = run_stride;
    run_size /= shape[axis];
    run_stride *= shape[axis];
  }
  return result;
}

Tensor as_real(Tensor tensor) {
  tensor.dtype = DType::kFloat32;
  tensor.offset *= 2;
  for (int64_t& stride : tensor.strides) stride *= 2;
  tensor.shape.push_back(2);
  tensor.strides.push_back(1);
  return tensor;
}

std::optional<Tensor> as_complex(Tensor pairs) {
  if (pairs.size() == 0) pairs.offset = 0;
  bool fits = pairs.strides.back() == 1 && pairs.offset % 2 == 0;
  const int last = pairs.rank() - 1;
  Tensor tensor = remove_axis(std::move(pairs), last);
  tensor.dtype = DType::kComplex64;
  tensor.offset /= 2;
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    fits = fits && (tensor.shape[axis] == 1 || tensor.strides[axis] % 2 == 0);
    tensor.strides[axis] /= 2;
  }
  if (fits || tensor.size() == 0) return tensor;
  return std::nullopt;
}

}  // namespace tn::view
