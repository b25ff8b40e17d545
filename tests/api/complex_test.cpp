// Complex arithmetic and its gradients, against std::complex.
#include <complex>
#include <set>

#include "support/checks.h"

namespace tenon::test {
namespace {

using Complex = std::complex<double>;
using Formula = Complex (*)(Complex a, Complex b);

std::set<tn_device> all_devices() {
  std::set<tn_device> devices;
  for (const Target& target : all_targets()) devices.insert(target.device);
  return devices;
}

Array complex_of(const Values& pairs, tn_device device = TN_CPU) {
  return call("view_as_complex", {Array({TN_FLOAT32, {std::ssize(pairs) / 2, 2}, pairs}, device)});
}

Array pairs_of(const Array& z) { return call("view_as_real", {z}); }

std::vector<Complex> numbers_in(const Array& array) {
  const Values pairs = pairs_of(call("astype", {array, tn_arg_dtype(TN_COMPLEX64)})).values();
  std::vector<Complex> numbers;
  for (size_t i = 0; i < pairs.size(); i += 2) numbers.emplace_back(pairs[i], pairs[i + 1]);
  return numbers;
}

void check_complex(const Array& actual, const std::vector<Complex>& expected) {
  const std::vector<Complex> numbers = numbers_in(actual);
  REQUIRE(numbers.size() == expected.size());
  for (size_t i = 0; i < numbers.size(); ++i) {
    INFO("element " << i << " is " << numbers[i] << ", expected " << expected[i]);
    CHECK(std::abs(numbers[i] - expected[i]) <= 5e-7 * (1 + std::abs(expected[i])));
  }
}

/// Checks `result`, which has an element for each pair from a and b, and the gradients of both.
void check_formula(const Array& result, Formula formula, const Array& a, const Array& b) {
  const std::vector<Complex> lefts = numbers_in(a);
  const std::vector<Complex> rights = numbers_in(b);
  const Complex seed(0.75, -0.5);
  const Array seeded = record("multiply", {result, complex_of({0.75, 0.5}, a.info().device)});
  record("real", {seeded}).backward();

  std::vector<Complex> values;
  std::vector<Complex> a_gradient(lefts.size());
  std::vector<Complex> b_gradient(rights.size());
  for (size_t i = 0; i < lefts.size(); ++i) {
    for (size_t j = 0; j < rights.size(); ++j) {
      values.push_back(formula(lefts[i], rights[j]));
      const auto slope = [&](Complex along_a, Complex along_b) {
        constexpr double kStep = 1e-6;
        const Complex rise = formula(lefts[i] + kStep * along_a, rights[j] + kStep * along_b) -
                             formula(lefts[i] - kStep * along_a, rights[j] - kStep * along_b);
        return (rise * std::conj(seed)).real() / (2 * kStep);
      };
      const auto imaginary = [](const Array& x) {
        return Complex(0, x.info().dtype == TN_COMPLEX64 ? 1 : 0);
      };
      a_gradient[i] += Complex(slope(1, 0), slope(imaginary(a), 0));
      b_gradient[j] += Complex(slope(0, 1), slope(0, imaginary(b)));
    }
  }
  check_complex(result, values);
  check_complex(a.grad(), a_gradient);
  check_complex(b.grad(), b_gradient);
}

ENGINE_TEST("complex arithmetic broadcasts, meets real arrays and has gradients", "[complex]") {
  const std::pair<const char*, Formula> cases[] = {
      {"add", [](Complex a, Complex b) { return a + b; }},
      {"subtract", [](Complex a, Complex b) { return a - b; }},
      {"multiply", [](Complex a, Complex b) { return a * b; }},
      {"divide", [](Complex a, Complex b) { return a / b; }}};
  for (const tn_device device : all_devices()) {
    for (const auto& [op, formula] : cases) {
      for (const int real_side : {-1, 0, 1}) {
        INFO(op << " on device " << device << ", with real operand " << real_side);
        Array a = call("reshape", {complex_of({1.5, -2, -0.5, 0.25}, device), Ints{2, 1}});
        Array b = complex_of({2, 1, -1.25, 0.5, 0.75, -3}, device);
        if (real_side == 0) a = call("imag", {a});
        if (real_side == 1) b = call("astype", {call("real", {b}), tn_arg_dtype(TN_FLOAT64)});
        a.require_grad();
        b.require_grad();
        const Array result = record(op, {a, b});
        CHECK(result.info().dtype == TN_COMPLEX64);
        check_formula(result, formula, a, b);
      }
    }
  }
}

ENGINE_TEST("abs, square, negative, where and mean take complex arrays", "[complex]") {
  for (const tn_device device : all_devices()) {
    const Array a = call("reshape", {complex_of({1.5, -2, -0.5, 0.25}, device), Ints{2, 1}});
    const Array b = complex_of({2, 1, -1.25, 0.5}, device);
    a.require_grad();
    b.require_grad();
    const Array sum = record("add", {record("abs", {a}), record("square", {b})});
    check_formula(
        record("negative", {sum}), [](Complex x, Complex y) { return -std::abs(x) - y * y; }, a, b);
    const Array is_first = call("greater", {call("real", {b}), 0});
    check_formula(
        record("where", {is_first, a, b}),
        [](Complex x, Complex y) { return y.real() > 0 ? x : y; }, a, b);
    const Array copies = record("tile", {a, Ints{4, 1, 1}});
    check_formula(
        record("divide", {record("mean", {copies, 0}), b}),
        [](Complex x, Complex y) { return x / y; }, a, b);
    CHECK_VALUES(pairs_of(call("sum", {b})), 0.75, 1.5);
    CHECK_VALUES(pairs_of(call("mean", {b})), 0.375, 0.75);
  }
}

ENGINE_TEST("complex arrays meet scalars, and compare", "[complex]") {
  const Array z = complex_of({3, 4, 2, 0, 0, 0});
  CHECK_VALUES(pairs_of(call("subtract", {1, z})), -2, -4, -1, 0, 1, 0);
  CHECK_VALUES(pairs_of(call("divide", {25, complex_of({3, 4})})), 3, -4);
  CHECK_VALUES(pairs_of(call("where", {z, z, 7})), 3, 4, 2, 0, 7, 0);
  CHECK_VALUES(call("where", {complex_of({0, 1, 0, 0}), 5, 7}), 5, 7);
  CHECK_VALUES(call("equal", {z, 2}), 0, 1, 0);
  CHECK_VALUES(call("equal", {z, call("conj", {z})}), 0, 1, 1);
  CHECK_VALUES(call("not_equal", {z, vector_of({3, 2, 1})}), 1, 0, 1);
  CHECK_VALUES(call("isnan", {complex_of({1, kNaN, kInfinity, 0})}), 1, 0);
  CHECK_VALUES(call("isinf", {complex_of({1, kNaN, kInfinity, 0})}), 0, 1);
  CHECK_VALUES(call("vector_norm", {z, 1}), 7);

  const Array earlier = call("copy", {z});
  in_place("multiply", {z, z});
  CHECK_VALUES(pairs_of(z), -7, 24, 4, 0, 0, 0);
  CHECK_VALUES(pairs_of(earlier), 3, 4, 2, 0, 0, 0);
  CHECK_FAILS(attempt("less", {z, z}), TN_ERROR_ARGUMENT, "less", "complex64");
  CHECK_FAILS(attempt("exp", {z}), TN_ERROR_ARGUMENT, "exp", "complex64");
}

ENGINE_TEST("complex arithmetic neither overflows early nor makes NaN at zero", "[complex]") {
  const Array extreme = complex_of({0x3p100, 0x4p100, 0x3p-100, 0x4p-100});
  CHECK_VALUES(call("abs", {extreme}), 0x5p100, 0x5p-100);
  CHECK_VALUES(pairs_of(call("divide", {extreme, extreme})), 1, 0, 1, 0);
  CHECK_VALUES(pairs_of(call("multiply", {complex_of({kInfinity, 1}), 2})), kInfinity, 2);
  const Array zero = complex_of({0, 0});
  zero.require_grad();
  record("abs", {zero}).backward();
  CHECK_VALUES(pairs_of(zero.grad()), 0, 0);
}

ENGINE_TEST("a real array is its own real part and conjugate", "[complex]") {
  const Array x = vector_of({1, -2}, TN_INT32);
  CHECK_MATCHES(call("real", {x}), x.read());
  CHECK_MATCHES(call("conj", {x}), x.read());
  CHECK_MATCHES(call("imag", {x}), filled(TN_INT32, {2}));
}

}  // namespace
}  // namespace tenon::test
