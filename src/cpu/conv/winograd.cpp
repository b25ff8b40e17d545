// Winograd's forward pass, and x's gradient.
//
// Transformed, both the filters and the tiles grow severalfold. Whichever of the two is
// smaller is transformed once and shared. The other is transformed a block at a time, by the task
// that uses it, and never leaves that core's cache. A weight that comes again unchanged is kept
// transformed.
#include "cpu/conv/winograd.h"

#include <atomic>

#include "array/compute.h"
#include "array/derived.h"
#include "base/log.h"
#include "cpu/conv/winograd_tiles.h"
#include "cpu/gemm/row_finisher.h"

namespace tn::cpu {
namespace {

// The channels that one product sums over. Results depend on this, so it follows from the shape.
constexpr int64_t kMostChannelsAtOnce = 128;
// A block of tiles, before and after the products, should fit the L2 cache; but it needs enough
// tiles to pay for bringing the filters past it.
constexpr int64_t kBlockBytes = 256 << 10;
constexpr int64_t kLeastBlockTiles = 24;
constexpr int64_t kMostBlockTiles = 48;
// Up to this many tiles, their sums for one panel of filters stay in the L2 cache.
constexpr int64_t kFewTiles = 128;
// Beside more tiles, transforming the filters is too small a share of the time to keep them.
constexpr int64_t kMostTilesToKeep = 1024;

// How the result follows from the source.
enum class Pass {
  kForward,
  // x's gradient as a forward pass over grad, with the filters turned around.
  kTurned,
  // x's gradient as the transpose of the forward pass, whose tiles overlap and so are added up. It
  // has fewer tiles when y is much smaller than x.
  kTransposed,
};

class Correlation {
 public:
  Correlation(Pass pass, const Tensor& source, const Tensor& weight, const Epilogue& epilogue,
              const Dims& result_shape)
      : tools_{weight.shape[2]},
        pass_(pass),
        source_(channels_last(source)),
        weight_(row_major(weight)),
        bias_(epilogue.bias.defined() ? row_major(epilogue.bias) : Tensor()),
        result_(empty_channels_last(result_shape, source.dtype, backend())),
        finisher_(result_, epilogue),
        grid_(pass == Pass::kTransposed ? source.shape : result_shape),
        zeros_(full({source.shape[1]}, 0, source.dtype, backend())),
        inputs_(source.shape[1]),
        outputs_(result_shape[1]),
        tiles_(tile_count(grid_, tools_.window)),
        channels_at_once_(even_part(inputs_, kMostChannelsAtOnce, 1)) {}

  Tensor run() {
    if (pass_ == Pass::kForward && tiles_ <= kMostTilesToKeep) {
      filters_ = derived_from(weight_.storage, derived_key(&tools_.transforms, weight_),
                              filter_bytes(), [&](std::byte* to) { transform_all_filters(to); });
    }
    if (pass_ != Pass::kTransposed && tiles_ <= kFewTiles && tiles_ < outputs_) {
      share_tiles();
    } else {
      share_filters();
    }
    return is_finite_ ? result_ : Tensor();
  }

 private:
  int64_t staging_size() const { return channels_at_once_ * tools_.taps * tools_.panel; }

  // Transforms the filters from `channels` to one panel of outputs.
  void transform_filters(const Points& to, Range channels, int64_t first_output,
                         float* staging) const {
    const int64_t panel = tools_.panel;
    const int64_t taps = tools_.taps;
    const int64_t lanes = std::min(panel, outputs_ - first_output);
    const int64_t row = weight_.shape[1] * taps;
    const float* weight = weight_.data<float>();
    if (lanes < panel) std::fill_n(staging, staging_size(), 0.0F);
    if (pass_ == Pass::kForward) {
      tools_.gemm.transpose(staging, panel, weight + first_output * row + channels.begin * taps,
                            row, lanes, channels.size() * taps);
    } else {
      for (int64_t i = 0; i < channels.size(); ++i) {
        tools_.gemm.transpose(staging + i * taps * panel, panel,
                              weight + (channels.begin + i) * row + first_output * taps, taps,
                              lanes, taps);
      }
    }
    tools_.transforms.from_filters(to, staging, channels.size(), pass_ == Pass::kTurned);
  }

  void transform_tiles(const Points& to, Range tiles) const {
    const bool is_input = pass_ != Pass::kTransposed;
    const auto transform =
        is_input ? tools_.transforms.from_inputs : tools_.transforms.from_outputs;
    transform(to, tools_.tiled(source_, grid_, is_input, zeros_.data<float>()), tiles.begin,
              tiles.size());
  }

