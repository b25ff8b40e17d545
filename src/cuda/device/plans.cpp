#include "cuda/device/plans.h"

#include <bit>
#include <cstdlib>

#include "math/elements.h"

namespace tn::cuda {
namespace {

// A long line is cut until there are about this many blocks, which fills any card. It is not the
// card's own figure, so that the order of a sum follows from the shape alone.
constexpr int64_t kEnoughBlocks = 1024;
// The fewest elements of a line, and of a piece, that a thread needs to make merging worthwhile.
constexpr int64_t kLeastShare = 4;
constexpr int64_t kLeastShareOfPiece = 16;

int threads_for(int64_t items) {
  return static_cast<int>(
      std::bit_ceil(static_cast<uint64_t>(std::clamp<int64_t>(items, 1, kBlockThreads))));
}

}  // namespace

// Granlund and Montgomery's method (1994), for dividends below 2^31.
Divisor divisor(int64_t value) {
  const auto wide = static_cast<uint64_t>(std::max<int64_t>(value, 1));
  if (wide >> 31 != 0) return {value, 0, 31};
  const auto shift = static_cast<unsigned>(std::bit_width(wide - 1));
  const uint64_t multiplier = (((uint64_t{1} << shift) - wide) << 32) / wide + 1;
  return {static_cast<Int>(wide), static_cast<unsigned>(multiplier), shift};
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
  const int64_t most_pieces = may_cut ? std::min(kEnoughBlocks / divide_up(lines, per_block),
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

Tensor plan_fold(Fold& fold, const Tensor& x, uint32_t axes, const Tensor& results) {
  const Tensor starts = held_at_start(x, axes);
  const Tensor line = held_at_start(x, ~axes);
  plan_walk(fold.across, Loop{&results, &starts}, 1);
  plan_walk(fold.along, Loop{&line});
  const bool is_line_innermost =
      fold.across.count == 1 || (fold.along.count > 1 && std::abs(fold.along.strides[0][0]) <
                                                             std::abs(fold.across.strides[0][0]));
  fold.teams = plan_teams(fold.across.count, fold.along.count, is_line_innermost, true);
  if (fold.teams.pieces.value == 1) return {};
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
