// Sampling an image at given points. Along each axis a point has a few taps, and its value is a
// weighted sum over every choice of one tap for each axis.
#include "array/compute.h"
#include "array/families/sample_grid.h"
#include "autograd/composite.h"
#include "autograd/conversions.h"
#include "dispatch/registry.h"
#include "ops/core/pointwise.h"
#include "ops/core/promotion.h"
#include "ops/core/shapes.h"
#include "ops/indexing/along_axis.h"
#include "ops/indexing/padding.h"
#include "ops/indexing/slicing.h"
#include "ops/nn/window.h"

namespace tn {
namespace {

enum class GridMode { kNearest, kLinear, kCubic };
enum class Padding { kZeros, kBorder, kReflection };

struct GridMethod {
  GridMode mode;
  Padding padding;
  bool align_corners;
};

GridMode to_grid_mode(std::string_view name) {
  if (name == "nearest") return GridMode::kNearest;
  if (name == "linear") return GridMode::kLinear;
  require(name == "cubic", "mode is \"", name, "\", but must be nearest, linear or cubic");
  return GridMode::kCubic;
}

Padding to_padding(std::string_view name) {
  if (name == "zeros") return Padding::kZeros;
  if (name == "border") return Padding::kBorder;
  require(name == "reflection", "padding is \"", name,
          "\", but must be zeros, border or reflection");
  return Padding::kReflection;
}

// Both are (batch, 1, points).
struct Tap {
  Tensor offset;  // among an image's elements, or past them all for a zero
  Value weight;   // undefined for 1
};

// The weights of the taps around a point that is `past` beyond the last whole place.
std::vector<Value> weights_around(const Value& past, GridMode mode) {
  if (mode == GridMode::kNearest) return {Value()};
  const Value short_of = 1 - past;
  if (mode == GridMode::kLinear) return {short_of, past};
  // Keys' kernel, with PyTorch's slope.
  constexpr double kSlope = -0.75;
  const auto inner = [](const Value& d) { return (d * (kSlope + 2) - (kSlope + 3)) * d * d + 1; };
  const Value outer = past * short_of * kSlope;
  return {outer * short_of, inner(past), inner(short_of), outer * past};
}

// The place in [0, size) that stands for each of `places`.
Tensor brought_inside(const Tensor& places, int64_t size, GridMethod method) {
  if (method.padding != Padding::kReflection) return apply<math::Clip>(places, 0, Scalar(size - 1));
  const int64_t period = std::max<int64_t>(2 * (method.align_corners ? size - 1 : size), 1);
  const Tensor phase = apply<math::Remainder>(places, Scalar(period));
  return apply<math::Minimum>(phase, Scalar(method.align_corners ? period : period - 1) - phase);
}

std::vector<Tap> grid_taps_along(const Value& coordinates, int64_t size, int64_t stride,
                                 int64_t area, GridMethod method) {
  const auto extent = static_cast<double>(size);
  Value at = coordinates * ((method.align_corners ? extent - 1 : extent) / 2) + (extent - 1) / 2;
  // Nothing changes further out, and an infinity would spoil the weights.
  if (method.padding != Padding::kReflection) at = apply<math::Clip>(at, -3, extent + 2);
  const Value whole = method.mode == GridMode::kNearest ? apply<math::Round>(at.untracked())
                                                        : apply<math::Floor>(at.untracked());
  const Tensor origin = astype(whole, DType::kInt64);
  int64_t step = method.mode == GridMode::kCubic ? -1 : 0;
  std::vector<Tap> taps;
  for (Value& weight : weights_around(at - whole, method.mode)) {
    const Tensor places = origin + Scalar(step++);
    const Tensor inside = brought_inside(places, size, method);
    Tensor offset = inside * Scalar(stride);
    if (method.padding == Padding::kZeros) {
      offset = where(apply<math::Equal>(inside, places), offset, Scalar(area));
    }
    taps.push_back({std::move(offset), std::move(weight)});
  }
  return taps;
}

// `images` is (batch, channels, area + 1), and ends in a zero.
Value weighted_sum(const Value& images, std::span<const std::vector<Tap>> axes,
                   const Operand& offset) {
  if (axes.empty()) {
    return gather_along(images, apply<math::Minimum>(offset, Scalar(images.shape[2] - 1)), 2);
  }
  Value total;
  for (const Tap& tap : axes.front()) {
    const Value values = weighted_sum(images, axes.subspan(1), offset + tap.offset);
    add_to(total, tap.weight.defined() ? values * tap.weight : values);
  }
  return total;
}

Value sample(const Value& x, const Value& grid, GridMethod method) {
  const int axes = x.rank() - 2;
  const int64_t area = element_count(Ints(x.shape).subspan(2));
  const Ints lattice = Ints(grid.shape).subspan(1, axes);
  const Value points = reshape_to(grid, {x.shape[0], 1, element_count(lattice), axes});
  const Dims one_coordinate(Ints(points.shape).first(3));

  std::vector<std::vector<Tap>> taps;
  int64_t stride = 1;
  for (int i = 0; i < axes; ++i) {
    const int64_t size = x.shape[x.rank() - 1 - i];
    taps.push_back(grid_taps_along(reshape_to(narrow(points, 3, i, 1), one_coordinate), size,
                                   stride, area, method));
    stride *= size;
  }
  Dims shape{x.shape[0], x.shape[1]};
  for (const int64_t size : lattice) shape.push_back(size);
  check_shape(shape);
  // Each tap is looked up within one channel's plane, which should lie together.
  const Value planes = record_conversion(row_major(x), x);
  const Value images = pad_with(reshape_to(planes, {x.shape[0], x.shape[1], area}), 2, 0, 1, 0);
  return reshape_to(weighted_sum(images, taps, 0), shape);
}

Value grid_sample(const Value& x, const Value& grid, std::string_view mode,
                  std::string_view padding, bool align_corners) {
  const DType dtype = floating_dtype({&x, &grid});
  const int axes = spatial_rank(x);
  require(grid.rank() == x.rank() && grid.shape[0] == x.shape[0] && grid.shape.back() == axes,
          "grid is ", grid.shape, ", but x, of shape ", x.shape, ", needs its batch, ", axes,
          " more axes, and a last one of ", axes);
  require(element_count(Ints(x.shape).subspan(2)) > 0, "x is ", x.shape,
          ", and an empty spatial axis cannot be sampled");
  const GridMethod method{to_grid_mode(mode), to_padding(padding), align_corners};
  const auto composite = [dtype, method](Values inputs) {
    const DType compute = compute_type(dtype);
    return astype(sample(astype(inputs[0], compute), astype(inputs[1], compute), method), dtype);
  };
  const Value inputs[] = {x, grid};
  const family::SampleGrid call{x, grid, align_corners, method.padding == Padding::kBorder, dtype};
  if (axes == 2 && method.mode == GridMode::kLinear && method.padding != Padding::kReflection &&
      x.size() > 0 && grid.size() > 0 && x.backend().offers(call)) {
    return record_composite({x.backend().run(call)}, inputs, as_composite(composite))[0];
  }
  return saving_narrow(inputs, composite);
}

const OpDefinitions kGridSampleOps([](Registry& registry) {
  registry.define(
      "grid_sample(x, grid, mode=linear, padding=zeros, align_corners=false)", grid_sample,
      kDifferentiable,
      "x, (batch, channels, 1 to 3 spatial axes), at the points of grid, (batch, as many axes, "
      "coordinates), as in PyTorch. A point names the last axis first, and -1 and 1 are the "
      "image's "
      "edges, or with align_corners the centres of its outer elements. The mode is nearest, linear "
      "or cubic, and what lies outside is zeros, border or reflection.");
});

}  // namespace
}  // namespace tn
