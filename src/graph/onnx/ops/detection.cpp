// The operators of object detectors.
#include <cmath>

#include "graph/operator.h"

namespace tn::graph::onnx {
namespace {

Array roi_align(const Call& call) {
  const std::string_view mapping = call.text(
      "coordinate_transformation_mode", call.version() >= 16 ? "half_pixel" : "output_half_pixel");
  require(mapping == "half_pixel" || mapping == "output_half_pixel",
          "coordinate_transformation_mode is \"", mapping, "\", which ONNX does not define");
  return op<"roi_align">(call[0], call[1], call[2],
                         Dims{call.integer("output_height", 1), call.integer("output_width", 1)},
                         call.real("spatial_scale", 1), call.integer("sampling_ratio", 0),
                         mapping == "half_pixel", call.text("mode", "avg"));
}

// The maxima of `count` bins that share the pixels from `first` to `last`. An empty bin gives 0.
Array bin_maxima(const Array& image, int axis, float first, float last, int64_t count) {
  const int64_t pixels = image.size(axis);
  const float width = std::max(last - first + 1, 1.0F) / static_cast<float>(count);
  require(std::isfinite(width) && std::isfinite(first), "a region is not finite");
  const Array edges = cast(positions(count + 1, Device::cpu()), DType::kFloat32) * width;
  const Array starts = op<"clip">(op<"floor">(slice_axis(edges, 0, 0, count)) + first, 0, pixels);
  const Array ends = op<"clip">(op<"ceil">(slice_axis(edges, 0, 1, count + 1)) + first, 0, pixels);
  // A bin that is shorter than the longest repeats its last pixel.
  const Array steps =
      positions(std::max<int64_t>(op<"max">(ends - starts).integer(), 1), Device::cpu());
  const Array places = op<"minimum">(unsqueeze(starts, 1) + steps, unsqueeze(ends - 1, 1));
  const Array taps = op<"take">(image, op<"clip">(places, 0, pixels - 1), axis);
  return where(along_axis(ends > starts, axis, image.rank()), op<"max">(taps, axis + 1), 0);
}

Array max_roi_pool(const Call& call) {
  const Array& x = call[0];
  const Array& regions = call[1];
  const Dims bins = to_shape(call.integers("pooled_shape"));
  require(x.rank() == 4 && regions.rank() == 2 && regions.size(1) == 5 && bins.size() == 2,
          "needs X of four axes, rois of (count, 5) and two sizes, but they are ", x.shape(), ", ",
          regions.shape(), " and ", bins);
  const Dims shape = to_shape(joined({regions.size(0), x.size(1)}, bins));
  if (element_count(shape) == 0) return op<"zeros">(shape, x.dtype(), x.device());
  const RealList numbers = regions.reals();
  const IntList owners = select(regions, 1, 0).integers();
  const auto scale = static_cast<float>(call.real("spatial_scale", 1));
  Arrays pooled;
  for (size_t i = 0; i < owners.size(); ++i) {
    const auto edge = [&](int place) {
      return std::round(static_cast<float>(numbers[5 * i + place]) * scale);
    };
    const Array rows = bin_maxima(select(x, 0, owners[i]), 1, edge(2), edge(4), bins[0]);
    pooled.push_back(bin_maxima(rows, 2, edge(1), edge(3), bins[1]));
  }
  return op<"stack">(pooled);
}

// With the lesser corner first. Overlaps are the same whichever axis comes first.
Array corners_of(const Array& boxes, bool is_centred) {
  const Array a = slice_axis(boxes, 2, 0, 2);
  const Array b = slice_axis(boxes, 2, 2, 4);
  return op<"concatenate">(
      is_centred ? Arrays{a - b / 2, a + b / 2} : Arrays{op<"minimum">(a, b), op<"maximum">(a, b)},
      2);
}

// The first `most` boxes to survive, of the first `candidates` in `order`. No box affects a better
// one, so the worse ones are looked at only if they are needed.
IntList survivors(const Array& boxes, const Array& scores, const Array& order, int64_t candidates,
                  int64_t most, double threshold) {
  for (int64_t count = std::min(most, candidates);;) {
    count = std::min(4 * count, candidates);
    const Array best = slice_axis(order, 0, 0, count);
    const Array kept = op<"nms">(op<"take">(boxes, best, 0), op<"take">(scores, best), threshold);
    if (kept.size() >= most || count == candidates) {
      return op<"take">(best, slice_axis(kept, 0, 0, most)).integers();
    }
  }
}

Array non_max_suppression(const Call& call) {
  const Array& given = call[0];
  Array scores = call[1];
  require(scores.rank() == 3 && given.shape() == Dims{scores.size(0), scores.size(2), 4},
          "needs boxes of (batch, count, 4) and scores of (batch, classes, count), but they are ",
          given.shape(), " and ", scores.shape());
  const auto has = [&](size_t input) { return call.has_input(input) && call[input].size() > 0; };
  const int64_t most = has(2) ? call[2].integer() : 0;
  const double threshold = has(3) ? call[3].real() : 0;
  if (most <= 0 || scores.size() == 0) return op<"zeros">(Dims{0, 3}, DType::kInt64);

  const Array boxes = corners_of(given, call.flag("center_point_box"));
  const Array qualifies = has(4) ? scores > call[4].real() : op<"equal">(scores, scores);
  const IntList candidates = op<"sum">(qualifies, 2).integers();
  scores = where(qualifies, scores, -HUGE_VAL);
  IntList rows;
  for (int64_t list = 0; list < std::ssize(candidates); ++list) {
    if (candidates[list] == 0) continue;
    const int64_t image = list / scores.size(1);
    const int64_t label = list % scores.size(1);
    const Array of_label = select(select(scores, 0, image), 0, label);
    for (const int64_t box :
         survivors(select(boxes, 0, image), of_label, op<"argsort">(of_label, 0, true),
                   candidates[list], most, threshold)) {
      rows.insert(rows.end(), {image, label, box});
    }
  }
  return reshape(vector_of(rows), {std::ssize(rows) / 3, 3});
}

const OperatorDefinitions kDetection("", [](Operators& onnx) {
  onnx.define("RoiAlign", roi_align);
  onnx.define("MaxRoiPool", max_roi_pool);
  onnx.define("NonMaxSuppression", non_max_suppression);
});

}  // namespace
}  // namespace tn::graph::onnx
