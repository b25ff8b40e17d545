// Pooling of boxes from bilinear samples. Boxes that need equally many samples are taken together,
// a few at a time, from a table with a row of channels for each pixel.
#include <map>

#include "array/compute.h"
#include "array/view.h"
#include "autograd/composite.h"
#include "autograd/conversions.h"
#include "dispatch/registry.h"
#include "ops/core/creation.h"
#include "ops/core/pointwise.h"
#include "ops/core/promotion.h"
#include "ops/core/reductions.h"
#include "ops/core/shapes.h"
#include "ops/indexing/along_axis.h"
#include "ops/indexing/joining.h"
#include "ops/nn/window.h"

namespace tn {
namespace {

constexpr double kMostSamplesPerBox = 1 << 22;
constexpr int64_t kElementsAtATime = 1 << 23;

// For the height and then the width.
using Pair = std::array<int64_t, 2>;

struct RegionMethod {
  Pair bins;
  double scale;
  int64_t sampling_ratio;
  bool aligned;
  bool takes_maximum;
};

// Where the boxes lie among the pixels. Each is (boxes, 2), with the height first.
struct Regions {
  Regions(const Tensor& boxes, const RegionMethod& method) {
    const Tensor edges = boxes * method.scale - (method.aligned ? 0.5 : 0.0);
    starts = view::flip(view::narrow(edges, 1, 0, 2), 1);
    sizes = view::flip(view::narrow(edges, 1, 2, 2), 1) - starts;
    if (!method.aligned) sizes = apply<math::Maximum>(sizes, 1);
  }

