// Resize and Upsample, one axis at a time. Each position of the result is a weighted sum of a few
// taps, whose table is made on the host.
#include <cmath>
#include <limits>

#include "array/compute.h"
#include "graph/operator.h"

namespace tn::graph::onnx {
namespace {

// Of one axis's table.
constexpr double kMostTaps = 1 << 26;
constexpr double kHalfUlp = std::numeric_limits<float>::epsilon() / 2;

enum class Mode { kNearest, kLinear, kCubic };
enum class Rounding { kHalfDown, kHalfUp, kDown, kUp, kDownUnlessShrinking };
enum class Mapping {
  kHalfPixel,
  kSymmetric,
  kPytorch,
  kAlignCorners,
  kAsymmetric,
  kHalfPixelForNearest,
  kCrop,
};

// `names` are in the order of the enumeration.
template <class Choice>
Choice choice_of(const Call& call, const char* attribute,
                 std::initializer_list<std::string_view> names) {
  const std::string_view name = call.text(attribute, *names.begin());
  const auto* found = std::ranges::find(names, name);
  require(found != names.end(), attribute, " is \"", name, "\", which ONNX does not define");
  return static_cast<Choice>(found - names.begin());
}

struct Method {
  explicit Method(const Call& call)
      : mode(choice_of<Mode>(call, "mode", {"nearest", "linear", "cubic"})),
        rounding(choice_of<Rounding>(call, "nearest_mode",
                                     {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"})),
        mapping(choice_of<Mapping>(
            call, "coordinate_transformation_mode",
            {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
             "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"})),
        antialias(call.flag("antialias") && mode != Mode::kNearest),
        excludes_outside(call.flag("exclude_outside")),
        cubic_slope(call.real("cubic_coeff_a", -0.75)),
        beyond(call.real("extrapolation_value", 0)) {
    if (call.version() >= 11) return;
    mapping = Mapping::kAsymmetric;
    rounding = Rounding::kDownUnlessShrinking;
  }

  double weight_at(double distance) const {
    if (mode == Mode::kLinear) return std::max(1 - distance, 0.0);
    if (distance >= 2) return 0;
    if (distance >= 1) return cubic_slope * (distance - 1) * (distance - 2) * (distance - 2);
    return ((cubic_slope + 2) * distance - (cubic_slope + 3)) * distance * distance + 1;
  }

  Mode mode;
  Rounding rounding;
  Mapping mapping;
  bool antialias;
  bool excludes_outside;
  double cubic_slope;
  double beyond;
};

// The sizes are whole numbers. The scale is kept as a fraction, so that a position that should be
// whole, or halfway, comes out exactly so.
struct Stretch {
  int axis;
  double from;
  double to = from;
  double scale_up = 1;
  double scale_down = 1;
  double crop_start = 0;
  double crop_end = 1;

  double scale() const { return scale_up / scale_down; }
  double unscaled(double position) const {
    const double exact = position * scale_down / scale_up;
    // A scale from the file has been rounded to float32, which must not be what breaks a tie.
    const double tie = std::round(2 * exact) / 2;
    return scale_down == 1 && std::fabs(exact - tie) <= kHalfUlp * tie ? tie : exact;
  }
  bool is_idle() const { return to == from && scale() == 1 && crop_start == 0 && crop_end == 1; }

  // Where a position of the result lies in the input.
  double source_of(double i, Mapping mapping) const {
    switch (mapping) {
      case Mapping::kAsymmetric:
        return unscaled(i);
      case Mapping::kHalfPixelForNearest:
        return unscaled(i + 0.5);
      case Mapping::kAlignCorners:
        return to == 1 ? 0 : i * (from - 1) / (to - 1);
      case Mapping::kSymmetric:
        return (from - unscaled(to)) / 2 + unscaled(i + 0.5) - 0.5;
      case Mapping::kCrop:
        if (to == 1) return (crop_start + crop_end) / 2 * (from - 1);
        return crop_start * (from - 1) + i * (crop_end - crop_start) * (from - 1) / (to - 1);
      default:
        return mapping == Mapping::kPytorch && to == 1 ? 0 : unscaled(i + 0.5) - 0.5;
    }
  }

  double nearest_to(double source, Rounding rounding) const {
    if (rounding == Rounding::kHalfDown) return std::ceil(source - 0.5);
    if (rounding == Rounding::kHalfUp) return std::floor(source + 0.5);
    const bool rounds_up =
        rounding == Rounding::kUp || (rounding == Rounding::kDownUnlessShrinking && scale() < 1);
    return rounds_up ? std::ceil(source) : std::floor(source);
  }

  int64_t clamped(double place) const {
    return place > 0 ? static_cast<int64_t>(std::min(place, from - 1)) : 0;
  }
};
using Stretches = std::vector<Stretch>;

void apply_scales(Stretches& stretches, const RealList& scales) {
  require(scales.size() == stretches.size(), "there are ", scales.size(), " scales for ",
          stretches.size(), " axes");
  for (size_t i = 0; i < scales.size(); ++i) {
    require(scales[i] > 0 && scales[i] <= kMostTaps, "the scale ", scales[i], " is out of range");
    if (scales[i] == 1) continue;
    stretches[i].scale_up = scales[i];
    // A scale of 0.7 is stored as a little less, but should still turn 10 into 7.
    stretches[i].to = std::floor(static_cast<float>(stretches[i].from * scales[i]));
  }
}

void apply_sizes(Stretches& stretches, const IntList& sizes, std::string_view policy) {
  require(sizes.size() == stretches.size(), "sizes is ", Ints(sizes), ", but there are ",
          stretches.size(), " axes");
  for (size_t i = 0; i < sizes.size(); ++i) {
    Stretch& stretch = stretches[i];
    require(sizes[i] == 0 || (sizes[i] > 0 && stretch.from > 0), "an axis of ", stretch.from,
            " cannot be resized to ", sizes[i]);
    stretch.to = stretch.scale_up = static_cast<double>(sizes[i]);
    stretch.scale_down = std::max(stretch.from, 1.0);
  }
  if (policy == "stretch" || stretches.empty()) return;
  require(policy == "not_larger" || policy == "not_smaller", "keep_aspect_ratio_policy is \"",
          policy, "\", which ONNX does not define");
  const auto [least, most] = std::ranges::minmax(stretches, {}, &Stretch::scale);
  const Stretch& leader = policy == "not_larger" ? least : most;
  for (Stretch& stretch : stretches) {
    stretch.scale_up = leader.scale_up;
    stretch.scale_down = leader.scale_down;
    stretch.to = std::floor(stretch.from * leader.scale() + 0.5);
  }
}

// Exporters give an empty array for an input that they mean to leave out.
bool is_given(const Array& input) { return input.defined() && input.size() > 0; }

Stretches stretches_of(const Call& call, const Method& method) {
  const Array& x = call[0];
  const Dims all = axes_between(0, x.rank());
  const IntList axes = call.integers("axes", IntList(all.begin(), all.end()));
  to_axis_mask(axes, x.rank());
  Stretches stretches;
  for (const int64_t axis : axes) {
    stretches.push_back({to_axis(axis, x.rank()), static_cast<double>(x.size(axis))});
  }
  if (call.version() < 11) {
    apply_scales(stretches, call.has("scales") ? call.reals("scales", {}) : call[1].reals());
  } else if (is_given(call.optional(3))) {
    apply_sizes(stretches, call[3].integers(), call.text("keep_aspect_ratio_policy", "stretch"));
  } else {
    apply_scales(stretches, call[2].reals());
  }
  if (method.mapping == Mapping::kCrop && is_given(call.optional(1))) {
    const RealList roi = call[1].reals();
    require(roi.size() == 2 * axes.size(), "roi is ", call[1].shape(), ", but there are ",
            axes.size(), " axes");
    for (size_t i = 0; i < axes.size(); ++i) {
      stretches[i].crop_start = roi[i];
      stretches[i].crop_end = roi[axes.size() + i];
    }
  }
  std::erase_if(stretches, [](const Stretch& stretch) { return stretch.is_idle(); });
  return stretches;
}

Array nearest_along(const Array& x, const Stretch& stretch, const Method& method,
                    const RealList& sources) {
  IntList places;
  for (const double source : sources) {
    places.push_back(stretch.clamped(stretch.nearest_to(source, method.rounding)));
  }
  return op<"take">(x, vector_of(places), stretch.axis);
}

Array blended_along(const Array& x, const Stretch& stretch, const Method& method,
                    const RealList& sources) {
  const double widening = method.antialias ? std::max(stretch.unscaled(1), 1.0) : 1;
  const double reach = (method.mode == Mode::kCubic ? 2 : 1) * widening;
  require(2 * reach * stretch.to <= kMostTaps, "axis ", stretch.axis, " needs more than 2^26 taps");
  const int64_t count = std::ssize(sources);
  const auto taps = static_cast<int64_t>(std::ceil(2 * reach));
  IntList places(taps * count);
  RealList weights(taps * count);
  for (int64_t i = 0; i < count; ++i) {
    const double first = std::floor(sources[i] - reach) + 1;
    double total = 0;
    for (int64_t tap = 0; tap < taps; ++tap) {
      const double place = first + static_cast<double>(tap);
      places[tap * count + i] = stretch.clamped(place);
      if (method.excludes_outside && (place < 0 || place >= stretch.from)) continue;
      total += weights[tap * count + i] =
          method.weight_at(std::fabs(place - sources[i]) / widening);
    }
    for (int64_t tap = 0; tap < taps && total != 0; ++tap) weights[tap * count + i] /= total;
  }
  const Dims table{taps, count};
  const Array picked = op<"take">(x, reshape(vector_of(places), table), stretch.axis);
  const Array factors =
      reshape(vector_of(weights, x.dtype()), joined(table, Dims(x.rank() - 1 - stretch.axis, 1)));
  return op<"sum">(picked * factors, stretch.axis);
}

Array resized_along(const Array& x, const Stretch& stretch, const Method& method) {
  RealList sources(static_cast<size_t>(stretch.to));
  for (size_t i = 0; i < sources.size(); ++i) {
    sources[i] = stretch.source_of(static_cast<double>(i), method.mapping);
  }
  Array y =
      (method.mode == Mode::kNearest ? nearest_along : blended_along)(x, stretch, method, sources);
  if (method.mapping != Mapping::kCrop) return y;
  const Array at = along_axis(vector_of(sources, DType::kFloat64), stretch.axis, x.rank());
  return where((at >= 0) & (at <= stretch.from - 1), y, scalar_of(method.beyond, y.dtype()));
}

// Whether the op `interpolate` does the same along that axis.
bool is_interpolation(const Stretch& stretch, const Method& method) {
  if (stretch.axis < 2 || stretch.unscaled(stretch.to) != stretch.from) return false;
  if (method.mode == Mode::kNearest) {
    return method.mapping == Mapping::kAsymmetric &&
           stretch.nearest_to(0.25, method.rounding) == 0 &&
           stretch.nearest_to(0.75, method.rounding) == 0;
  }
  return method.mode == Mode::kLinear && !method.antialias &&
         (method.mapping == Mapping::kHalfPixel || method.mapping == Mapping::kAlignCorners ||
          (method.mapping == Mapping::kPytorch && stretch.to > 1));
}

Array rounded_to(const Array& y, DType dtype) {
  if (is_floating(dtype)) return cast(y, dtype);
  return cast(op<"round">(op<"clip">(y, traits(dtype).lowest, traits(dtype).highest)), dtype);
}

Array resize(const Call& call) {
  const Array& x = call[0];
  const Method method(call);
  const Stretches stretches = stretches_of(call, method);
  Dims shape = x.shape();
  for (const Stretch& stretch : stretches) {
    require(stretch.to <= kMostTaps / 2, "axis ", stretch.axis, " would have ", stretch.to,
            " elements, but the limit is 2^25");
    shape[stretch.axis] = static_cast<int64_t>(stretch.to);
  }
  if (stretches.empty()) return x;
  if (element_count(to_shape(shape)) == 0) return op<"zeros">(shape, x.dtype(), x.device());

  const bool is_nearest = method.mode == Mode::kNearest;
  const auto is_usual = [&](const Stretch& stretch) { return is_interpolation(stretch, method); };
  if (x.rank() <= 5 && std::ranges::all_of(stretches, is_usual)) {
    return op<"interpolate">(x, sizes_between(shape, 2, x.rank()),
                             is_nearest ? "nearest" : "linear",
                             method.mapping == Mapping::kAlignCorners);
  }
  check_could_fit(shape, x.variable()->snapshot(false));
  Array y = is_nearest ? x : is_floating(x.dtype()) ? widened(x) : cast(x, DType::kFloat64);
  for (const Stretch& stretch : stretches) y = resized_along(y, stretch, method);
  return is_nearest ? y : rounded_to(y, x.dtype());
}

Array center_crop_pad(const Call& call) {
  Array y = call[0];
  const Dims all = axes_between(0, y.rank());
  const IntList axes = call.integers("axes", IntList(all.begin(), all.end()));
  const Dims sizes = to_shape(call[1].integers());
  to_axis_mask(axes, y.rank());
  require(sizes.size() == std::ssize(axes), "shape is ", sizes, ", but there are ", axes.size(),
          " axes");
  Dims before(y.rank(), 0);
  Dims after(y.rank(), 0);
  for (int i = 0; i < sizes.size(); ++i) {
    const int axis = to_axis(axes[i], y.rank());
    const int64_t growth = sizes[i] - y.size(axis);
    if (growth < 0) {
      y = slice_axis(y, axis, -growth / 2, -growth / 2 + sizes[i]);
    } else {
      before[axis] = growth / 2;
      after[axis] = growth - growth / 2;
    }
  }
  return op<"pad">(y, before, after);
}

const OperatorDefinitions kResizing("", [](Operators& onnx) {
  onnx.define("Resize", resize);
  onnx.define("Upsample", resize);
  onnx.define("CenterCropPad", center_crop_pad);
});

}  // namespace
}  // namespace tn::graph::onnx
