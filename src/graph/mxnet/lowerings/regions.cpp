// Pooling over regions of interest. A region is the index of its image, and then two corners.
#include <cmath>

#include "graph/mxnet/lowerings/conventions.h"

namespace tn::graph::mxnet {
namespace {

void check_regions(const Call& call) {
  require_rank(call[0], "data", 4);
  require(call[1].rank() == 2 && call[1].size(1) == 5, "rois is ", call[1].shape(),
          ", but must be (regions, 5)");
}

// Each cell of the result has channels of its own, as in R-FCN.
Array own_channels(const Array& pooled) {
  const int64_t cells = pooled.size(2) * pooled.size(3);
  const int64_t channels = pooled.size(1) / cells;
  const Array own =
      op<"diagonal">(reshape(pooled, {pooled.size(0), channels, cells, cells}), 0, 2, 3);
  return reshape(own, {pooled.size(0), channels, pooled.size(2), pooled.size(3)});
}

// A region with a negative image is a filler, and gives zeros.
Array roi_align(const Call& call) {
  check_regions(call);
  const Array regions = op<"stop_gradient">(call[1]);
  const Array images = cast(select(regions, 1, 0), DType::kInt64);
  const Array pooled =
      op<"roi_align">(call[0], slice_axis(regions, 1, 1, 5), op<"maximum">(images, 0),
                      pair_setting(call, "pooled_size", 0), call.real("spatial_scale"),
                      std::max<int64_t>(call.integer("sample_ratio", -1), 0), call.flag("aligned"));
  return where(along_axis(images >= 0, 0, 4),
               call.flag("position_sensitive") ? own_channels(pooled) : pooled, 0);
}

// The maximum of each of `count` bins between two pixels of an axis. A bin outside it gives 0.
Array bin_maxima(const Array& x, int axis, float first, float last, int64_t count) {
  const float width = std::max(last - first + 1, 1.0F) / static_cast<float>(count);
  const auto inside = [&](float place) {
    return static_cast<int64_t>(std::fmin(std::fmax(place, 0), static_cast<float>(x.size(axis))));
  };
  Dims one_bin = x.shape();
  one_bin[axis] = 1;
  Arrays bins;
  for (int64_t bin = 0; bin < count; ++bin) {
    const int64_t start = inside(first + std::floor(static_cast<float>(bin) * width));
    const int64_t stop = inside(first + std::ceil(static_cast<float>(bin + 1) * width));
    bins.push_back(start < stop ? op<"max">(slice_axis(x, axis, start, stop), axis, true)
                                : op<"zeros">(one_bin, x.dtype(), x.device()));
  }
  return op<"concatenate">(bins, axis);
}

Array roi_pooling(const Call& call) {
  constexpr int64_t kMostBins = 1024;
  check_regions(call);
  const Array& x = call[0];
  const Dims size = pair_setting(call, "pooled_size", 0);
  require(std::ranges::min(size) >= 1 && std::ranges::max(size) <= kMostBins, "pooled_size is ",
          size, ", but must be from 1 to ", kMostBins);
  const RealList regions = call[1].reals();
  const RealList pixels = (cast(call[1], DType::kFloat32) * call.real("spatial_scale")).reals();
  const auto zeros = [&](int64_t count) {
    return op<"zeros">(Dims{count, x.size(1), size[0], size[1]}, x.dtype(), x.device());
  };
  Arrays results{zeros(0)};
  for (size_t row = 0; row < regions.size(); row += 5) {
    const auto pixel = [&](size_t column) {
      return static_cast<float>(std::round(pixels[row + column]));
    };
    if (regions[row] > -1 && regions[row] < static_cast<double>(x.size(0))) {
      const auto image = static_cast<int64_t>(regions[row]);
      const Array bands =
          bin_maxima(slice_axis(x, 0, image, image + 1), 2, pixel(2), pixel(4), size[0]);
      results.push_back(bin_maxima(bands, 3, pixel(1), pixel(3), size[1]));
    } else {
      results.push_back(zeros(1));
    }
  }
  return op<"concatenate">(results);
}

const OperatorDefinitions kRegions(kDomain, [](Operators& mxnet) {
  mxnet.define("_contrib_ROIAlign", roi_align);
  mxnet.define("ROIPooling", roi_pooling);
});

}  // namespace
}  // namespace tn::graph::mxnet
