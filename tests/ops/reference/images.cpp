#include "ops/reference/images.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <string>

#include "ops/reference/layers.h"

namespace tenon::test {
namespace {

double saturate(tn_dtype dtype, double value) {
  if (is_floating(dtype)) return value;
  const bool is_signed = convert(dtype, -1) < 0;
  const double end =
      std::ldexp(1, 8 * static_cast<int>(tn_dtype_size(dtype)) - (is_signed ? 1 : 0));
  return std::clamp(value, is_signed ? -end : 0, end - 1);
}

Tensor round_integers(Tensor tensor) {
  if (is_floating(tensor.dtype)) return tensor;
  for (double& value : tensor.values) value = std::nearbyint(saturate(tensor.dtype, value));
  return tensor;
}

struct Resizing {
  std::string mode;
  bool align_corners;
  bool antialias;

  double kernel(double offset) const {
    const double d = std::fabs(offset);
    if (mode == "linear") return d < 1 ? 1 - d : 0;
    const double a = antialias ? -0.5 : -0.75;
    if (d < 1) return (a + 2) * d * d * d - (a + 3) * d * d + 1;
    return d < 2 ? a * (d * d * d - 5 * d * d + 8 * d - 4) : 0;
  }

  /// The share of each of the `from` elements in result `i` of `to`.
  Values shares(int64_t from, int64_t to, int64_t i) const {
    Values row(from);
    const auto real = [](int64_t whole) { return static_cast<double>(whole); };
    if (mode == "nearest") {
      row[i * from / to] = 1;
    } else if (mode == "area") {
      for (int64_t j = 0; j < from; ++j) {
        if (j * to < (i + 1) * from && (j + 1) * to > i * from) row[j] = 1;
      }
    } else {
      const double inner = real(align_corners ? from - 1 : from);
      const double outer = real(align_corners ? std::max<int64_t>(to - 1, 1) : to);
      const double half = align_corners ? 0 : 0.5;
      const double centre = (real(i) + half) * inner / outer - half;
      const double stretch =
          antialias && (to > 1 || !align_corners) ? std::max(inner / outer, 1.0) : 1;
      const int64_t margin = antialias ? 0 : 2;
      for (int64_t j = -margin; j < from + margin; ++j) {
        row[std::clamp<int64_t>(j, 0, from - 1)] += kernel((real(j) - centre) / stretch);
      }
    }
    double total = 0;
    for (const double share : row) total += share;
    for (double& share : row) share /= total;
    return row;
  }

