// Stockham's form of the mixed-radix method. A stage sees (2, radix * rest, lanes) as a matrix of
// 2 * radix rows and transforms its columns in one product. It then turns each element by its
// twiddle and moves the radix into the lanes, so that the result ends up in its natural order.
// A length with no small factor becomes a convolution, by Bluestein's method.
#include "ops/signal/dft.h"

#include <bit>
#include <cmath>
#include <numbers>
#include <vector>

#include "array/compute.h"
#include "array/families/fourier.h"
#include "array/view.h"
#include "ops/core/creation.h"
#include "ops/core/pointwise.h"
#include "ops/indexing/padding.h"
#include "ops/linalg/matmul.h"

namespace tn {
namespace {

// A product of this size costs about as much as the passes over memory around it.
constexpr int64_t kBestRadix = 32;
// The rounding errors of a longer sum would exceed those of Bluestein's three transforms.
constexpr int64_t kLargestRadix = 61;
constexpr double kTurn = 2 * std::numbers::pi;

// 1 if the length has no factor that is small enough.
int64_t radix_of(int64_t length) {
  for (int64_t radix = kBestRadix; radix > 1; --radix) {
    if (length % radix == 0) return radix;
  }
  for (int64_t radix = kBestRadix + 1; radix <= kLargestRadix; ++radix) {
    if (length % radix == 0) return radix;
  }
  return 1;
}

// The transform as a real matrix of four blocks: cos, sin above -sin, cos.
Tensor dft_matrix(int64_t radix, Backend& backend) {
  // In steps of a quarter of the smallest angle, so that the sines are among them.
  const int64_t steps = 4 * radix;
  std::vector<float> cosines(steps);
  for (int64_t step = 0; step < steps; ++step) {
    const double angle = kTurn * static_cast<double>(step) / static_cast<double>(steps);
    cosines[step] = step % (2 * radix) == radix ? 0 : static_cast<float>(std::cos(angle));
  }
  std::vector<float> matrix;
  matrix.reserve(steps * radix);
  for (int64_t row = 0; row < 2 * radix; ++row) {
    for (int64_t column = 0; column < 2 * radix; ++column) {
      const int64_t quarters = 4 + row / radix - column / radix;
      matrix.push_back(cosines[(4 * row * column + quarters * radix) % steps]);
    }
  }
  return from_host(matrix.data(), {2 * radix, 2 * radix}, DType::kFloat32, backend);
}

Tensor progression(const Dims& shape, Scalar start, Scalar step, Backend& backend) {
  return reshaped(sequence(element_count(shape), start, step, start.dtype(), backend), shape);
}

// Complex factors are kept as three planes: minus the imaginary part, the real part and the
// imaginary part. These are exp(-i angle), for float64 angles whose first axis has size 1.
Tensor rotations(const Tensor& angles) {
  Dims planes(angles.rank(), 1);
  planes[0] = 3;
  const Tensor phases = progression(planes, -kTurn / 4, kTurn / 4, angles.backend());
  return cast(apply<math::Cos>(angles + phases), DType::kFloat32);
}

Tensor swap_parts(const Tensor& planes) { return view::flip(planes, 0); }

Tensor times(const Tensor& planes, const Tensor& factors) {
  return add_reusing(planes * view::narrow(factors, 0, 1, 1),
                     swap_parts(planes) * view::narrow(factors, 0, 0, 2, 2));
}

// Since 2 j k = j^2 + k^2 - (k - j)^2, the transform is a convolution with a chirp, between two
// products with its conjugate.
Tensor bluestein(const Tensor& planes) {
  Backend& backend = planes.backend();
  const int64_t length = planes.shape[1];
  const auto padded = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(2 * length - 1)));
  const Tensor lags = progression({1, 2 * length - 1, 1}, 1 - length, 1, backend);
  const Tensor half_steps = apply<math::Remainder>(lags * lags, Scalar(2 * length));
  const Tensor chirp =
      rotations(cast(half_steps, DType::kFloat64) * (kTurn / 2 / static_cast<double>(length)));
  const auto spectrum = [padded](const Tensor& signal) {
    return dft(pad_with(signal, 1, 0, padded - signal.shape[1], 0), false);
  };

  const Tensor conjugate = view::narrow(chirp, 0, 1, 2, -1);
  const Tensor filter = pad_with(spectrum(conjugate) / static_cast<double>(padded), 0, 1, 0, 0);
  backend.copy(view::narrow(filter, 0, 0, 1), apply<math::Negative>(view::narrow(filter, 0, 2, 1)));

  const auto from_lag_zero = [length](const Tensor& x) {
    return view::narrow(x, 1, length - 1, length);
  };
  const Tensor weights = from_lag_zero(chirp);
  return times(from_lag_zero(dft(times(spectrum(times(planes, weights)), filter), true)), weights);
}

Tensor forward(Tensor planes) {
  Backend& backend = planes.backend();
  const Dims shape = planes.shape;
  while (planes.shape[1] > 1) {
    const int64_t length = planes.shape[1];
    const int64_t lanes = planes.shape[2];
    const int64_t radix = radix_of(length);
    if (radix == 1) return reshaped(bluestein(planes), shape);
    const int64_t rest = length / radix;
    planes = matmul(dft_matrix(radix, backend), reshaped(planes, {2 * radix, rest * lanes}));
    if (rest == 1) break;
    const Tensor angles =
        progression({1, radix, 1, 1}, 0.0, kTurn / static_cast<double>(length), backend) *
        progression({1, 1, rest, 1}, 0.0, 1.0, backend);
    planes = times(reshaped(planes, {2, radix, rest, lanes}), rotations(angles));
    planes = reshaped(view::swap_axes(planes, 1, 2), {2, rest, radix * lanes});
  }
  return reshaped(planes, shape);
}

}  // namespace

Tensor dft(const Tensor& planes, bool inverse) {
  Backend& backend = planes.backend();
  if (backend.offers(family::Fourier{planes, planes, planes.shape[1], inverse})) {
    Tensor result = empty(planes.shape, DType::kFloat32, backend);
    backend.run(family::Fourier{result, planes, planes.shape[1], inverse});
    return result;
  }
  return inverse ? swap_parts(forward(swap_parts(planes))) : forward(planes);
}

}  // namespace tn
