// The elementary functions over their whole domains, where the op table draws only from the middle,
// and the conversions over whole blocks. Each runs on every instruction set.
#include <cmath>

#include "support/checks.h"

namespace tenon::test {
namespace {

using Exact = long double (*)(long double, long double);
#define EXACT(...) \
  [](long double a, [[maybe_unused]] long double b) -> long double { return __VA_ARGS__; }

/// Values of every size and sign, with more of them near 1 and near the multiples of pi / 2.
Tensor spread_values(Random& random, tn_dtype dtype) {
  const int most = format_of(dtype).max_exponent;
  Tensor x = filled(dtype, {6007});
  for (double& value : x.values) {
    const double tiny = std::exp2(random.real(-50, 0)) * random.pick({-1, 1});
    value = random.pick({std::exp2(random.real(-most - 20, most)), std::exp2(random.real(-12, 24)),
                         random.real(0, 1), random.real(0, 12), random.real(0, 750), 1 + tiny,
                         std::acos(0.0) * std::round(std::exp2(random.real(0, 20))) + tiny});
    value = convert(dtype, value * random.pick({-1, 1}));
  }
  return x;
}

/// Bisection, since erf rises.
long double erf_root(long double y) {
  const long double size = std::fabs(y);
  if (size >= 1) return size == 1 ? y * kInfinity : kNaN;
  long double low = size / 2;
  long double high = 8 * size;
  for (int step = 0; step < 64; ++step) {
    const long double middle = (low + high) / 2;
    (size < 0.5 ? std::erf(middle) < size : std::erfc(middle) > 1 - size) ? low = middle
                                                                          : high = middle;
  }
  return std::copysign(low, y);
}

bool c_library_is_accurate([[maybe_unused]] const std::string& op) {
#ifdef __MINGW32__
  for (const char* rough : {"sin", "cos", "tan", "acos", "acosh", "gammaln"}) {
    if (op != rough) continue;
    WARN("skipped: MinGW's " << op << ", the reference here, is not accurate over its domain");
    return false;
  }
#endif
  return true;
}

ENGINE_TEST("elementary functions keep their accuracy over their domains", "[functions]") {
  struct Function {
    const char* op;
    double ulps;
    Exact exact;
    bool is_binary = false;
  };
  const Function functions[] = {{"exp", 2, EXACT(std::exp(a))},
                                {"expm1", 2, EXACT(std::expm1(a))},
                                {"log", 2, EXACT(std::log(a))},
                                {"log1p", 2, EXACT(std::log1p(a))},
                                {"log2", 2, EXACT(std::log2(a))},
                                {"log10", 2, EXACT(std::log10(a))},
                                {"sin", 2, EXACT(std::sin(a))},
                                {"cos", 2, EXACT(std::cos(a))},
                                {"tan", 4, EXACT(std::tan(a))},
                                {"asin", 2, EXACT(std::asin(a))},
                                {"acos", 2, EXACT(std::acos(a))},
                                {"atan", 2, EXACT(std::atan(a))},
                                {"sinh", 3, EXACT(std::sinh(a))},
                                {"cosh", 2, EXACT(std::cosh(a))},
                                {"tanh", 3, EXACT(std::tanh(a))},
                                {"asinh", 3, EXACT(std::asinh(a))},
                                // musl's acoshl gives a number for some negative arguments.
                                {"acosh", 4, EXACT(a < 1 ? NAN : std::acosh(a))},
                                {"atanh", 3, EXACT(std::atanh(a))},
                                {"cbrt", 3, EXACT(std::cbrt(a))},
                                {"erf", 2, EXACT(std::erf(a))},
                                {"erfinv", 4, EXACT(erf_root(a))},
                                {"gammaln", 6, EXACT(std::lgamma(a))},
                                {"atan2", 3, EXACT(std::atan2(a, b)), true},
                                {"fmod", 0, EXACT(std::fmod(a, b)), true}};
  Random random("functions");
  for (const tn_dtype dtype : {TN_FLOAT32, TN_FLOAT64}) {
    const Tensor a = spread_values(random, dtype);
    const Tensor b = spread_values(random, dtype);
    const Array first(a);
    const Array second(b);
    for (const Function& function : functions) {
      INFO(function.op << " in " << tn_dtype_name(dtype));
      const std::string op = function.op;
      if (!c_library_is_accurate(op)) continue;
      Tensor expected = a;
      for (int64_t i = 0; i < a.size(); ++i) {
        expected.values[i] = static_cast<double>(function.exact(a.values[i], b.values[i]));
        if (op == "gammaln")
          expected.magnitudes.push_back(std::fmax(1, std::fabs(expected.values[i])));
      }
      on_each_cpu_target([&] {
        CHECK_MATCHES(call(function.op, function.is_binary ? Args{first, second} : Args{first}),
                      expected, function.ulps);
      });
    }
  }
}

ENGINE_TEST("the logarithm of a power of its base is a whole number", "[functions]") {
  for (const tn_dtype dtype : {TN_FLOAT32, TN_FLOAT64}) {
    for (const int base : {2, 10}) {
      Values powers;
      Values exponents;
      // Up to 5^10 for float32, and 5^22 for float64, a power of ten is exact.
      const size_t count = base == 2 ? 120 : (dtype == TN_FLOAT32 ? 11 : 23);
      while (powers.size() < count) {
        exponents.push_back(static_cast<double>(powers.size()));
        powers.push_back(powers.empty() ? 1 : powers.back() * base);
      }
      on_each_cpu_target([&] {
        CHECK(call(base == 2 ? "log2" : "log10", {vector_of(powers, dtype)}).values() == exponents);
      });
    }
  }
}

ENGINE_TEST("common powers follow pow, whatever their neighbours' exponents", "[functions]") {
  Random random("powers");
  for (const tn_dtype dtype : {TN_FLOAT32, TN_FLOAT64}) {
    Tensor x = spread_values(random, dtype);
    std::ranges::copy(Values{0, -0.0, kInfinity, -kInfinity, kNaN}, x.values.begin());
    for (const double exponent : {3.0, 0.5, -1.0, -0.5, -2.0}) {
      INFO("to " << exponent << " in " << tn_dtype_name(dtype));
      Tensor expected = x;
      for (double& value : expected.values)
        value = static_cast<double>(std::pow(static_cast<long double>(value), exponent));
      const Array both(Tensor{dtype, {2}, {exponent, 1.25}});
      on_each_cpu_target([&] {
        const Array alone = call("power", {Array(x), exponent});
        CHECK_MATCHES(alone, expected, 2);
        const Array mixed = call("power", {call("expand_dims", {Array(x), 1}), both});
        CHECK_MATCHES(call("take", {mixed, Array(Tensor{TN_INT64, {}, {0}}), 1}), alone.read());
      });
    }
  }
}

ENGINE_TEST("long rows convert as single elements do", "[functions]") {
  Random random("conversions");
  for (const tn_dtype from : kAllDtypes) {
    Tensor x = filled(from, {1009});
    for (int64_t i = 0; i < x.size(); ++i) {
      // The first blocks hold nothing that a vector could not convert to int32.
      const double usual = random.pick(
          {0.0, random.real(-3, 3), random.real(-300, 300), std::exp2(random.real(-26, 15))});
      const double odd = random.pick({kNaN, kInfinity, -0.0, 65520.0, 1 + 0x1p-11, 1 + 0x3p-8,
                                      0x1p-25, 0x1p31, -0x1p31, 1e12});
      const bool takes_odd =
          i > 500 && random.one_in(9) && (is_floating(from) || std::isfinite(odd));
      x.values[i] = convert(from, takes_odd ? odd : usual);
    }
    for (const tn_dtype to : kAllDtypes) {
      INFO(tn_dtype_name(from) << " to " << tn_dtype_name(to));
      Tensor given = x;
      // The reference leaves these to the tests of saturation.
      for (double& value : given.values)
        value = is_floating(to) || std::isfinite(value) ? value : 7;
      on_each_cpu_target([&] {
        CHECK_MATCHES(call("astype", {Array(given), tn_arg_dtype(to)}), cast(given, to));
      });
    }
  }
}

ENGINE_TEST("16-bit floats change sign exactly", "[functions]") {
  Random random("signs");
  for (const tn_dtype dtype : {TN_FLOAT16, TN_BFLOAT16}) {
    Tensor x = uniform(random, {3, 32}, -9, 9, dtype);
    std::ranges::copy(Values{0, -0.0, kInfinity, -kInfinity, kNaN}, x.values.begin());
    Tensor negated = x;
    Tensor sizes = x;
    for (double& value : negated.values) value = -value;
    for (double& value : sizes.values) value = std::fabs(value);
    CHECK_MATCHES(call("negative", {Array(x)}), negated);
    CHECK_MATCHES(call("abs", {Array(x)}), sizes);
  }
}

ENGINE_TEST("narrow integers divide exactly", "[functions]") {
  Random random("quotients");
  for (const tn_dtype dtype : {TN_UINT8, TN_INT32}) {
    Tensor a = filled(dtype, {20011});
    Tensor b = a;
    Tensor quotients = a;
    Tensor rests = a;
    for (int64_t i = 0; i < a.size(); ++i) {
      const auto draw = [&] {
        const int64_t any = random.integer(INT32_MIN, INT32_MAX) >> random.integer(0, 31);
        return static_cast<int64_t>(
            convert(dtype, static_cast<double>(random.one_in(9) ? INT32_MIN : any)));
      };
      const int64_t top = draw();
      const int64_t bottom = draw();
      a.values[i] = static_cast<double>(top);
      b.values[i] = static_cast<double>(bottom);
      if (bottom == 0) continue;
      const int64_t quotient = top / bottom;
      quotients.values[i] = convert(dtype, static_cast<double>(quotient));
      rests.values[i] = static_cast<double>(top % bottom);
    }
    on_each_cpu_target([&] {
      CHECK_MATCHES(call("trunc_divide", {Array(a), Array(b)}), quotients);
      CHECK_MATCHES(call("fmod", {Array(a), Array(b)}), rests);
    });
  }
}

ENGINE_TEST("a number outside a narrow dtype is not wrapped before it is used", "[functions]") {
  on_each_cpu_target([] {
    const Array bytes = vector_of({0, 44, 255}, TN_UINT8);
    CHECK_VALUES(call("less", {bytes, 300}), 1, 1, 1);
    CHECK_VALUES(call("greater", {bytes, -1}), 1, 1, 1);
    CHECK_VALUES(call("floor_divide", {bytes, 300}), 0, 0, 0);
    CHECK_VALUES(call("equal", {vector_of({0, 1}, TN_INT32), int64_t{1} << 32}), 0, 0);
    CHECK_VALUES(call("less", {vector_of({-1, 1, -128}, TN_INT8), bytes}), 1, 1, 1);
    const Array truths = vector_of({0, 1}, TN_BOOL);
    CHECK(call("add", {truths, truths}).bytes() == Bytes{0, 1});
  });
}

#undef EXACT

}  // namespace
}  // namespace tenon::test