  void finish(const Points& sums, Range tiles, Range outputs, float* outside) {
    const bool adds = pass_ == Pass::kTransposed;
    const TiledImages images = tools_.tiled(result_, grid_, adds, outside);
    if (adds) std::fill_n(outside, outputs_, 0.0F);
    if (!(adds ? tools_.transforms.add_to_inputs(images, sums, tiles.begin, tiles.size())
               : tools_.transforms.to_outputs(images, sums, tiles.begin, tiles.size(),
                                              outputs.begin, outputs.size(),
                                              bias_.defined() ? bias_.data<float>() : nullptr))) {
      is_finite_ = false;
    }
    if (finisher_.has_work()) apply_rest_of_epilogue(images, tiles, outputs);
  }

  // Takes the tiles that lie side by side together, a line of pixels at a time.
  void apply_rest_of_epilogue(const TiledImages& images, Range tiles, Range outputs) const {
    for (int64_t tile = tiles.begin; tile < tiles.end;) {
      const int64_t band = tile / images.tiles_across;
      const Range across(tile % images.tiles_across, tiles.end - tile, images.tiles_across);
      const Range xs(across.begin * images.tile, across.size() * images.tile, images.width);
      const Range ys(band % images.tiles_down * images.tile, images.tile, images.height);
      const int64_t together = outputs.size() == outputs_ ? xs.size() : 1;
      for (int64_t y = ys.begin; y < ys.end; ++y) {
        const int64_t line = (band / images.tiles_down * images.height + y) * images.width;
        for (int64_t x = xs.begin; x < xs.end; x += together) {
          finisher_.finish(images.data + (line + x) * outputs_ + outputs.begin, together,
                           outputs.begin, outputs.size());
        }
      }
      tile += across.size();
    }
  }

  Range channels_of(int64_t slab) const {
    return {slab * channels_at_once_, channels_at_once_, inputs_};
  }

  int64_t slab_count() const { return divide_up(inputs_, channels_at_once_); }
  int64_t slab_size() const {
    return PointLayout::in_panels(channels_at_once_, outputs_, tools_.panel).size();
  }
  int64_t filter_bytes() const {
    return slab_count() * slab_size() * static_cast<int64_t>(sizeof(float));
  }
  Points slab_of(std::byte* filters, int64_t slab) const {
    return PointLayout::in_panels(channels_of(slab).size(), outputs_, tools_.panel)
        .at(reinterpret_cast<float*>(filters) + slab * slab_size());
  }

  void transform_all_filters(std::byte* filters) const {
    const int64_t panels = divide_up(outputs_, tools_.panel);
    parallel_for_with<float>(
        slab_count() * panels, staging_size(), [&](int64_t task, float* staging) {
          const int64_t slab = task / panels;
          transform_filters(from_panel(slab_of(filters, slab), task % panels), channels_of(slab),
                            task % panels * tools_.panel, staging);
        });
  }

  void share_filters() {
    const int64_t panel = tools_.panel;
    const int64_t slabs = slab_count();
    if (!filters_.defined()) {
      filters_ = Storage(backend(), filter_bytes());
      transform_all_filters(filters_.data());
    }
    const int64_t fitting = kBlockBytes / (kWinogradPoints * (inputs_ + outputs_) *
                                           static_cast<int64_t>(sizeof(float)));
    const int64_t most = std::min(std::clamp(fitting, kLeastBlockTiles, kMostBlockTiles),
                                  round_up(divide_up(tiles_, thread_count()), kTileRows));
    const int64_t block = even_part(tiles_, most, kTileRows);
    // Tiles that overlap must belong to the same task.
    const int64_t per_image = tiles_ / grid_[0];
    const int64_t per_task = pass_ == Pass::kTransposed ? round_up(block, per_image) : block;
    const int64_t image_size = result_.size() / grid_[0];
    const PointLayout inputs = PointLayout::in_panels(block, inputs_, panel);
    const PointLayout sums = PointLayout::in_rows(block, outputs_, panel);
    parallel_for_with<float>(
        divide_up(tiles_, per_task), inputs.size() + sums.size() + outputs_,
        [&](int64_t task, float* scratch) {
          const Range own(task * per_task, per_task, tiles_);
          const Points own_sums = sums.at(scratch + inputs.size());
          if (pass_ == Pass::kTransposed) {
            std::fill_n(result_.data<float>() + own.begin / per_image * image_size,
                        own.size() / per_image * image_size, 0.0F);
          }
          for (int64_t first = own.begin; first < own.end; first += block) {
            const Range tiles(first, block, own.end);
            transform_tiles(inputs.at(scratch), tiles);
            for (int64_t slab = 0; slab < slabs; ++slab) {
              tools_.sum_over_channels(own_sums, inputs.at(scratch), slab_of(filters_.data(), slab),
                                       tiles.size(), channels_of(slab), outputs_, slab > 0);
            }
            finish(own_sums, tiles, {0, outputs_, outputs_}, own_sums.data + sums.size());
          }
        });
  }