  Tensor along(const Tensor& x, int64_t axis, int64_t to) const {
    const int64_t from = x.shape[axis];
    const int64_t inner = size_of(Shape(x.shape.begin() + axis + 1, x.shape.end()));
    Shape shape = x.shape;
    shape[axis] = to;
    Tensor y = filled(x.dtype, shape);
    y.magnitudes = y.values;
    // A weight comes from a float64 position, whose rounding shows in a float64 result.
    const bool drifts = x.dtype == TN_FLOAT64 && (mode == "linear" || mode == "cubic");
    const double drift = drifts ? static_cast<double>(from) : 0;
    std::vector<Values> rows;
    for (int64_t i = 0; i < to; ++i) rows.push_back(shares(from, to, i));
    for (int64_t at = 0; at < y.size(); ++at) {
      const Values& row = rows[at / inner % to];
      for (int64_t j = 0; j < from; ++j) {
        if (row[j] == 0) continue;
        const int64_t source = (at / inner / to * from + j) * inner + at % inner;
        y.values[at] += row[j] * x.values[source];
        y.magnitudes[at] += std::fabs(row[j]) * x.magnitudes[source];
        y.magnitudes[at] += drift * std::fabs(x.values[source]);
      }
    }
    return y;
  }
};

Tensor resized(const Arguments& args, int64_t first, int64_t axes, const char* usual_mode) {
  const Resizing resizing{args.word(2, usual_mode), args.flag(3), args.flag(4)};
  const Ints size = args.ints(1);
  Tensor x = args.tensor(0);
  for (const double value : x.values) x.magnitudes.push_back(std::fabs(value));
  for (int64_t i = 0; i < axes; ++i)
    x = resizing.along(x, first + i, size[size.size() == 1 ? 0 : i]);
  return round_integers(x);
}

double luma(const double* pixel, int64_t channels) {
  return channels == 1 ? pixel[0] : 0.299 * pixel[0] + 0.587 * pixel[1] + 0.114 * pixel[2];
}

/// To HSV and back, by the six sectors of the colour wheel.
void turn_hue(double* pixel, double turns) {
  const double red = pixel[0];
  const double green = pixel[1];
  const double blue = pixel[2];
  const double high = std::max({red, green, blue});
  const double low = std::min({red, green, blue});
  if (high == low) return;
  double hue = 4 + (red - green) / (high - low);
  if (high == green) hue = 2 + (blue - red) / (high - low);
  if (high == red) hue = (green - blue) / (high - low);
  hue += 6 * turns;
  const double rising = low + (high - low) * (hue - std::floor(hue));
  const double falling = high + low - rising;
  const std::array<double, 3> sectors[] = {{high, rising, low}, {falling, high, low},
                                           {low, high, rising}, {low, falling, high},
                                           {rising, low, high}, {high, low, falling}};
  std::ranges::copy(sectors[(static_cast<int64_t>(std::floor(hue)) % 6 + 6) % 6], pixel);
}

}  // namespace

Outcome interpolate(const Arguments& args) {
  return resized(args, 2, args.tensor(0).rank() - 2, "nearest");
}

Outcome resize_image(const Arguments& args) {
  return resized(args, args.tensor(0).rank() - 3, 2, "linear");
}

Outcome random_flip(const Arguments& args) {
  const Tensor& images = args.tensor(0);
  const int64_t axis = images.rank() - (args.flag(1) ? 3 : 2);
  const int64_t size = images.shape[axis];
  const int64_t stride = row_major_strides(images.shape)[axis];
  const int64_t per_image = size_of(Shape(images.shape.end() - 3, images.shape.end()));
  Tensor result = images;
  for (int64_t i = 0; i < result.size(); ++i) {
    if (unit_draw(args, 3, i / per_image) < 1 - args.real(2, 0.5)) continue;
    result.values[i] = images.values[i + (size - 1 - 2 * (i / stride % size)) * stride];
  }
  return result;
}

Outcome random_color_jitter(const Arguments& args) {
  Tensor result = args.tensor(0);
  const int64_t channels = result.shape.back();
  const int64_t size = size_of(Shape(result.shape.end() - 3, result.shape.end()));
  for (int64_t image = 0; image * size < result.size(); ++image) {
    double* const values = &result.values[image * size];
    const auto draw = [&](int64_t which) { return unit_draw(args, 5, 4 * image + which); };
    const auto move_from = [&](double base, double* first, int64_t count, int64_t which) {
      const double amount = args.real(1 + which);
      const double low = std::max(1 - amount, 0.0);
      const double factor = low + (1 + amount - low) * draw(which);
      for (int64_t i = 0; amount > 0 && i < count; ++i) {
        first[i] = saturate(result.dtype, base + factor * (first[i] - base));
      }
    };
    move_from(0, values, size, 0);
    double total = 0;
    for (int64_t i = 0; args.real(2) > 0 && i < size; i += channels)
      total += luma(values + i, channels);
    move_from(total * static_cast<double>(channels) / static_cast<double>(size), values, size, 1);
    for (int64_t i = 0; channels == 3 && i < size; i += 3) {
      move_from(luma(values + i, 3), values + i, 3, 2);
      if (args.real(4) > 0) turn_hue(values + i, args.real(4) * (2 * draw(3) - 1));
    }
    // Every element of an image has a share in every other.
    double largest = 0;
    for (int64_t i = 0; i < size; ++i) {
      largest = std::max(
          {largest, std::fabs(values[i]), std::fabs(args.tensor(0).values[image * size + i])});
    }
    result.magnitudes.insert(result.magnitudes.end(), size, largest);
  }
  return round_integers(result);
}

}  // namespace tenon::test
