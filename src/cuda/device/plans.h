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
ShortDivisor short_divisor(int64_t value);

inline int lanes_of(DType dtype) { return kVectorBytes / size_of(dtype); }
inline bool is_16_bit_float(DType dtype) { return is_floating(dtype) && size_of(dtype) == 2; }

// Whether positions and the offsets of operands [first, first + used) fit a ShortWalk.
bool is_short(const Loop& loop, int first, int used);
// Whether the operand's rows are whole vectors, aligned if its first element is.
bool moves_in_vectors(const Loop& loop, int operand, int lanes);
// Whether the operand keeps its place along a row, or else moves in aligned vectors.
bool can_be_read_in_vectors(const Loop& loop, int operand, const Tensor& tensor);

// The loop is short, and its rows are a multiple of `lanes` long.
template <int kOperands>
void plan_walk(ShortWalk<kOperands>& walk, const Loop& loop, int lanes, int first, int used) {
  for (int axis = 0; axis < kShortAxes; ++axis) {
    const int step = axis == 0 ? lanes : 1;
    if (axis < kShortAxes - 1) {
      walk.sizes[axis] = short_divisor(axis < loop.rank() ? loop.size(axis) / step : 1);
    }
    for (int operand = 0; operand < used && axis < loop.rank(); ++operand) {
      walk.strides[axis][operand] = static_cast<int>(loop.stride(first + operand, axis) * step);
    }
  }
}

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

// The tensor, or else a copy, that is dense with its axes in that order and can be read in vectors.
Tensor dense_and_aligned(const Tensor& tensor, const Dims& order);

// The tensor with the axes of the mask held at 0.
Tensor held_at_start(Tensor tensor, uint32_t axes);

// `is_line_innermost` says that neighbours in a line are nearer in memory than neighbouring lines.
Teams plan_teams(int64_t lines, int64_t length, bool is_line_innermost, bool may_cut);
inline Grid grid_of(const Teams& teams) { return {teams.jobs}; }

// Plans a fold of x over `axes`, whose lines are in the order of `results`: a dense tensor with
// those axes of size 1. Gives the memory for the pieces' states, which must live until the
// launches. `form` is kElements, or what vector_form() gave.
Tensor plan_fold(Fold& fold, const Tensor& x, uint32_t axes, const Tensor& results,
                 FoldForm form = kElements);
// The way in which that fold can be read in vectors, or else kElements.
FoldForm vector_form(const Tensor& x, uint32_t axes, const Tensor& results);

template <class Params>
void launch_fold(Launcher& launcher, const Program& program, const char* lines_kernel,
                 const char* pieces_kernel, const Params& params) {
  launcher.launch(program, lines_kernel, grid_of(params.fold.vectors.teams), params);
  if (params.fold.states == nullptr) return;
  launcher.launch(program, pieces_kernel, grid_of(params.fold.merging), params);
}

Windows plan_windows(const Dims& x_shape, const Dims& y_shape, const Window& window);

}  // namespace tn::cuda
