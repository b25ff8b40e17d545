// The formulas' elementary functions on the CPU. Compiled once per target.
//
// float32 uses Highway's polynomials, which hold only inside a range, so each is wrapped to follow
// IEEE 754 outside it. float64, and the rarer functions, come from usual_range-inl.h. Where that
// gives up, and on the old targets that it does not serve, they go lane by lane through the C
// library.
#if defined(TN_CPU_SIMD_FUNCTIONS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TN_CPU_SIMD_FUNCTIONS_INL_H
#undef TN_CPU_SIMD_FUNCTIONS_INL_H
#else
#define TN_CPU_SIMD_FUNCTIONS_INL_H
#endif

#include <cmath>
#include <numbers>

#include "cpu/rare_functions.h"
#include "cpu/simd/lanes-inl.h"
#include "cpu/simd/usual_range-inl.h"
#include "math/special.h"

// After the setup.
#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace tn::cpu::HWY_NAMESPACE {

template <class D>
inline constexpr bool kIsVectorised = sizeof(hn::TFromD<D>) == 4 && HWY_TARGET != HWY_SCALAR;

template <class D, class Function>
HWY_INLINE Lanes<D> each_lane(Lanes<D> a, Lanes<D> b, Function function) {
  hn::TFromD<D> left[kLanes<Lanes<D>>];
  hn::TFromD<D> right[kLanes<Lanes<D>>];
  store(a, left);
  store(b, right);
  for (int64_t i = 0; i < kLanes<Lanes<D>>; ++i) left[i] = function(left[i], right[i]);
  return load<Lanes<D>>(left);
}

#define TN_FROM_LIBM(name, x) \
  each_lane(x, x, [](auto lane, auto /*unused*/) { return std::name(lane); })

// Without an instruction for it, Highway rounds through an integer and loses the sign of zero.
#define TN_ROUNDING(name, operation, standard)             \
  template <class D>                                       \
  HWY_INLINE Lanes<D> name(Lanes<D> x) {                   \
    if constexpr (HWY_ARCH_X86 && HWY_TARGET > HWY_SSE4) { \
      return TN_FROM_LIBM(standard, x);                    \
    } else {                                               \
      return Lanes<D>(hn::operation(x.raw));               \
    }                                                      \
  }

// `value`, with each lane that is NaN replaced by function(operands...).
template <class Function, class D, class... Operands>
HWY_INLINE Lanes<D> mended(Lanes<D> value, Function function, Operands... operands) {
  if (HWY_LIKELY(hn::AllFalse(D(), isnan(value).raw))) return value;
  constexpr int64_t kCount = kLanes<Lanes<D>>;
  hn::TFromD<D> rows[(1 + sizeof...(Operands)) * kCount];
  hn::TFromD<D>* row = rows;
  store(value, row);
  (store(operands, row += kCount), ...);
  replace_nans(function, rows, kCount);
  return load<Lanes<D>>(rows);
}

#define TN_UNARY(name, function)                      \
  template <class D>                                  \
  HWY_INLINE Lanes<D> name(Lanes<D> x) {              \
    Lanes<D> value = Lanes<D>::nan();                 \
    if constexpr (kFuses) value = usual::name(x);     \
    return mended(value, UnaryFunction{function}, x); \
  }

#define TN_BINARY(name, function)                         \
  template <class D>                                      \
  HWY_INLINE Lanes<D> name(Lanes<D> a, Lanes<D> b) {      \
    Lanes<D> value = Lanes<D>::nan();                     \
    if constexpr (kFuses) value = usual::name(a, b);      \
    return mended(value, BinaryFunction{function}, a, b); \
  }

// For a function that has a float32 form of its own, which serves if `has_own_form` holds.
#define TN_FUNCTION(name, has_own_form)                           \
  template <class D>                                              \
  HWY_INLINE Lanes<D> name(Lanes<D> x) {                          \
    if constexpr (kIsVectorised<D> && (has_own_form)) {           \
      return float32::name(x);                                    \
    } else if constexpr (kFuses) {                                \
      return mended(usual::name(x), UnaryFunction{std::name}, x); \
    } else {                                                      \
      return TN_FROM_LIBM(name, x);                               \
    }                                                             \
  }

