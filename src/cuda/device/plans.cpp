#include "cuda/device/plans.h"

#include <bit>
#include <climits>
#include <cstdlib>

#include "array/compute.h"
#include "math/elements.h"

namespace tn::cuda {
namespace {

// A long line is cut until there are about this many blocks, which fills any card. It is not the
// card's own figure, so that the order of a sum follows from the shape alone.
constexpr int64_t kEnoughBlocks = 1024;
// Cutting costs a second launch. This many blocks, two for each multiprocessor of an H100, already
// have 4 MiB of vector loads under way, so they are left whole.
constexpr int64_t kLeastUncutBlocks = 256;
// The fewest elements of a line, and of a piece, that a thread needs to make merging worthwhile.
constexpr int64_t kLeastShare = 4;
constexpr int64_t kLeastShareOfPiece = 16;

int threads_for(int64_t items) {
  return static_cast<int>(
      std::bit_ceil(static_cast<uint64_t>(std::clamp<int64_t>(items, 1, kBlockThreads))));
}

bool has_strides_of_vectors(const Loop& loop, int operand, int lanes, int first_axis) {
  for (int axis = first_axis; axis < loop.rank(); ++axis) {
    if (loop.size(axis) > 1 && loop.stride(operand, axis) % lanes != 0) return false;
  }
  return true;
}

// From line to line, where x is operand 1, and within a line.
struct FoldLoops {
  FoldLoops(const Tensor& x, uint32_t axes, const Tensor& results)
      : starts(held_at_start(x, axes)),
        line(held_at_start(x, ~axes)),
        across{&results, &starts},
        along{&line} {}

  Tensor starts;
  Tensor line;
  Loop across;
  Loop along;
};

}  // namespace

// Granlund and Montgomery's method (1994), for dividends below 2^31.
Divisor divisor(int64_t value) {
  const auto wide = static_cast<uint64_t>(std::max<int64_t>(value, 1));
  if (wide >> 31 != 0) return {value, 0, 31};
  const auto shift = static_cast<unsigned>(std::bit_width(wide - 1));
  const uint64_t multiplier = (((uint64_t{1} << shift) - wide) << 32) / wide + 1;
  return {static_cast<Int>(wide), static_cast<unsigned>(multiplier), shift};
}

ShortDivisor short_divisor(int64_t value) {
  const Divisor wide = divisor(value);
  return {static_cast<unsigned>(wide.value), wide.multiplier, wide.shift};
}

bool is_short(const Loop& loop, int first, int used) {
  if (loop.rank() > kShortAxes || loop.count() > INT_MAX) return false;
  for (int operand = first; operand < first + used; ++operand) {
    int64_t span = 0;
    for (int axis = 0; axis < loop.rank(); ++axis) {
      span += (loop.size(axis) - 1) * std::abs(loop.stride(operand, axis));
    }
    if (span > INT_MAX) return false;
  }
  return true;
}

bool moves_in_vectors(const Loop& loop, int operand, int lanes) {
  return loop.stride(operand, 0) == 1 && loop.size(0) % lanes == 0 &&
         has_strides_of_vectors(loop, operand, lanes, 1);
}

bool can_be_read_in_vectors(const Loop& loop, int operand, const Tensor& tensor) {
  return loop.stride(operand, 0) == 0 ||
         (is_vector_aligned(tensor) && moves_in_vectors(loop, operand, lanes_of(tensor.dtype)));
}

Source source_of(const Tensor& tensor) { return {tensor.data(), static_cast<Int>(tensor.dtype)}; }

Source source_of(Scalar constant, DType compute) {
  const auto as = [&]<class T>(T& slot) {
    slot = constant.is_floating() ? math::converted<T>(constant.real())
                                  : math::converted<T>(constant.integer());
  };
  Source source{};
  if (compute == DType::kFloat32) as(source.constant.single);
  if (compute == DType::kFloat64) as(source.constant.real);
  if (compute == DType::kInt64) as(source.constant.integer);
  if (compute == DType::kUint64) as(source.constant.integer);
  return source;
}

Tensor dense_and_aligned(const Tensor& tensor, const Dims& order) {
  Tensor dense = in_order(tensor, order);
  return is_vector_aligned(dense) ? dense : clone(dense);
}

Tensor held_at_start(Tensor tensor, uint32_t axes) {
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    if (has_axis(axes, axis)) tensor.shape[axis] = 1;
  }
  return tensor;
}

