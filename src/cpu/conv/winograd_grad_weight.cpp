// The weight's gradient by Winograd's method: at each point, a sum over all tiles of the products
// of grad's channels with x's.
//
// With many tiles, each task sums a piece of them for all channels, and the pieces are added in
// order. With few, the tiles are transformed once and each task takes a block of the weight.
#include <atomic>

#include "array/compute.h"
#include "cpu/conv/winograd.h"
#include "cpu/conv/winograd_tiles.h"

namespace tn::cpu {
namespace {

// A block of tiles of both operands should fit the L2 cache, and be deep enough to pay for a trip
// through the sums.
constexpr int64_t kBlockBytes = 192 << 10;
constexpr int64_t kLeastBlockTiles = 64;
constexpr int64_t kMostPieces = 16;
// The sums of a block of the weight stay in the L2 cache.
constexpr int64_t kBlockFilters = 48;
constexpr int64_t kBlockChannels = 32;

class WeightGradient {
 public:
  WeightGradient(const Tensor& grad, const Tensor& x, const Dims& weight_shape)
      : tools_{weight_shape[2]},
        grad_(channels_last(grad)),
        x_(channels_last(x)),
        result_(empty(weight_shape, x.dtype, backend())),
        filters_(weight_shape[0]),
        channels_(weight_shape[1]),
        tiles_(tile_count(grad.shape, tools_.window)),
        zeros_(full({std::max(filters_, channels_)}, 0, x.dtype, backend())) {}

  Tensor run() {
    // A piece must be large enough that its products cost more than transforming its sums back.
    const int64_t pieces =
        std::min(kMostPieces, tiles_ / std::max(kLeastBlockTiles, std::min(filters_, channels_)));
    if (pieces >= 2) {
      sum_in_pieces(pieces);
    } else {
      share_tiles();
    }
    return is_finite_ ? result_ : Tensor();
  }

 private:
  // Both operands for some tiles.
  struct Operands {
    Points grad;
    Points x;
  };

  int64_t operands_size(int64_t tiles) const {
    return PointLayout::in_panels(tiles, filters_, tools_.panel).size() +
           PointLayout::in_panels(tiles, channels_, tools_.panel).size();
  }

  Operands operands_at(float* data, int64_t tiles) const {
    const PointLayout grad = PointLayout::in_panels(tiles, filters_, tools_.panel);
    return {grad.at(data),
            PointLayout::in_panels(tiles, channels_, tools_.panel).at(data + grad.size())};
  }

  void transform(const Operands& to, int64_t item, Range tiles) const {
    float* const zeros = zeros_.data<float>();
    tools_.transforms.from_outputs(from_item(to.grad, item),
                                   tools_.tiled(grad_, grad_.shape, false, zeros), tiles.begin,
                                   tiles.size());
    tools_.transforms.from_inputs(from_item(to.x, item), tools_.tiled(x_, grad_.shape, true, zeros),
                                  tiles.begin, tiles.size());
  }

  // Transforms the sums of a block of the weight back, into `weight`.
  void finish(float* weight, const Points& sums, Range filters, Range channels) {
    constexpr int64_t kWidestPanel = 32;
    const int64_t panel = tools_.panel;
    std::array<float, kMostWinogradTaps * kWidestPanel> taps;
    for (int64_t filter = 0; filter < filters.size(); ++filter) {
      for (int64_t first = 0; first < channels.size(); first += panel) {
        const int64_t lanes = std::min(panel, channels.size() - first);
        if (!tools_.transforms.to_filters(
                taps.data(), from_panel(from_item(sums, filter), first / panel), 1, lanes))
          is_finite_ = false;
        float* const out =
            weight + ((filters.begin + filter) * channels_ + channels.begin + first) * tools_.taps;
        tools_.gemm.transpose(out, tools_.taps, taps.data(), panel, tools_.taps, lanes);
      }
    }
  }