namespace float32 {

inline constexpr float kInfinity = std::numeric_limits<float>::infinity();

// Past these, exp is infinite or 0 in float32. A NaN becomes the lowest, since Highway converts its
// argument to an integer.
template <class V>
HWY_INLINE V within_exp_range(V x) {
  constexpr float kHighest = 89;
  constexpr float kLowest = -105;
  return select(x > V(kHighest), V(kHighest), select(x > V(kLowest), x, V(kLowest)));
}

template <class D>
HWY_INLINE Lanes<D> exp(Lanes<D> x) {
  return select(isnan(x), x, Lanes<D>(hn::Exp(D(), within_exp_range(x).raw)));
}

template <class D>
HWY_INLINE Lanes<D> expm1(Lanes<D> x) {
  using V = Lanes<D>;
  return select(abs(x) > V(0), V(hn::Expm1(D(), within_exp_range(x).raw)), x);
}

template <class D>
HWY_INLINE Lanes<D> log(Lanes<D> x) {
  using V = Lanes<D>;
  const V outside = select(x == V(0), V(-kInfinity), select(x < V(0), V::nan(), x));
  return select((x > V(0)) & (x < V(kInfinity)), V(hn::Log(D(), x.raw)), outside);
}

// The quotient makes up for what rounding 1 + x lost.
template <class V>
HWY_INLINE V log1p(V x) {
  const V sum = V(1) + x;
  return select((sum == V(1)) | (x == V(kInfinity)), x, float32::log(sum) * (x / (sum - V(1))));
}

// e / (e + 2), with e = exp(2|x|) - 1. The exponent cannot overflow or be negative here, so this
// takes half the instructions of a general expm1.
template <class D>
HWY_INLINE Lanes<D> tanh(Lanes<D> x) {
  using V = Lanes<D>;
  constexpr float kSaturates = 10;
  // Adding this rounds to an integer, and leaves it in the low bits with float32's exponent bias.
  constexpr float kRounder = 0x1.8p23F + 127;
  constexpr float kLn2High = 0x1.62e4p-1F;
  constexpr double kLn2Low = std::numbers::ln2 - kLn2High;
  constexpr double kTaylor[] = {1.0 / 5040, 1.0 / 720, 1.0 / 120, 1.0 / 24, 1.0 / 6, 0.5};
  const V a = select(abs(x) > V(kSaturates), V(kSaturates), abs(x));
  const V rounded = fma(a, V(2 / std::numbers::ln2), V(kRounder));
  const V twos = rounded - V(kRounder);
  const V rest = fma(twos, V(-kLn2Low), fma(twos, V(-kLn2High), a + a));
  const V power(
      hn::BitCast(D(), hn::ShiftLeft<23>(hn::BitCast(hn::RebindToUnsigned<D>(), rounded.raw))));
  const V e = fma(power, fma(polynomial(rest, kTaylor), rest * rest, rest), power - V(1));
  return copysign(e / (e + V(2)), x);
}

// Highway reduces larger angles too coarsely.
inline constexpr float kWidestAngle = 64;

template <class D>
HWY_INLINE Lanes<D> sin(Lanes<D> x) {
  using V = Lanes<D>;
  const Mask<D> near = abs(x) < V(kWidestAngle);
  const V value = select(x == V(0), x, V(hn::Sin(D(), select(near, x, V(0)).raw)));
  return all(near) ? value : select(near, value, TN_FROM_LIBM(sin, x));
}

template <class D>
HWY_INLINE Lanes<D> cos(Lanes<D> x) {
  const Mask<D> near = abs(x) < Lanes<D>(kWidestAngle);
  const Lanes<D> value(hn::Cos(D(), select(near, x, Lanes<D>(0)).raw));
  return all(near) ? value : select(near, value, TN_FROM_LIBM(cos, x));
}

// The same as polynomial(), as two chains of half the length, for when the wait is what costs.
template <class V, size_t kCount>
HWY_INLINE V polynomial_in_halves(V x, const double (&coefficients)[kCount]) {
  const V square = x * x;
  V sums[] = {V(coefficients[0]), V(coefficients[1])};
  TN_UNROLL for (size_t i = 2; i < kCount; ++i) sums[i % 2] =
      fma(sums[i % 2], square, V(coefficients[i]));
  return fma(sums[kCount % 2], x, sums[1 - kCount % 2]);
}

// exp(x) for x up to 0, in half the instructions. A result that would be denormal is 0. The
// polynomial is the best of its degree for a remainder up to ln(2) / 2.
template <class D>
HWY_INLINE Lanes<D> exp_of_negative(Lanes<D> x) {
  using V = Lanes<D>;
  constexpr float kVanishes = -87.25;
  constexpr float kRounder = 0x1.8p23F + 127;  // as in tanh
  constexpr float kLn2High = 0x1.62e4p-1F;
  constexpr double kLn2Low = std::numbers::ln2 - kLn2High;
  constexpr double kFit[] = {0.00138436549, 0.00837415599, 0.041668002,
                             0.166664313,   0.499999942,   1.00000003};
  const V rounded = fma(x, V(1 / std::numbers::ln2), V(kRounder));
  const V twos = rounded - V(kRounder);
  const V rest = fma(twos, V(-kLn2Low), fma(twos, V(-kLn2High), x));
  const V power(
      hn::BitCast(D(), hn::ShiftLeft<23>(hn::BitCast(hn::RebindToUnsigned<D>(), rounded.raw))));
  const V value = fma(polynomial_in_halves(rest, kFit), rest * power, power);
  return V(hn::IfThenZeroElse((x < V(kVanishes)).raw, value.raw));
}

// With a = |x|, erfc(a) exp(a^2) (a + 2) is nearly flat in (a - 2) / (a + 2). The polynomial
// interpolates it at 11 Chebyshev nodes for a up to 10.1, past which erfc is 0 in float32.
template <class V>
HWY_INLINE V erfc(V x) {
  constexpr double kFit[] = {6.37217882e-05, 3.85452003e-05, -0.000587997381, -0.000822651389,
                             0.00306168857,  0.00647225186,  -0.0215057147,   -0.0364412499,
                             0.279471774,    -0.687160719,   1.02158271};
  constexpr float kVanishes = 10.25;
  const V a = select(abs(x) > V(kVanishes), V(kVanishes), abs(x));
  const V reciprocal = V(1) / (a + V(2));
  const V scaled = polynomial_in_halves((a - V(2)) * reciprocal, kFit) * reciprocal;
  // What rounding the square lost would be magnified by exp.
  const V square = a * a;
  const V tail = fma(fma(-a, a, square), scaled, scaled) * float32::exp_of_negative(-square);
  return select(x < V(0), V(2) - tail, tail);
}

// Below 1, where 1 - erfc would cancel, erf(x) / x is interpolated in x^2 at 7 Chebyshev nodes.
template <class V>
HWY_INLINE V erf(V x) {
  constexpr double kFit[] = {7.87587505e-05, -0.000801686428, 0.00518908742, -0.026854212,
                             0.112835947,    -0.376126267,    1.12837917};
  return select(abs(x) < V(1), x * polynomial(x * x, kFit),
                copysign(V(1) - float32::erfc(abs(x)), x));
}

}  // namespace float32