  void share_tiles() {
    const int64_t panel = tools_.panel;
    const PointLayout inputs = PointLayout::in_panels(tiles_, inputs_, panel);
    const Scratch<float> shared({inputs.size()});
    const Points tiles = inputs.at(shared.data());
    parallel_ranges(tiles_, items_per_task(kWinogradPoints * inputs_),
                    [&](int64_t begin, int64_t end) {
                      transform_tiles(from_item(tiles, begin), {begin, end - begin, end});
                    });

    const PointLayout filters = PointLayout::in_panels(channels_at_once_, panel, panel);
    const PointLayout sums = PointLayout::in_rows(tiles_, panel, panel);
    parallel_for_with<float>(
        divide_up(outputs_, panel), filters.size() + sums.size() + staging_size() + outputs_,
        [&](int64_t task, float* scratch) {
          const Range outputs(task * panel, panel, outputs_);
          const Points own_sums = sums.at(scratch + filters.size());
          float* const staging = own_sums.data + sums.size();
          for (int64_t slab = 0; slab * channels_at_once_ < inputs_; ++slab) {
            const Points own_filters = filters_.defined()
                                           ? from_panel(slab_of(filters_.data(), slab), task)
                                           : filters.at(scratch);
            if (!filters_.defined())
              transform_filters(own_filters, channels_of(slab), outputs.begin, staging);
            tools_.sum_over_channels(own_sums, tiles, own_filters, tiles_, channels_of(slab),
                                     outputs.size(), slab > 0);
          }
          finish(own_sums, {0, tiles_, tiles_}, outputs, staging + staging_size());
        });
  }

  WinogradTools tools_;
  Pass pass_;
  Tensor source_;
  Tensor weight_;
  Tensor bias_;
  Tensor result_;
  RowFinisher<float> finisher_;
  Dims grid_;  // the shape that the tiles divide
  Tensor zeros_;
  Storage filters_;  // all of them, transformed
  int64_t inputs_;
  int64_t outputs_;
  int64_t tiles_;
  int64_t channels_at_once_;
  std::atomic<bool> is_finite_{true};
};

}  // namespace

bool is_winograd_enabled() {
  static const bool enabled = [] {
    const std::string setting = environment("TENON_WINOGRAD");
    if (!setting.empty() && setting != "0" && setting != "1") {
      log(LogLevel::kWarn, "ignoring TENON_WINOGRAD=", in_quotes(setting), ": use 0 or 1");
    }
    return setting != "0";
  }();
  return enabled;
}

bool suits_winograd(DType dtype, const Dims& x_shape, const Dims& weight_shape,
                    const Window& window, const Dims& y_shape) {
  // With fewer channels or tiles, the transforms cost more than the products save.
  constexpr int64_t kLeastChannels = 16;
  // Filters that outgrow the caches need more tiles, to pay for fetching four times as much.
  constexpr int64_t kManyFilters = 1 << 16;
  const int64_t least_tiles = weight_shape[0] * weight_shape[1] < kManyFilters ? 4 : 8;
  const Dims ones{1, 1};
  const int64_t side = window.size[0];
  if (dtype != DType::kFloat32 || (side != 3 && side != 5) || window.size != Dims{side, side} ||
      window.stride != ones || window.dilation != ones || x_shape[1] != weight_shape[1] ||
      std::max(window.padding[0], window.padding[1]) >= side) {
    return false;
  }
  const int64_t tiles = tile_count(y_shape, side);
  const int64_t tile_size = winograd_tile(side) * winograd_tile(side);
  const bool fills_tiles = 2 * y_shape[0] * y_shape[2] * y_shape[3] >= tiles * tile_size;
  return std::min(x_shape[1], y_shape[1]) >= kLeastChannels && tiles >= least_tiles &&
         fills_tiles && is_winograd_enabled();
}

Tensor winograd_convolve(const Tensor& x, const Tensor& weight, const Epilogue& epilogue,
                         const Dims& y_shape) {
  return Correlation(Pass::kForward, x, weight, epilogue, y_shape).run();
}

Tensor winograd_grad_x(const Tensor& grad, const Tensor& weight, const Dims& x_shape) {
  const int64_t side = weight.shape[2];
  const bool saves_tiles = 3 * tile_count(grad.shape, side) <= 2 * tile_count(x_shape, side);
  return Correlation(saves_tiles ? Pass::kTransposed : Pass::kTurned, grad, weight, {}, x_shape)
      .run();
}

}  // namespace tn::cpu
