#include <cmath>
#include <cstdint>
#include <numbers>

#include "ops/rows/families.h"
#include "ops/table/pointwise_row.h"

namespace tenon::test {
namespace {

double floored_remainder(double a, double b) {
  const double truncated = std::fmod(a, b);
  return truncated != 0 && (truncated < 0) != (b < 0) ? truncated + b : truncated;
}

int64_t integer_remainder(int64_t a, int64_t b) { return b == 0 ? 0 : (a % b + b) % b; }

/// An infinite divisor counts as a huge one.
template <long double (*round)(long double)>
double whole_quotient(double a, double b) {
  long double quotient = static_cast<long double>(a) / b;
  // Whatever is too small to hold still has its sign.
  if (quotient == 0 && a != 0) quotient = std::signbit(quotient) ? -0.5 : 0.5;
  return static_cast<double>(round(quotient));
}
long double down(long double x) { return std::floor(x); }
long double inward(long double x) { return std::trunc(x); }

int64_t integer_fmod(int64_t a, int64_t b) { return b == 0 ? 0 : a % b; }
int64_t truncated_quotient(int64_t a, int64_t b) { return b == 0 ? 0 : a / b; }
int64_t floored_quotient(int64_t a, int64_t b) {
  return b == 0 ? 0 : (a - integer_remainder(a, b)) / b;
}

int64_t doubled(int64_t a, int64_t times) {
  auto bits = static_cast<uint64_t>(a);
  for (int i = 0; i < 64 && i != times; ++i) bits *= 2;
  return static_cast<int64_t>(bits);
}

int64_t halved(int64_t a, int64_t times) {
  for (int i = 0; i < 64 && i != times; ++i) a = floored_quotient(a, 2);
  return a;
}

Row bitwise(const char* op, int64_t (*exact)(int64_t a, int64_t b), int arity = 2) {
  return pointwise_row(
      op, arity, Gives::kCommon, nullptr,
      {.integer = exact, .differentiable = false, .takes = Takes::kIntegersAndBool});
}

Row bitwise_not_row() {
  Row row = bitwise(
      "bitwise_not", [](int64_t a, int64_t /*b*/) { return -a - 1; }, 1);
  row.reference = [of_integers = row.reference,
                   of_bools = unary("", Gives::kBool, F(a == 0)).reference](const Arguments& args) {
    return (args.tensor(0).dtype == TN_BOOL ? of_bools : of_integers)(args);
  };
  return row;
}

int64_t wrapping_power(int64_t base, int64_t exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  uint64_t factor = base;
  uint64_t result = 1;
  for (auto bits = static_cast<uint64_t>(exponent); bits != 0; bits /= 2, factor *= factor) {
    if (bits % 2 == 1) result *= factor;
  }
  return static_cast<int64_t>(result);
}

double larger(double a, double b) { return std::isnan(a) || a > b ? a : b; }
double smaller(double a, double b) { return std::isnan(a) || a < b ? a : b; }
double softplus(double x) { return x > 0 ? x + std::log1p(std::exp(-x)) : std::log1p(std::exp(x)); }
double sigmoid(double x) {
  return x > 0 ? 1 / (1 + std::exp(-x)) : std::exp(x) / (1 + std::exp(x));
}
double elu(double x, double alpha) { return x > 0 ? x : alpha * std::expm1(x); }

/// Newton's iteration in extended precision. From 0 it climbs straight to the root, as erf is
/// concave.
double inverse_erf(double y) {
  const long double size = std::fabs(y);
  if (!(size < 1)) return size == 1 ? y * kInfinity : kNaN;
  long double x = 0;
  for (long double step = 1; step > x * 1e-12L;) {
    const long double miss = size < 0.5 ? size - std::erf(x) : std::erfc(x) - (1 - size);
    step = miss * std::exp(x * x) / (2 * std::numbers::inv_sqrtpi_v<long double>);
    x += step;
  }
  return std::copysign(static_cast<double>(x), y);
}

constexpr Range kWithinOne{-0.9, 0.9};
constexpr double kSeluAlpha = 1.6732632423543772848;
constexpr double kSeluScale = 1.0507009873554804934;

}  // namespace

// An elementary function may be off by 2 ulps, and each further rounding adds to that.
Rows pointwise_rows() {
  using enum Gives;
  return {
      binary("add", kCommon, F(a + b)),
      binary("subtract", kCommon, F(a - b), {.takes = Takes::kNumbers}),
      binary("multiply", kCommon, F(a * b)),
      binary("divide", kFloating, F(a / b), {.b = kNonZero}),
      binary("remainder", kCommon, F(floored_remainder(a, b)),
             {.b = kNonZero, .integer = integer_remainder, .any_zero_sign = true}),
      binary("fmod", kCommon, F(std::fmod(a, b)), {.b = kNonZero, .integer = integer_fmod}),
      binary("floor_divide", kCommon, F(whole_quotient<down>(a, b)),
             {.ulps = 2, .b = kNonZero, .integer = floored_quotient}),
      binary("trunc_divide", kCommon, F(whole_quotient<inward>(a, b)),
             {.ulps = 2, .b = kNonZero, .integer = truncated_quotient}),
      binary("power", kCommon, F(std::pow(a, b)),
             {.ulps = 2, .a = kPositive, .integer = wrapping_power}),
      binary("maximum", kCommon, F(larger(a, b)), {.any_zero_sign = true}),
      binary("minimum", kCommon, F(smaller(a, b)), {.any_zero_sign = true}),

      binary("equal", kBool, F(a == b)),
      binary("not_equal", kBool, F(a != b)),
      binary("less", kBool, F(a < b)),
      binary("less_equal", kBool, F(a <= b)),
      binary("greater", kBool, F(a > b)),
      binary("greater_equal", kBool, F(a >= b)),
      binary("logical_and", kBool, F(a != 0 && b != 0)),
      binary("logical_or", kBool, F(a != 0 || b != 0)),
      binary("logical_xor", kBool, F((a != 0) != (b != 0))),
      unary("logical_not", kBool, F(a == 0)),
      unary("isnan", kBool, F(std::isnan(a))),
      unary("isinf", kBool, F(std::isinf(a))),

      bitwise("bitwise_and", [](int64_t a, int64_t b) { return a & b; }),
      bitwise("bitwise_or", [](int64_t a, int64_t b) { return a | b; }),
      bitwise("bitwise_xor", [](int64_t a, int64_t b) { return a ^ b; }),
      bitwise_not_row(),
      bitwise("left_shift", doubled),
      bitwise("right_shift", halved),

      unary("negative", kCommon, F(-a), {.takes = Takes::kNumbers}),
      unary("abs", kCommon, F(std::fabs(a))),
      unary("sign", kCommon, F(a > 0 ? 1 : (a < 0 ? -1 : a)), {.any_zero_sign = true}),
      unary("square", kCommon, F(a * a)),
      unary("floor", kCommon, F(std::floor(a))),
      unary("ceil", kCommon, F(std::ceil(a))),
      unary("round", kCommon, F(std::nearbyint(a))),
      unary("trunc", kCommon, F(std::trunc(a))),

      unary("sqrt", kFloating, F(std::sqrt(a)), {.a = kPositive}),
      unary("rsqrt", kFloating, F(1 / std::sqrt(a)), {.ulps = 1, .a = kPositive}),
      unary("exp", kFloating, F(std::exp(a)), {.ulps = 2}),
      unary("expm1", kFloating, F(std::expm1(a)), {.ulps = 2}),
      unary("log", kFloating, F(std::log(a)), {.ulps = 2, .a = kPositive}),
      unary("log1p", kFloating, F(std::log1p(a)), {.ulps = 2, .a = {-0.5, 2}}),
      unary("sin", kFloating, F(std::sin(a)), {.ulps = 2, .a = {-8, 8}}),
      unary("cos", kFloating, F(std::cos(a)), {.ulps = 2, .a = {-8, 8}}),
      unary("tanh", kFloating, F(std::tanh(a)), {.ulps = 3}),
      unary("erf", kFloating, F(std::erf(a)), {.ulps = 2}),
      unary("log2", kFloating, F(std::log2(a)), {.ulps = 2, .a = kPositive}),
      unary("log10", kFloating, F(std::log10(a)), {.ulps = 2, .a = kPositive}),
      unary("cbrt", kFloating, F(std::cbrt(static_cast<long double>(a))),
            {.ulps = 3, .a = kNonZero}),
      unary("tan", kFloating, F(std::tan(a)), {.ulps = 4, .a = {-1.2, 1.2}}),
      unary("asin", kFloating, F(std::asin(a)), {.ulps = 2, .a = kWithinOne}),
      unary("acos", kFloating, F(std::acos(a)), {.ulps = 2, .a = kWithinOne}),
      unary("atan", kFloating, F(std::atan(a)), {.ulps = 2}),
      binary("atan2", kFloating, F(std::atan2(a, b)), {.ulps = 3, .a = kNonZero}),
      unary("sinh", kFloating, F(std::sinh(a)), {.ulps = 3}),
      unary("cosh", kFloating, F(std::cosh(a)), {.ulps = 2}),
      unary("asinh", kFloating, F(std::asinh(a)), {.ulps = 3}),
      // musl gives a number for some negative arguments.
      unary("acosh", kFloating, F(a < 1 ? NAN : std::acosh(a)), {.ulps = 4, .a = {1.2, 4}}),
      unary("atanh", kFloating, F(std::atanh(a)), {.ulps = 3, .a = kWithinOne}),
      unary("gammaln", kFloating, F(std::lgamma(a)),
            {.ulps = 6, .a = {0.1, 0.9, true}, .magnitude = F(1), .differentiable_once = true}),
      unary("erfinv", kFloating, F(inverse_erf(a)), {.ulps = 4, .a = kWithinOne}),
      binary("xlogy", kFloating, F(a == 0 && !std::isnan(b) ? 0 : a * std::log(b)),
             {.ulps = 3, .b = kPositive, .any_zero_sign = true}),

      unary("relu", kCommon, F(larger(a, 0)), {.any_zero_sign = true}),
      unary("sigmoid", kFloating, F(sigmoid(a)), {.ulps = 3}),
      unary("softplus", kFloating, F(softplus(a)), {.ulps = 4}),
      unary("softsign", kFloating, F(a / (1 + std::fabs(a))), {.ulps = 1}),
      unary("relu6", kFloating, F(a <= 0 ? 0 : (a >= 6 ? 6 : a)), {.a = {-4, 10}}),
      unary("hard_swish", kFloating, F(a * (a <= -3 ? 0 : (a >= 3 ? 1 : (a + 3) / 6))),
            {.ulps = 2, .a = {-5, 5}}),
      unary("gelu", kFloating, F(a / 2 * std::erfc(-a / std::sqrt(2))),
            {.ulps = 2, .magnitude = F(a)}),
      unary(
          "gelu_tanh", kFloating,
          F(a / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (a + 0.044715 * a * a * a)))),
          {.ulps = 3, .magnitude = F(a)}),
      unary("silu", kFloating, F(static_cast<double>(a / (1 + std::exp(-1.0L * a)))), {.ulps = 4}),
      unary("selu", kFloating, F(kSeluScale * elu(a, kSeluAlpha)), {.ulps = 3}),
      binary("leaky_relu", kFloating, F(a > 0 ? a : a * b), {.any_zero_sign = true}),
      binary("elu", kFloating, F(elu(a, b)), {.ulps = 3, .any_zero_sign = true}),

      ternary("clip", kCommon, F(smaller(larger(a, b), c)),
              {.b = {-2, 0}, .c = {0, 2}, .any_zero_sign = true}),
      ternary("where", kCommonOfChoices, F(a != 0 ? b : c)),
  };
}

}  // namespace tenon::test