  void sum_in_pieces(int64_t pieces) {
    const int64_t fitting = kBlockBytes / (kWinogradPoints * (filters_ + channels_) *
                                           static_cast<int64_t>(sizeof(float)));
    const int64_t block =
        even_part(divide_up(tiles_, pieces), std::max(fitting, kLeastBlockTiles), 1);
    const PointLayout layout = PointLayout::in_rows(filters_, channels_, tools_.panel);
    const Scratch<float> partial({pieces, result_.size()});
    parallel_for_with<float>(
        pieces, layout.size() + operands_size(block), [&](int64_t piece, float* scratch) {
          const Points sums = layout.at(scratch);
          const int64_t begin = tiles_ * piece / pieces;
          const int64_t end = tiles_ * (piece + 1) / pieces;
          for (int64_t first = begin; first < end; first += block) {
            const Range tiles(first, block, end);
            const Operands operands = operands_at(scratch + layout.size(), tiles.size());
            transform(operands, 0, tiles);
            for (int64_t filter = 0; filter < filters_; filter += WinogradTools::kMostSide) {
              tools_.sum_over_items(from_item(sums, filter), operands.grad, operands.x,
                                    {filter, WinogradTools::kMostSide, filters_}, tiles.size(),
                                    channels_, first > begin);
            }
          }
          finish(partial.data() + piece * result_.size(), sums, {0, filters_, filters_},
                 {0, channels_, channels_});
        });
    const auto add_rows = fold_kernels<float>(Reduction::kSum).across;
    parallel_ranges(result_.size(), items_per_task(pieces), [&](int64_t begin, int64_t end) {
      add_rows(result_.data<float>() + begin, partial.data() + begin, result_.size(), pieces,
               end - begin, true);
    });
  }

  void share_tiles() {
    const int64_t block = even_part(tiles_, WinogradTools::kMostSide, 1);
    const int64_t blocks = divide_up(tiles_, block);
    const Scratch<float> shared({blocks, operands_size(block)});
    const auto tiles_of = [&](int64_t index) { return Range(index * block, block, tiles_); };
    const auto operands_of = [&](int64_t index) {
      return operands_at(shared.data() + index * operands_size(block), tiles_of(index).size());
    };
    for (int64_t index = 0; index < blocks; ++index) {
      const Range tiles = tiles_of(index);
      parallel_ranges(
          tiles.size(), items_per_task(kWinogradPoints * channels_),
          [&](int64_t begin, int64_t end) {
            transform(operands_of(index), begin, {tiles.begin + begin, end - begin, tiles.end});
          });
    }

    const int64_t height = even_part(filters_, kBlockFilters, kTileRows);
    const int64_t across = divide_up(channels_, kBlockChannels);
    const PointLayout layout = PointLayout::in_rows(height, kBlockChannels, tools_.panel);
    parallel_for_with<float>(
        divide_up(filters_, height) * across, layout.size(), [&](int64_t task, float* scratch) {
          const Range filters(task / across * height, height, filters_);
          const Range channels(task % across * kBlockChannels, kBlockChannels, channels_);
          for (int64_t index = 0; index < blocks; ++index) {
            const Operands operands = operands_of(index);
            tools_.sum_over_items(layout.at(scratch), operands.grad,
                                  from_panel(operands.x, channels.begin / tools_.panel), filters,
                                  tiles_of(index).size(), channels.size(), index > 0);
          }
          finish(result_.data<float>(), layout.at(scratch), filters, channels);
        });
  }

  WinogradTools tools_;
  Tensor grad_;
  Tensor x_;
  Tensor result_;
  int64_t filters_;
  int64_t channels_;
  int64_t tiles_;
  Tensor zeros_;
  std::atomic<bool> is_finite_{true};
};

}  // namespace

Tensor winograd_grad_weight(const Tensor& grad, const Tensor& x, const Dims& weight_shape) {
  return WeightGradient(grad, x, weight_shape).run();
}

}  // namespace tn::cpu
