// Resampling, one axis at a time. Each position of the result is a weighted sum of a few taps,
// whose table depends on the sizes alone and is made on the host.
#include <cmath>

#include "array/compute.h"
#include "dispatch/registry.h"
#include "ops/core/pointwise.h"
#include "ops/core/reductions.h"
#include "ops/core/shapes.h"
#include "ops/indexing/along_axis.h"
#include "ops/indexing/tap_sums.h"
#include "ops/nn/window.h"
#include "ops/vision/pixels.h"

namespace tn {
namespace {

enum class Mode { kNearest, kLinear, kCubic, kArea };

struct Method {
  Mode mode;
  bool align_corners;
  bool antialias;
};

Mode to_mode(std::string_view name) {
  if (name == "nearest") return Mode::kNearest;
  if (name == "linear") return Mode::kLinear;
  if (name == "cubic") return Mode::kCubic;
  require(name == "area", "mode is \"", name, "\", but must be nearest, linear, cubic or area");
  return Mode::kArea;
}

// Keys' cubic convolution kernel, whose slope at distance 1 is `a`.
double cubic(double distance, double a) {
  if (distance >= 2) return 0;
  if (distance >= 1) return a * (distance - 1) * (distance - 2) * (distance - 2);
  return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
}

// One axis, from `from` elements to `to`. Both are from 1 to INT32_MAX.
class Resampler {
 public:
  Resampler(Method method, int64_t from, int64_t to) : method_(method), from_(from), to_(to) {
    // The step between two results, in elements of the input.
    const double step = method.align_corners ? ratio(from - 1, to - 1) : ratio(from, to);
    stretch_ = method.antialias ? std::max(step, 1.0) : 1;
    reach_ = (method.mode == Mode::kCubic ? 2 : 1) * stretch_;
  }

  Value apply_to(const Value& x, int axis) const {
    // The table is not counted against the memory limit, so it is kept in proportion to x.
    if (to_ <= x.size() && can_use_taps(x, tap_count())) return sum_taps(x, axis, tap_table());
    const Dims table{tap_count(), to_};
    Backend& host = backend_for(Device::cpu());
    const Tensor sources = empty(to_shape(table), DType::kInt64, host);
    const Tensor weights = empty(table, DType::kFloat64, host);
    bool has_zeros = false;
    for (int64_t i = 0; i < to_; ++i) {
      has_zeros |= fill_column(i, table[0], sources.data<int64_t>(), weights.data<double>());
    }

    Dims shape = with_size(x.shape, axis, to_);
    shape.insert(axis, table[0]);
    check_shape(shape);
    Value taps = gather_along(x, along_axis(transfer(sources, x.backend()), axis, x.rank()), axis);
    if (table[0] == 1) return taps;

    Dims along(shape.size(), 1);
    std::ranges::copy(table, along.begin() + axis);
    const Tensor factors = reshaped(transfer(cast(weights, x.dtype), x.backend()), along);
    taps = reshape_to(taps, shape);
    // A tap without weight must not spread a NaN or an infinity.
    if (has_zeros) taps = where(factors, taps, 0);
    return sum(taps * factors, Dims{axis});
  }

 private:
  static double ratio(int64_t a, int64_t b) {
    return b == 0 ? 0 : static_cast<double>(a) / static_cast<double>(b);
  }

  int64_t first_of_area(int64_t i) const { return i * from_ / to_; }
  int64_t end_of_area(int64_t i) const { return divide_up((i + 1) * from_, to_); }

  int64_t tap_count() const {
    if (method_.mode == Mode::kNearest) return 1;
    if (method_.mode != Mode::kArea) return static_cast<int64_t>(std::ceil(2 * reach_));
    return from_ % to_ == 0 ? from_ / to_ : from_ / to_ + 2;
  }

  // Where a result lies among the elements of the input.
  double centre(int64_t i) const {
    if (method_.align_corners) return ratio(i * (from_ - 1), to_ - 1);
    return ratio((2 * i + 1) * from_ - to_, 2 * to_);
  }

  int64_t first_source(int64_t i) const {
    if (method_.mode == Mode::kNearest || method_.mode == Mode::kArea) return first_of_area(i);
    return static_cast<int64_t>(std::floor(centre(i) - reach_)) + 1;
  }