// clang-format off
TN_ROUNDING(floor, Floor, floor)
TN_ROUNDING(ceil, Ceil, ceil)
TN_ROUNDING(trunc, Trunc, trunc)
TN_ROUNDING(round, Round, nearbyint)
TN_FUNCTION(exp, true)
TN_FUNCTION(expm1, true)
TN_FUNCTION(log, true)
TN_FUNCTION(log1p, true)
TN_FUNCTION(tanh, true)
TN_FUNCTION(sin, !kFuses)
TN_FUNCTION(cos, !kFuses)
TN_FUNCTION(erf, true)
TN_FUNCTION(erfc, true)
TN_UNARY(tan, std::tan)
TN_UNARY(asin, std::asin)
TN_UNARY(acos, std::acos)
TN_UNARY(atan, std::atan)
TN_UNARY(sinh, std::sinh)
TN_UNARY(cosh, std::cosh)
TN_UNARY(asinh, std::asinh)
TN_UNARY(acosh, inverse_cosh)
TN_UNARY(atanh, std::atanh)
TN_UNARY(log2, std::log2)
TN_UNARY(log10, std::log10)
TN_UNARY(cbrt, std::cbrt)
TN_UNARY(erfinv, math::inverse_erf)
TN_BINARY(atan2, std::atan2)
TN_BINARY(hypot, std::hypot)
TN_BINARY(fmod, std::fmod)
// clang-format on

template <class D>
HWY_INLINE Lanes<D> lgamma(Lanes<D> x) {
  Lanes<D> value = Lanes<D>::nan();
  if constexpr (kFuses && kIsVectorised<D>) value = usual::lgamma(x);
  return mended(value, log_gamma, x);
}

template <class D>
HWY_INLINE Lanes<D> digamma(Lanes<D> x) {
  return mended(Lanes<D>::nan(), math::log_gamma_slope, x);
}

// The commonest exponents, and those of their gradients.
inline constexpr float kEasyExponents[] = {3, 1, 2, 0.5, -1, -0.5, -2};

template <class V>
HWY_INLINE V easy_power(V a, float exponent) {
  if (exponent == 1) return a;
  if (exponent == 2) return a * a;
  if (exponent == 3) return a * a * a;
  if (exponent == -1) return V(1) / a;
  if (exponent == -2) return (V(1) / a) * (V(1) / a);
  // Unlike sqrt, pow drops the sign of -0 and of -infinity.
  const V root = abs(sqrt(select(isinf(a), abs(a), a)));
  return exponent > 0 ? root : V(1) / root;
}

// A lane with an easy exponent is rounded the same way, whatever the other lanes hold.
template <class D>
HWY_INLINE Lanes<D> pow(Lanes<D> a, Lanes<D> b) {
  using V = Lanes<D>;
  TN_UNROLL for (const float exponent : kEasyExponents) {
    if (all(b == V(exponent))) return easy_power(a, exponent);
  }
  V result = each_lane(a, b, [](auto base, auto exponent) { return std::pow(base, exponent); });
  TN_NO_UNROLL for (const float exponent : kEasyExponents) {
    const Mask<D> is_easy = b == V(exponent);
    if (!all(!is_easy)) result = select(is_easy, easy_power(a, exponent), result);
  }
  return result;
}

#undef TN_FROM_LIBM
#undef TN_ROUNDING
#undef TN_FUNCTION
#undef TN_UNARY
#undef TN_BINARY

}  // namespace tn::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
