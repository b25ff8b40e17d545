#include "ops/reference/spectra.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>

#include "ops/reference/lanes.h"

namespace tenon::test {
namespace {

using Complex = std::complex<double>;
using Signal = std::vector<Complex>;

/// Transforms each lane along an axis, once `complete` has had the chance to alter it.
template <class Complete>
Tensor transform(const Tensor& pairs, int64_t axis, int64_t length, int64_t kept, bool inverse,
                 const std::string& norm, Complete complete) {
  const auto n = static_cast<double>(length);
  double scale = norm == (inverse ? "backward" : "forward") ? 1 / n : 1;
  if (norm == "ortho") scale = 1 / std::sqrt(n);
  Signal roots;
  for (int64_t i = 0; i < length; ++i) {
    roots.push_back(
        std::polar(scale, (inverse ? 2 : -2) * std::numbers::pi * static_cast<double>(i) / n));
  }

  Shape shape(pairs.shape.begin(), pairs.shape.end() - 1);
  const Lanes from(shape, {axis});
  shape[wrap_index(axis, std::ssize(shape))] = kept;
  const Lanes to(shape, {axis});
  shape.push_back(2);
  Tensor result = filled(TN_FLOAT32, shape);
  result.magnitudes = result.values;
  for (int64_t lane = 0; lane < from.count; ++lane) {
    Signal signal(length);
    double energy = 0;
    for (int64_t i = 0; i < std::min(length, from.length); ++i) {
      const int64_t at = 2 * from.offset(lane, i);
      signal[i] = {pairs.values[at], pairs.values[at + 1]};
    }
    complete(signal);
    for (const Complex term : signal) energy += std::norm(term);
    for (int64_t k = 0; k < kept; ++k) {
      Complex sum = 0;
      for (int64_t i = 0; i < length; ++i) sum += signal[i] * roots[i * k % length];
      const int64_t at = 2 * to.offset(lane, k);
      result.values[at] = sum.real();
      result.values[at + 1] = sum.imag();
      result.magnitudes[at] = result.magnitudes[at + 1] =
          std::max(scale * std::sqrt(energy), std::abs(sum));
    }
  }
  return result;
}

}  // namespace

Tensor as_pairs(const Tensor& real) {
  Tensor pairs{TN_FLOAT32, real.shape};
  pairs.shape.push_back(2);
  for (const double value : real.values) pairs.values.insert(pairs.values.end(), {value, 0});
  return pairs;
}

Tensor dft(const Tensor& pairs, int64_t axis, int64_t length, int64_t kept, bool inverse,
           const std::string& norm) {
  return transform(pairs, axis, length, kept, inverse, norm, [](Signal& /*signal*/) {});
}

Tensor real_signal(const Tensor& pairs, int64_t axis, int64_t length, const std::string& norm) {
  const Tensor both = transform(pairs, axis, length, length, true, norm, [length](Signal& signal) {
    for (int64_t k = length / 2 + 1; k < length; ++k) signal[k] = std::conj(signal[length - k]);
  });
  Tensor result{TN_FLOAT32, Shape(both.shape.begin(), both.shape.end() - 1)};
  for (int64_t i = 0; i < both.size(); i += 2) {
    result.values.push_back(both.values[i]);
    result.magnitudes.push_back(both.magnitudes[i]);
  }
  return result;
}

}  // namespace tenon::test
