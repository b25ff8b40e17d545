// Describes tensors and loops to the kernels.
#pragma once

#include "array/families/window.h"
#include "array/loop.h"
#include "array/tensor.h"
#include "base/scalar.h"
#include "cuda/device/launcher.h"

namespace tn::cuda {

static_assert(kMostAxes == kMaxRank);

// Below this size, work that basic.cuh can do is not worth compiling another program for.
inline constexpr int64_t kLeastForOwnProgram = 1 << 16;

Divisor divisor(int64_t value);

// The loop's operands from `first` on, of which there are `used`.
template <int kOperands>
void plan_walk(Walk<kOperands>& walk, const Loop& loop, int first = 0, int used = kOperands) {
  walk.count = loop.count();
  walk.rank = loop.rank();
  for (int axis = 0; axis < loop.rank(); ++axis) {
    walk.sizes[axis] = divisor(loop.size(axis));
    for (int operand = 0; operand < used; ++operand) {
      walk.strides[axis][operand] = loop.stride(first + operand, axis);
    }
  }
}

Source source_of(const Tensor& tensor);
Source source_of(Scalar constant, DType compute);
inline Destination destination_of(const Tensor& tensor) {
  return {tensor.data(), static_cast<Int>(tensor.dtype)};
}

inline bool is_vector_aligned(const Tensor& tensor) {
  return address_of(tensor.data()) % kVectorBytes == 0;
}

// The tensor with the axes of the mask held at 0.
Tensor held_at_start(Tensor tensor, uint32_t axes);

// `is_line_innermost` says that neighbours in a line are nearer in memory than neighbouring lines.
Teams plan_teams(int64_t lines, int64_t length, bool is_line_innermost, bool may_cut);
inline Grid grid_of(const Teams& teams) { return {teams.jobs}; }

// Plans a fold of x over `axes`, whose lines are in the order of `results`: a dense tensor with
// those axes of size 1. Gives the memory for the pieces' states, which must live until the
// launches.
Tensor plan_fold(Fold& fold, const Tensor& x, uint32_t axes, const Tensor& results);

template <class Params>
void launch_fold(Launcher& launcher, const Program& program, const char* lines_kernel,
                 const char* pieces_kernel, const Params& params) {
  launcher.launch(program, lines_kernel, grid_of(params.fold.teams), params);
  if (params.fold.teams.pieces.value == 1) return;
  launcher.launch(program, pieces_kernel, grid_of(params.fold.merging), params);
}

Windows plan_windows(const Dims& x_shape, const Dims& y_shape, const Window& window);

}  // namespace tn::cuda