  // Antialiasing leaves out the taps beyond an edge. Otherwise they repeat the edge.
  double weight(int64_t i, int64_t source) const {
    if (method_.mode == Mode::kNearest) return 1;
    if (method_.mode == Mode::kArea) return source < end_of_area(i) ? 1 : 0;
    if (method_.antialias && (source < 0 || source >= from_)) return 0;
    const double distance = std::fabs(static_cast<double>(source) - centre(i)) / stretch_;
    if (method_.mode == Mode::kLinear) return std::max(1 - distance, 0.0);
    return cubic(distance, method_.antialias ? -0.5 : -0.75);
  }

  // It leaves out the taps without weight, which must not spread a NaN or an infinity.
  TapTable tap_table() const {
    TapTable table;
    for (int64_t i = 0; i < to_; ++i) {
      const size_t start = table.taps.size();
      const int64_t first = first_source(i);
      double total = 0;
      for (int64_t source = first; source < first + tap_count(); ++source) {
        const double share = weight(i, source);
        if (share != 0) table.taps.push_back({std::clamp<int64_t>(source, 0, from_ - 1), share});
        total += share;
      }
      for (TapTable::Tap& tap : std::span(table.taps).subspan(start)) tap.weight /= total;
      table.end_entry();
    }
    return table;
  }

  // Returns whether some weight is 0.
  bool fill_column(int64_t i, int64_t taps, int64_t* sources, double* weights) const {
    const int64_t first = first_source(i);
    double total = 0;
    bool has_zeros = false;
    for (int64_t tap = 0; tap < taps; ++tap) {
      const double share = weight(i, first + tap);
      sources[tap * to_ + i] = std::clamp<int64_t>(first + tap, 0, from_ - 1);
      weights[tap * to_ + i] = share;
      total += share;
      has_zeros |= share == 0;
    }
    for (int64_t tap = 0; tap < taps; ++tap) weights[tap * to_ + i] /= total;
    return has_zeros;
  }

  Method method_;
  int64_t from_;
  int64_t to_;
  double stretch_;  // of the kernel, which antialiasing widens when it shrinks
  double reach_;
};

// Gives the axes from `first` on these sizes.
Value resample(const Value& given, int first, const Dims& sizes, Method method) {
  const bool only_copies = method.mode == Mode::kNearest && !is_floating(given.dtype);
  Value x = only_copies ? given : to_working_type(given);
  Dims shape = x.shape;
  for (int i = 0; i < sizes.size(); ++i) {
    require(shape[first + i] >= 1 && shape[first + i] <= INT32_MAX, "axis ", first + i,
            " of shape ", x.shape, " must have from 1 to ", INT32_MAX, " elements to be resized");
    shape[first + i] = sizes[i];
  }
  check_shape(shape);
  if (given.size() == 0) return reshape_to(given, shape);
  if (shape != x.shape) check_could_fit(shape, x);
  for (int axis = first; axis < first + sizes.size(); ++axis) {
    if (x.shape[axis] == shape[axis]) continue;
    x = Resampler(method, x.shape[axis], shape[axis]).apply_to(x, axis);
  }
  return only_copies ? x : from_working_type(x, given.dtype);
}

Value interpolate(const Value& x, Ints size, std::string_view mode, bool align_corners,
                  bool antialias) {
  return resample(x, 2, per_axis("size", size, spatial_rank(x), 1),
                  {to_mode(mode), align_corners, antialias});
}

Value resize_image(const Value& images, Ints size, std::string_view mode, bool align_corners,
                   bool antialias) {
  check_images(images);
  return resample(images, images.rank() - 3, per_axis("size", size, 2, 1),
                  {to_mode(mode), align_corners, antialias});
}

const OpDefinitions kInterpolationOps([](Registry& registry) {
  registry.define(
      "interpolate(x, size, mode=nearest, align_corners=false, antialias=false)", interpolate,
      kDifferentiable,
      "x, (batch, channels, 1 to 3 spatial axes), resampled to the spatial size, as in PyTorch. "
      "The mode is nearest, linear, cubic or area, and only linear and cubic heed the two flags. "
      "Unlike PyTorch's, the corners stay aligned under antialias. Integers are saturated and "
      "rounded, and only nearest takes bool.");
  registry.define(
      "resize_image(images, size, mode=linear, align_corners=false, antialias=false)", resize_image,
      kDifferentiable,
      "interpolate for an image, (height, width, channels), or a batch of them. size is the new "
      "height and width.");
});

}  // namespace
}  // namespace tn