Teams plan_teams(int64_t lines, int64_t length, bool is_line_innermost, bool may_cut) {
  int lanes = threads_for(length / kLeastShare);
  if (is_line_innermost) {
    lanes = std::max(lanes, threads_for(std::min<int64_t>(length, kWarpThreads)));
  } else {
    lanes = std::min(lanes, kBlockThreads / threads_for(std::min<int64_t>(lines, kWarpThreads)));
  }
  const int per_block = kBlockThreads / lanes;
  const int64_t most_pieces = may_cut && divide_up(lines, per_block) < kLeastUncutBlocks
                                  ? std::min(kEnoughBlocks / divide_up(lines, per_block),
                                             length / (lanes * kLeastShareOfPiece))
                                  : 1;
  const int64_t piece = round_up(divide_up(length, std::max<int64_t>(most_pieces, 1)), lanes);
  const int64_t pieces = divide_up(length, piece);
  return {.lines = lines,
          .length = length,
          .jobs = divide_up(lines, per_block) * pieces,
          .pieces = divisor(pieces),
          .piece_length = piece,
          .lanes = lanes,
          .step = is_line_innermost ? 1 : per_block};
}

FoldForm vector_form(const Tensor& x, uint32_t axes, const Tensor& results) {
  const FoldLoops loops(x, axes, results);
  if (!is_vector_aligned(x) || !is_short(loops.across, 1, 1) || !is_short(loops.along, 0, 1)) {
    return kElements;
  }
  const int lanes = lanes_of(x.dtype);
  if (moves_in_vectors(loops.along, 0, lanes) &&
      has_strides_of_vectors(loops.across, 1, lanes, 0)) {
    return kVectorsAlong;
  }
  if (moves_in_vectors(loops.across, 1, lanes) &&
      has_strides_of_vectors(loops.along, 0, lanes, 0)) {
    return kVectorsAcross;
  }
  return kElements;
}

Tensor plan_fold(Fold& fold, const Tensor& x, uint32_t axes, const Tensor& results, FoldForm form) {
  const FoldLoops loops(x, axes, results);
  plan_walk(fold.across, loops.across, 1);
  plan_walk(fold.along, loops.along);
  bool is_line_innermost =
      fold.across.count == 1 || (fold.along.count > 1 && std::abs(fold.along.strides[0][0]) <
                                                             std::abs(fold.across.strides[0][0]));
  const int lanes_across = form == kVectorsAcross ? lanes_of(x.dtype) : 1;
  const int lanes_along = form == kVectorsAlong ? lanes_of(x.dtype) : 1;
  if (form != kElements) {
    plan_walk(fold.vectors.across, loops.across, lanes_across, 1, 1);
    plan_walk(fold.vectors.along, loops.along, lanes_along, 0, 1);
    is_line_innermost = form == kVectorsAlong;
  }
  fold.teams = fold.vectors.teams = plan_teams(
      fold.across.count / lanes_across, fold.along.count / lanes_along, is_line_innermost, true);
  fold.teams.lines = fold.across.count;
  fold.teams.length = fold.along.count;
  if (fold.teams.pieces.value == 1 && form != kVectorsAcross) return {};
  fold.merging = plan_teams(fold.teams.lines, fold.teams.pieces.value, true, false);
  Tensor states = empty({fold.teams.lines, fold.teams.pieces.value, kMostStateBytes}, DType::kUint8,
                        x.backend());
  fold.states = states.data();
  return states;
}

Windows plan_windows(const Dims& x_shape, const Dims& y_shape, const Window& window) {
  const WindowAxis absent{divisor(1), divisor(1), divisor(1), 1, 0, 1};
  Windows windows{{absent, absent, absent},
                  element_count(Ints(x_shape).subspan(2)),
                  element_count(Ints(y_shape).subspan(2)),
                  element_count(window.size)};
  const int axes = window.size.size();
  for (int axis = 0; axis < axes; ++axis) {
    windows.axes[3 - axes + axis] = {divisor(x_shape[2 + axis]),   divisor(y_shape[2 + axis]),
                                     divisor(window.stride[axis]), window.size[axis],
                                     window.padding[axis],         window.dilation[axis]};
  }
  return windows;
}

}  // namespace tn::cuda
