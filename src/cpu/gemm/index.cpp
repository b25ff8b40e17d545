#include "cpu/gemm/gemm.h"

namespace tn::cpu {

Index::Index(const Tensor& tensor, int first, int end) {
  for (int axis = first; axis < end; ++axis) then(tensor.shape[axis], tensor.strides[axis]);
}

Index& Index::then(int64_t size, int64_t stride) {
  if (size == 1) return *this;
  if (!sizes_.empty() && strides_.back() == size * stride) {
    sizes_.back() *= size;
    strides_.back() = stride;
  } else {
    sizes_.push_back(size);
    strides_.push_back(stride);
  }
  return *this;
}

Index& Index::then(const Index& faster) {
  for (int axis = 0; axis < faster.sizes_.size(); ++axis)
    then(faster.sizes_[axis], faster.strides_[axis]);
  return *this;
}

int64_t Index::offset(int64_t position) const {
  int64_t offset = 0;
  for (int axis = sizes_.size() - 1; axis >= 0; --axis) {
    offset += position % sizes_[axis] * strides_[axis];
    position /= sizes_[axis];
  }
  return offset;
}

void Index::list_offsets(int64_t first, int64_t count, int64_t* offsets) const {
  const int64_t run = sizes_.empty() ? 1 : sizes_.back();
  const int64_t step = stride();
  for (int64_t done = 0, length = run - first % run; done < count; done += length, length = run) {
    length = std::min(length, count - done);
    const int64_t start = offset(first + done);
    for (int64_t i = 0; i < length; ++i) offsets[done + i] = start + i * step;
  }
}

void Index::append_to(DerivedKey& key) const {
  key.push_back(sizes_.size());
  key.insert(key.end(), sizes_.begin(), sizes_.end());
  key.insert(key.end(), strides_.begin(), strides_.end());
}

}  // namespace tn::cpu
