#include "cuda/device/stacks.h"

#include <climits>

#include "array/compute.h"
#include "cuda/device/plans.h"

namespace tn::cuda {
namespace {

std::optional<Stack> stack_in_place(const Tensor& tensor, const Tensor& result) {
  const Tensor corners = corners_of(tensor);
  const Tensor result_corners = corners_of(result);
  const Loop batch{&result_corners, &corners};
  if (batch.rank() > 1 || batch.stride(1, 0) < 0) return std::nullopt;
  const int last = tensor.rank() - 1;
  for (const int operation : {cublas::kAsStored, cublas::kTransposed}) {
    const int inner = operation == cublas::kAsStored ? last : last - 1;
    const int outer = operation == cublas::kAsStored ? last - 1 : last;
    // The stride of an axis with one element is arbitrary, but cuBLAS still checks it.
    const int64_t leading = tensor.shape[outer] == 1 ? tensor.shape[inner] : tensor.strides[outer];
    if ((tensor.shape[inner] == 1 || tensor.strides[inner] == 1) &&
        leading >= tensor.shape[inner] && leading <= INT_MAX) {
      return Stack{tensor, operation, static_cast<int>(leading), batch.stride(1, 0)};
    }
  }
  return std::nullopt;
}

}  // namespace

Tensor corners_of(const Tensor& matrices) {
  return held_at_start(matrices, 3U << (matrices.rank() - 2));
}

Stack stack_of(const Tensor& tensor, const Tensor& result) {
  if (std::optional<Stack> stack = stack_in_place(tensor, result)) return *std::move(stack);
  return *stack_in_place(row_major(tensor), result);
}

}  // namespace tn::cuda