  Tensor starts;
  Tensor sizes;
};

// The boxes by how many samples each of their bins has along each axis.
std::map<Pair, std::vector<int64_t>> by_samples(const Regions& regions,
                                                const RegionMethod& method) {
  std::vector<double> counts(regions.sizes.size(), static_cast<double>(method.sampling_ratio));
  if (method.sampling_ratio <= 0) {
    const Tensor bins = from_host(method.bins.data(), {2}, DType::kInt64, regions.sizes.backend());
    to_host(counts.data(), cast(apply<math::Ceil>(regions.sizes / bins), DType::kFloat64));
  }
  std::map<Pair, std::vector<int64_t>> groups;
  for (int64_t box = 0; box < regions.sizes.shape[0]; ++box) {
    const double down = std::max(counts[2 * box], 1.0);
    const double across = std::max(counts[2 * box + 1], 1.0);
    const double samples = down * across * static_cast<double>(method.bins[0] * method.bins[1]);
    require(samples <= kMostSamplesPerBox, "box ", box, " needs ", samples,
            " samples, but the limit is 2^22");
    groups[{static_cast<int64_t>(down), static_cast<int64_t>(across)}].push_back(box);
  }
  return groups;
}

// Along one axis, as (boxes, bins, two for each sample).
struct Taps {
  Tensor places;
  Tensor weights;
};

// `starts` and `sizes` are (boxes, 1).
Taps taps_along(const Tensor& starts, const Tensor& sizes, int64_t bins, int64_t samples,
                int64_t pixels, const RegionMethod& method) {
  const double step = 1 / static_cast<double>(bins * samples);
  const Tensor at =
      starts + sizes * sequence(bins * samples, step / 2, step, starts.dtype, starts.backend());
  Tensor counts = apply<math::LogicalAnd>(apply<math::GreaterEqual>(at, -1),
                                          apply<math::LessEqual>(at, Scalar(pixels)));
  if (method.sampling_ratio <= 0) {
    counts = apply<math::LogicalAnd>(counts, apply<math::Greater>(sizes, 0));
  }
  const Tensor inside = apply<math::Clip>(at, 0, Scalar(pixels - 1));
  const Tensor past = inside - apply<math::Floor>(inside);
  const Tensor first = cast(inside, DType::kInt64);
  const auto paired = [&](const Value& a, const Value& b) {
    return reshaped(stack(std::array{a, b}, 2), {starts.shape[0], bins, 2 * samples});
  };
  return {apply<math::Clip>(paired(first, first + 1), 0, Scalar(pixels - 1)),
          paired(where(counts, 1 - past, 0), where(counts, past, 0))};
}

// From (boxes, bins, taps) to (boxes, bins down, bins across, taps down, taps across).
Tensor spread(const Tensor& taps, int axis) {
  return view::insert_axis(view::insert_axis(taps, 2 - axis), 4 - axis);
}

// Gives (boxes, bins down, bins across, channels). `table` is (images * height * width, channels).
Value pool_boxes(const Value& table, Pair pixels, const Tensor& images, const Regions& regions,
                 const Tensor& chosen, Pair samples, const RegionMethod& method) {
  const auto taps_of = [&](int axis) {
    const auto of_chosen = [&](const Tensor& pairs) -> Tensor {
      return take(view::narrow(pairs, 1, axis, 1), chosen, 0);
    };
    return taps_along(of_chosen(regions.starts), of_chosen(regions.sizes), method.bins[axis],
                      samples[axis], pixels[axis], method);
  };
  const Taps down = taps_of(0);
  const Taps across = taps_of(1);
  const Tensor rows = along_axis(take(images, chosen), 0, 3) * Scalar(pixels[0]) + down.places;
  const Tensor places = spread(rows * Scalar(pixels[1]), 0) + spread(across.places, 1);
  const Tensor weights = spread(down.weights, 0) * spread(across.weights, 1);
  const Value terms = take(table, places, 0) * view::insert_axis(weights, 5);
  if (method.takes_maximum) return maximum_over(terms, Dims{3, 4});
  return sum(terms, Dims{3, 4}) / Scalar(samples[0] * samples[1]);
}

Value align(const Value& x, const Regions& regions, const Tensor& images,
            const RegionMethod& method) {
  Backend& backend = x.backend();
  const Pair pixels{x.shape[2], x.shape[3]};
  const Value by_pixel = permute(x, channels_last_order(4));
  const Value table = reshape_to(record_conversion(row_major(by_pixel), by_pixel),
                                 {x.shape[0] * pixels[0] * pixels[1], x.shape[1]});
  std::vector<Value> pieces;
  std::vector<int64_t> landings(images.size());
  int64_t done = 0;
  for (const auto& [samples, boxes] : by_samples(regions, method)) {
    const int64_t taps = 4 * samples[0] * samples[1] * method.bins[0] * method.bins[1];
    const int64_t most = std::max<int64_t>(kElementsAtATime / taps / x.shape[1], 1);
    for (int64_t first = 0; first < std::ssize(boxes); first += most) {
      const int64_t count = std::min(most, std::ssize(boxes) - first);
      const Tensor chosen = from_host(&boxes[first], {count}, DType::kInt64, backend);
      pieces.push_back(pool_boxes(table, pixels, images, regions, chosen, samples, method));
    }
    for (const int64_t box : boxes) landings[box] = done++;
  }
  const Tensor order = from_host(landings.data(), {done}, DType::kInt64, backend);
  return permute(take(concatenate(pieces), order, 0), {0, 3, 1, 2});
}

Value roi_align(const Value& x, const Value& boxes, const Value& batch_indices, Ints size,
                double spatial_scale, int64_t sampling_ratio, bool aligned, std::string_view mode) {
  const DType dtype = floating_dtype({&x});
  require(x.rank() == 4 && x.shape[2] > 0 && x.shape[3] > 0,
          "x must be (batch, channels, height, width) and have pixels, but is ", x.shape);
  require(batch_indices.rank() == 1 && boxes.shape == Dims{batch_indices.size(), 4},
          "needs boxes of (count, 4) and batch_indices of (count), but they are ", boxes.shape,
          " and ", batch_indices.shape);
  require(mode == "avg" || mode == "max", "mode is \"", mode, "\", but must be avg or max");
  const Dims bins = per_axis("size", size, 2, 1);
  const Dims shape = to_shape(Dims{boxes.shape[0], x.shape[1], bins[0], bins[1]});
  if (element_count(shape) == 0) {
    return record(empty(shape, dtype, x.backend()), {x}, [](Backward& /*back*/) {});
  }
  require(x.shape[0] > 0, "x is ", x.shape, ", so there is no image for the boxes");
  const RegionMethod method{
      {bins[0], bins[1]}, spatial_scale, sampling_ratio, aligned, mode == "max"};
  const Value images = resolve_indices(batch_indices, 0, x.shape[0], "roi_align");
  return saving_narrow({x, boxes.untracked(), images}, [dtype, method](Values inputs) {
    const DType compute = compute_type(dtype);
    const Regions regions(cast(inputs[1], compute), method);
    return astype(align(astype(inputs[0], compute), regions, inputs[2], method), dtype);
  });
}

const OpDefinitions kRoiAlignOps([](Registry& registry) {
  registry.define(
      "roi_align(x, boxes, batch_indices, size, spatial_scale=1, sampling_ratio=0, aligned=false, "
      "mode=avg)",
      roi_align, kDifferentiable,
      "Cuts each box of x, (batch, channels, height, width), into `size` bins, and averages "
      "bilinear "
      "samples in each, as in torchvision. A box is its left, top, right and bottom edges, which "
      "are multiplied by spatial_scale and get no gradient. A bin has sampling_ratio samples each "
      "way, or if that is not positive, one for each pixel that it spans. The mode max is ONNX's, "
      "and takes the largest weighted pixel of any sample.");
});

}  // namespace
}  // namespace tn
