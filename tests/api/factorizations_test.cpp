// Factorisations of the matrices whose factors are not unique, are extreme, or do not exist.
#include <algorithm>
#include <cmath>

#include "support/checks.h"

namespace tenon::test {
namespace {

Array turned(const Array& x) { return call("transpose", {x}); }
Array matrix_product(const Array& a, const Array& b) { return call("matmul", {a, b}); }

Array variable(const Shape& shape, const Values& values) {
  Array x({TN_FLOAT64, shape, values});
  x.require_grad();
  return x;
}

/// Within rounding of the largest element.
void check_close(const Array& actual, Tensor expected) {
  constexpr double kUlps = 200;
  double largest = 0;
  for (const double value : expected.values) largest = std::max(largest, std::fabs(value));
  expected.magnitudes.assign(expected.values.size(), largest);
  CHECK_MATCHES(actual, expected, kUlps);
}

void check_orthonormal(const Array& columns) {
  const int64_t n = columns.shape()[1];
  Tensor identity = filled(TN_FLOAT64, {n, n});
  for (int64_t i = 0; i < n; ++i) identity.values[i * n + i] = 1;
  check_close(matrix_product(turned(columns), columns), identity);
}

void check_factors(const Tensor& matrix) {
  const Array x(matrix);
  for (const bool is_full : {false, true}) {
    const std::vector<Array> qr = call_many("qr", {x, is_full}, 2);
    check_orthonormal(qr[0]);
    check_close(matrix_product(qr[0], call("triu", {qr[1]})), matrix);

    const std::vector<Array> svd = call_many("svd", {x, is_full}, 3);
    const Array v = turned(svd[2]);
    check_orthonormal(svd[0]);
    check_orthonormal(v);
    const Values s = svd[1].values();
    CHECK((std::is_sorted(s.rbegin(), s.rend()) && s.back() >= 0));
    const auto leading = [&](const Array& vectors) {
      return call("slice", {vectors, Ints{0, 0}, Ints{vectors.shape()[0], std::ssize(s)}});
    };
    check_close(matrix_product(call("multiply", {leading(svd[0]), svd[1]}), turned(leading(v))),
                matrix);
    if (!is_full) continue;
    CHECK(Ints{qr[0].shape()[1], svd[0].shape()[1], v.shape()[1]} ==
          Ints{matrix.shape[0], matrix.shape[0], matrix.shape[1]});
  }
  if (matrix.shape[0] != matrix.shape[1]) return;
  const Array symmetric = call("add", {x, turned(x)});
  const std::vector<Array> pairs = call_many("eigh", {symmetric}, 2);
  check_orthonormal(pairs[1]);
  check_close(matrix_product(call("multiply", {pairs[1], pairs[0]}), turned(pairs[1])),
              symmetric.read());
}

ENGINE_TEST("factors are orthonormal and multiply back, whatever the rank and scale",
            "[numerics]") {
  Random random("awkward matrices");
  for (const Shape& shape : {Shape{9, 4}, Shape{4, 9}, Shape{50, 50}}) {
    INFO(to_text(shape));
    const Tensor plain = uniform(random, shape, -1, 1, TN_FLOAT64);
    check_factors(plain);
    check_factors(filled(TN_FLOAT64, shape, 0));
    check_factors(filled(TN_FLOAT64, shape, 3));
    for (const double scale : {1e-290, 1e290}) {
      check_factors(call("multiply", {Array(plain), scale}).read());
    }
    Tensor hilbert = plain;
    for (int64_t i = 0; i < hilbert.size(); ++i) {
      const int64_t place = 1 + i / shape[1] + i % shape[1];
      hilbert.values[i] = 1 / static_cast<double>(place);
    }
    check_factors(hilbert);
  }
}

ENGINE_TEST("a matrix too large for the cache is factorised in blocks", "[numerics]") {
  Random random("a large matrix");
  const Tensor matrix = uniform(random, {700, 50}, -1, 1, TN_FLOAT64);
  const std::vector<Array> qr = call_many("qr", {Array(matrix), false}, 2);
  check_orthonormal(qr[0]);
  check_close(matrix_product(qr[0], qr[1]), matrix);
}

ENGINE_TEST("svd finds a singular value that the Gram matrix loses", "[numerics]") {
  // Läuchli's matrix, whose singular values are sqrt(2 + e^2) and e.
  const Array x({TN_FLOAT64, {3, 2}, {1, 1, 1e-10, 0, 0, 1e-10}});
  const Tensor expected{TN_FLOAT64, {2}, {std::sqrt(2), 1e-10}, {1, 1}};
  CHECK_MATCHES(call_many("svd", {x}, 3)[1], expected, 4);
}

ENGINE_TEST("a matrix that is not finite spoils only its own factors", "[numerics]") {
  for (const double bad : {kNaN, kInfinity, -kInfinity}) {
    const Array stack({TN_FLOAT32, {2, 2, 2}, {4, 0, bad, 1, 4, 0, 0, 1}});
    CHECK_VALUES(call("cholesky", {stack}), kNaN, kNaN, kNaN, kNaN, 2, 0, 0, 1);
    CHECK_VALUES(call("solve", {stack, vector_of({2, 3})}), kNaN, kNaN, 0.5, 3);
    CHECK_VALUES(call_many("qr", {stack}, 2)[1], kNaN, kNaN, kNaN, kNaN, 4, 0, 0, 1);
    CHECK_VALUES(call_many("eigh", {stack}, 2)[0], kNaN, kNaN, 1, 4);
    CHECK_VALUES(call_many("svd", {stack}, 3)[1], kNaN, kNaN, 4, 1);
    CHECK_VALUES(call("matrix_norm", {stack, 2}), kNaN, 4);
    CHECK_VALUES(call_many("qr", {Array({TN_FLOAT32, {1, 2}, {1, bad}})}, 2)[0], kNaN);
  }
}

ENGINE_TEST("solve refuses the matrices that inv refuses", "[numerics]") {
  Random random("singular systems");
  for (int i = 0; i < 200; ++i) {
    const int64_t n = random.integer(2, 40);
    const auto factor = [&](const Shape& shape) {
      return Array(cast(uniform(random, shape, -9, 9, TN_INT32), TN_FLOAT32));
    };
    CHECK_FAILS(
        attempt("solve", {matrix_product(factor({n, n - 1}), factor({n - 1, n})), factor({n})}),
        TN_ERROR_ARGUMENT, "singular");
  }
  const Array scaled({TN_FLOAT64, {2, 2}, {0x1p201, 0x1p200, 0x1p-200, 0x1p-200}});
  CHECK_VALUES(call("solve", {scaled, vector_of({0x3p200, 0x2p-200}, TN_FLOAT64)}), 1, 1);
}

ENGINE_TEST("det is not spoilt by a partial product that overflows", "[numerics]") {
  const Array x({TN_FLOAT64, {3, 3}, {0x1p600, 0, 0, 0, 0x1p600, 0, 0, 0, -0x1p-900}});
  CHECK_VALUES(call("det", {x}), -0x1p300);
}

ENGINE_TEST("equal eigenvalues and singular values have gradients", "[autograd]") {
  for (const auto& [op, results, place] : {std::tuple("eigh", 2, 0), std::tuple("svd", 3, 1)}) {
    const Array x = variable({2, 2}, {3, 0, 0, 3});
    record("sum", {call_many(op, {x}, results, TN_RECORD)[place]}).backward();
    check_close(x.grad(), {TN_FLOAT64, {2, 2}, {1, 0, 0, 1}});
  }
}

ENGINE_TEST("vectors that only complete a basis refuse a gradient by name", "[autograd]") {
  const auto backward = [](const char* op, int results, int place) {
    const Array x = variable({2, 1}, {3, 4});
    const Array total = record("sum", {call_many(op, {x, true}, results, TN_RECORD)[place]});
    return tn_backward(total.handle(), 0, TN_GRAD_REPLACE, 0);
  };
  CHECK_FAILS(backward("qr", 2, 0), TN_ERROR_UNSUPPORTED, "qr", "complete");
  CHECK_FAILS(backward("svd", 3, 0), TN_ERROR_UNSUPPORTED, "svd", "full_matrices");
  const Array x = variable({2, 1}, {3, 4});
  call_many("svd", {x, true}, 3, TN_RECORD)[1].backward();
  check_close(x.grad(), {TN_FLOAT64, {2, 1}, {0.6, 0.8}});
}

}  // namespace
}  // namespace tenon::test
