// Transforms, inverses and norms, at sizes and values that the op table cannot hold.
#include <cmath>
#include <numbers>

#include "ops/reference/matrices.h"
#include "ops/reference/spectra.h"
#include "support/checks.h"

namespace tenon::test {
namespace {

Array matrix_of(const Values& values, tn_dtype dtype = TN_FLOAT64) {
  const int64_t n = std::llround(std::sqrt(values.size()));
  return Array(cast({dtype, {n, n}, values}, dtype));
}

ENGINE_TEST("fft is accurate at every kind of length", "[numerics]") {
  Random random("fft lengths");
  Ints lengths = count_to(140);
  lengths.erase(lengths.begin());
  // Three stages, two large radices, and a prime that is reached after a stage.
  lengths.insert(lengths.end(), {2048, 37 * 41, 6 * 131, 1009});
  for (const int64_t n : lengths) {
    INFO("length " << n);
    const Tensor pairs = uniform(random, {n, 2});
    const Array spectrum = call("fft", {call("view_as_complex", {Array(pairs)})});
    CHECK_MATCHES(call("view_as_real", {spectrum}), dft(pairs, 0, n, n, false), 8);
  }
}

ENGINE_TEST("long lines are cut, padded and transformed along any axis", "[numerics]") {
  Random random("long lines");
  const Tensor pairs = uniform(random, {4101, 3, 2});
  const Array z = call("view_as_complex", {Array(pairs)});
  // Both are too long for the CPU to take in one piece, and the second is odd.
  for (const int64_t n : {4100, 4125}) {
    INFO("length " << n);
    CHECK_MATCHES(call("view_as_real", {call("ifft", {z, n, 0, "ortho"})}),
                  dft(pairs, 0, n, n, true, "ortho"), 8);
    CHECK_MATCHES(call("irfft", {z, n, 0}), real_signal(pairs, 0, n, "backward"), 8);
  }
}

ENGINE_TEST("a long transform is accurate, and irfft undoes it", "[numerics]") {
  Random random("long fft");
  for (const int64_t n : {1 << 18, 100'003}) {
    INFO("length " << n);
    Tensor signal = uniform(random, {n});
    const Array spectrum = call("rfft", {Array(signal)});
    const Values pairs = call("view_as_real", {spectrum}).values();
    for (const int64_t k : {int64_t{1}, n / 3, n / 2}) {
      double re = 0;
      double im = 0;
      for (int64_t i = 0; i < n; ++i) {
        const double turns = static_cast<double>(i * k % n) / static_cast<double>(n);
        re += signal.values[i] * std::cos(2 * std::numbers::pi * turns);
        im -= signal.values[i] * std::sin(2 * std::numbers::pi * turns);
      }
      CHECK(std::hypot(pairs[2 * k] - re, pairs[2 * k + 1] - im) < 1e-6 * std::sqrt(n));
    }
    signal.magnitudes.assign(n, 1);
    CHECK_MATCHES(call("irfft", {spectrum, n}), signal, 16);
  }
}

ENGINE_TEST("inv handles a dense matrix of several panels", "[numerics]") {
  constexpr int64_t kSize = 100;
  Random random("dense inverse");
  const Tensor matrix = uniform(random, {kSize, kSize}, -1, 1, TN_FLOAT64);
  Tensor expected = inverse_of(matrix);
  const double size = largest_singular_value(expected);
  // The error that the matrix's condition allows.
  expected.magnitudes.assign(expected.size(), size * size * largest_singular_value(matrix));
  CHECK_MATCHES(call("inv", {Array(matrix)}), expected, 1);
}

ENGINE_TEST("inv tells a singular matrix from a badly scaled one", "[numerics]") {
  Random random("singular matrices");
  for (int i = 0; i < 200; ++i) {
    // Products of whole numbers are exact, so the rank is truly short.
    const int64_t n = random.integer(2, 40);
    const auto factor = [&](const Shape& shape) {
      return Array(cast(uniform(random, shape, -9, 9, TN_INT32), TN_FLOAT32));
    };
    CHECK_FAILS(attempt("inv", {call("matmul", {factor({n, n - 1}), factor({n - 1, n})})}),
                TN_ERROR_ARGUMENT, "singular");
  }
  const Tensor scaled{TN_FLOAT64, {2, 2}, {0x1p-200, -0x1p200, -0x1p-200, 0x1p201}};
  CHECK_MATCHES(call("inv", {matrix_of({0x1p201, 0x1p200, 0x1p-200, 0x1p-200})}), scaled);
  CHECK_VALUES(call("inv", {matrix_of({1, 1, 1, 1 + 0x1p-23}, TN_FLOAT32)}), 0x1p23 + 1, -0x1p23,
               -0x1p23, 0x1p23);
}

ENGINE_TEST("a matrix that is not finite spoils only its own inverse", "[numerics]") {
  const Array stack({TN_FLOAT32, {3, 2, 2}, {kInfinity, 0, 0, 1, 2, 2, 2, 4, 1, kNaN, 0, 1}});
  CHECK_VALUES(call("inv", {stack}), kNaN, kNaN, kNaN, kNaN, 1, -0.5, -0.5, 0.5, kNaN, kNaN, kNaN,
               kNaN);
}

ENGINE_TEST("a norm's gradient at zero is zero", "[numerics]") {
  for (const double ord : {2.0, 1.0, 0.5, 3.0, -1.0, kInfinity}) {
    INFO("ord " << ord);
    const Array x = leaf({0, 0});
    record("vector_norm", {x, ord}).backward();
    CHECK_VALUES(x.grad(), 0, 0);
  }
  const Array matrix = zeros({2, 2});
  matrix.require_grad();
  record("matrix_norm", {matrix, 2}).backward();
  CHECK_VALUES(matrix.grad(), 0, 0, 0, 0);
}

}  // namespace
}  // namespace tenon::test
