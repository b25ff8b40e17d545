// Elementary functions in float32 and float64, for targets that fuse a multiplication and an
// addition. Compiled once per target.
//
// Each holds over the range that nearly all arguments lie in, and gives NaN outside it.
// functions-inl.h has the C library compute those lanes again.
#if defined(TN_CPU_SIMD_USUAL_RANGE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TN_CPU_SIMD_USUAL_RANGE_INL_H
#undef TN_CPU_SIMD_USUAL_RANGE_INL_H
#else
#define TN_CPU_SIMD_USUAL_RANGE_INL_H
#endif

#include <array>
#include <numbers>

#include "cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tn::cpu::HWY_NAMESPACE {

inline constexpr bool kFuses =
    kTarget >= Target::kAvx2 || (HWY_ARCH_ARM_A64 && HWY_TARGET < HWY_EMU128);

// Coefficients go from the highest power down.
template <class V, class Coefficients>
HWY_INLINE V polynomial(V x, const Coefficients& coefficients) {
  constexpr size_t kCount = sizeof(Coefficients) / sizeof(double);
  if constexpr (kCount <= 8 || sizeof(typename V::Element) == 4) {
    V sum(coefficients[0]);
    TN_UNROLL for (size_t i = 1; i < kCount; ++i) sum = fma(sum, x, V(coefficients[i]));
    return sum;
  } else {
    // One long chain would wait on itself, so two take alternate terms, up to the last.
    const V square = x * x;
    V sums[] = {V(coefficients[0]), V(coefficients[1])};
    TN_UNROLL for (size_t i = 2; i + 1 < kCount; ++i) {
      sums[i % 2] = fma(sums[i % 2], square, V(coefficients[i]));
    }
    return fma(fma(sums[(kCount - 1) % 2], x, sums[kCount % 2]), x, V(coefficients[kCount - 1]));
  }
}

namespace usual {

template <class V>
inline constexpr bool kIsSingle = sizeof(typename V::Element) == 4;
template <class V>
using Limits = std::numeric_limits<typename V::Element>;
template <class V>
inline constexpr int kFractionBits = Limits<V>::digits - 1;
template <class V>
inline constexpr int kBias = Limits<V>::max_exponent - 1;
// Adding this rounds to an integer, and leaves it in the low bits.
template <class V>
inline constexpr double kRounder = 1.5 * static_cast<double>(uint64_t{1} << kFractionBits<V>);

template <class D>
HWY_INLINE auto bits_of(Lanes<D> x) {
  return hn::BitCast(hn::RebindToUnsigned<D>(), x.raw);
}

template <class V, class Raw>
HWY_INLINE V from_bits(Raw bits) {
  return V(hn::BitCast(hn::DFromV<decltype(V::raw)>(), bits));
}

template <class D>
HWY_INLINE Lanes<D> only_where(Mask<D> holds, Lanes<D> value) {
  return Lanes<D>(hn::Or(value.raw, hn::VecFromMask(D(), hn::Not(holds.raw))));
}

// A number as the sum of its nearest float32 and the rest, or of its nearest float64 and the rest.
struct Split {
  double high;
  double low;
};

template <class V>
constexpr Split split(double nearest, double rest) {
  const double high = static_cast<typename V::Element>(nearest);
  return {high, nearest - high + rest};
}

template <class V>
inline constexpr Split kLn2 = split<V>(std::numbers::ln2, 2.3190468138462996e-17);
template <class V>
inline constexpr Split kHalfPi = split<V>(std::numbers::pi / 2, 6.123233995736766e-17);

// The terms sign^(i + 1) / (first + i * step)!, from the last down.
template <size_t kCount>
constexpr std::array<double, kCount> taylor(int first, int step, double sign) {
  std::array<double, kCount> terms{};
  double term = 1;
  for (int factor = 1, i = 0; i < static_cast<int>(kCount); ++i) {
    for (; factor <= first + i * step; ++factor) term /= factor;
    term *= sign;
    terms[kCount - 1 - i] = term;
  }
  return terms;
}

// ---- Exponentials.

// exp(x) is power * (1 + excess).
template <class V>
struct Exponential {
  V power;
  V excess;
};

template <class V>
HWY_INLINE Exponential<V> exponential(V x) {
  static constexpr auto kTerms = taylor<(kIsSingle<V> ? 6 : 12)>(2, 1, 1);
  const V rounder(kRounder<V> + kBias<V>);
  const V rounded = fma(x, V(std::numbers::log2e), rounder);
  const V twos = rounded - rounder;
  const V rest = fma(twos, V(-kLn2<V>.low), fma(twos, V(-kLn2<V>.high), x));
  return {from_bits<V>(hn::ShiftLeft<kFractionBits<V>>(bits_of(rounded))),
          only_where(abs(x) < V(kIsSingle<V> ? 87 : 708),
                     fma(polynomial(rest, kTerms), rest * rest, rest))};
}

template <class V>
HWY_INLINE V exp(V x) {
  const auto [power, excess] = exponential(x);
  return fma(power, excess, power);
}

template <class V>
HWY_INLINE V expm1(V x) {
  const auto [power, excess] = exponential(x);
  return copysign(fma(power, excess, power - V(1)), x);
}

template <class V>
HWY_INLINE V tanh(V x) {
  constexpr double kSaturates = 20;
  const V e = usual::expm1(V(2) * select(abs(x) > V(kSaturates), V(kSaturates), abs(x)));
  return copysign(e / (e + V(2)), x);
}

template <class V>
HWY_INLINE V sinh(V x) {
  const V e = usual::expm1(abs(x));
  return copysign(V(0.5) * (e + e / (e + V(1))), x);
}

template <class V>
HWY_INLINE V cosh(V x) {
  const V e = usual::exp(abs(x));
  return fma(V(0.5), e, V(0.5) / e);
}

// ---- Logarithms.

// log(x) is twos * log(2) + lead + rest, where lead is exact and within 0.42 of 0.
template <class V>
struct Logarithm {
  V twos;
  V lead;
  V rest;
};

// With s = lead / (2 + lead), log(1 + lead) is 2 atanh(s), and 2s is lead - s * lead.
template <class V>
HWY_INLINE Logarithm<V> logarithm(V x) {
  static constexpr auto kTerms = [] {
    std::array<double, (kIsSingle<V> ? 4 : 10)> terms{};
    for (size_t i = 0; i < terms.size(); ++i) terms[terms.size() - 1 - i] = 2.0 / (2 * i + 3);
    return terms;
  }();
  const auto to_next_binade = hn::Sub(bits_of(V(1)), bits_of(V(std::numbers::sqrt2 / 2)));
  const auto exponent = hn::ShiftRight<kFractionBits<V>>(hn::Add(bits_of(x), to_next_binade));
  const auto scaled = hn::Sub(bits_of(x), hn::ShiftLeft<kFractionBits<V>>(exponent));
  const V twos =
      from_bits<V>(hn::Or(exponent, bits_of(V(kRounder<V>)))) - V(kRounder<V> + kBias<V>);
  const V lead = from_bits<V>(hn::Add(scaled, bits_of(V(1)))) - V(1);
  const V s = lead / (V(2) + lead);
  const V z = s * s;
  const auto is_normal = (x >= V(Limits<V>::min())) & (x <= V(Limits<V>::max()));
  return {twos, lead, only_where(is_normal, s * fma(z, polynomial(z, kTerms), -lead))};
}

template <class V>
HWY_INLINE V natural(Logarithm<V> parts) {
  return fma(parts.twos, V(kLn2<V>.high), parts.lead + fma(parts.twos, V(kLn2<V>.low), parts.rest));
}

template <class V>
HWY_INLINE V log(V x) {
  return natural(logarithm(x));
}

// The quotient makes up for what rounding 1 + x lost.
template <class V>
HWY_INLINE V log1p(V x) {
  const V sum = V(1) + x;
  Logarithm<V> parts = logarithm(sum);
  parts.rest = parts.rest + (x - (sum - V(1))) / sum;
  return copysign(natural(parts), x);
}

// The large terms come last and are rounded once, so that a power of the base gives a whole number.
template <class V>
HWY_INLINE V log_in_base(V x, Split of_two, Split of_e) {
  const auto [twos, lead, rest] = logarithm(x);
  const V small = fma(rest, V(of_e.high), fma(lead, V(of_e.low), twos * V(of_two.low)));
  return fma(twos, V(of_two.high), fma(lead, V(of_e.high), small));
}

template <class V>
HWY_INLINE V log2(V x) {
  return log_in_base(x, {1, 0}, split<V>(std::numbers::log2e, 2.0355273740931033e-17));
}

template <class V>
HWY_INLINE V log10(V x) {
  return log_in_base(x, split<V>(0.3010299956639812, -2.8037281277851704e-18),
                     split<V>(std::numbers::log10e, 1.098319650216765e-17));
}

template <class V>
HWY_INLINE V asinh(V x) {
  return copysign(usual::log1p(abs(x) + x * x / (V(1) + sqrt(fma(x, x, V(1))))), x);
}

template <class V>
HWY_INLINE V acosh(V x) {
  const V over = x - V(1);
  return only_where(x >= V(1), usual::log1p(over + sqrt(fma(over, over, over + over))));
}

template <class V>
HWY_INLINE V atanh(V x) {
  return copysign(V(0.5) * usual::log1p(V(2) * abs(x) / (V(1) - abs(x))), x);
}

// One step of Newton's method mends the roundings of exp(log(x) / 3).
template <class V>
HWY_INLINE V cbrt(V x) {
  const V rough = usual::exp(usual::log(abs(x)) * V(1.0 / 3));
  return copysign(fma(abs(x) / (rough * rough) - rough, V(1.0 / 3), rough), x);
}

// ---- Circular functions.

// x is a whole number of quarter turns, and an angle within pi / 4 of 0 that has this sine and
// cosine.
template <class V>
struct Angle {
  V rounded_quarters;
  V sine;
  V cosine;
};

template <class V>
HWY_INLINE Angle<V> reduced(V x) {
  static constexpr auto kSine = taylor<(kIsSingle<V> ? 4 : 8)>(3, 2, -1);
  static constexpr auto kCosine = taylor<(kIsSingle<V> ? 5 : 8)>(2, 2, -1);
  // What the two parts of kHalfPi still miss.
  constexpr double kLast = kIsSingle<V> ? -1.7151244994428829e-15 : -1.4973849048591698e-33;
  const V rounded = fma(x, V(2 / std::numbers::pi), V(kRounder<V>));
  const V back = V(kRounder<V>) - rounded;
  const V rest =
      fma(back, V(kLast), fma(back, V(kHalfPi<V>.low), fma(back, V(kHalfPi<V>.high), x)));
  const V z = only_where(abs(x) < V(kIsSingle<V> ? 1e4 : 1e6), rest * rest);
  return {rounded, select(x == V(0), x, fma(polynomial(z, kSine), z * rest, rest)),
          fma(polynomial(z, kCosine), z, V(1))};
}

template <int kBit, class D>
HWY_INLINE Mask<D> has_bit(Lanes<D> x) {
  const auto bit = hn::Set(hn::RebindToUnsigned<D>(), 1U << kBit);
  return {hn::RebindMask(D(), hn::TestBit(bits_of(x), bit))};
}

template <class V>
HWY_INLINE V sine_after(V rounded_quarters, V sine, V cosine) {
  const V size = select(has_bit<0>(rounded_quarters), cosine, sine);
  return select(has_bit<1>(rounded_quarters), -size, size);
}

template <class V>
HWY_INLINE V sin(V x) {
  const auto [quarters, sine, cosine] = reduced(x);
  return sine_after(quarters, sine, cosine);
}

template <class V>
HWY_INLINE V cos(V x) {
  const auto [quarters, sine, cosine] = reduced(x);
  return sine_after(quarters + V(1), sine, cosine);
}

template <class V>
HWY_INLINE V tan(V x) {
  const auto [quarters, sine, cosine] = reduced(x);
  const auto is_turned = has_bit<0>(quarters);
  return select(is_turned, -cosine, sine) / select(is_turned, sine, cosine);
}

// For t from 0 to 1, (atan(t) / t - 1) / t^2 is interpolated in t^2 at Chebyshev nodes.
template <class V>
HWY_INLINE V atan_to_one(V t) {
  static constexpr double kSingle[] = {-0.00238699732, 0.0135077714,  -0.035871539,
                                       0.0625016944,   -0.0865688043, 0.110337641,
                                       -0.142785687,   0.199997393,   -0.333333317};
  static constexpr double kDouble[] = {
      -1.1832505417555692e-05, 0.0001368724853148122, -0.0007518472526973822, 0.002622977891906089,
      -0.006575683344151699,   0.012756172907694298,  -0.020238706986393514,  0.027567942297344678,
      -0.033750132001619734,   0.03872640214042632,   -0.04308119655330471,   0.04752086773576656,
      -0.05261265735709454,    0.05882074956371294,   -0.06666636435777692,   0.07692305354678655,
      -0.09090908969557403,    0.11111111107234799,   -0.14285714285648404,   0.19999999999999554,
      -0.3333333333333333};
  const V z = t * t;
  return fma(kIsSingle<V> ? polynomial(z, kSingle) : polynomial(z, kDouble), z * t, t);
}

// Two zeros or two infinities divide to NaN.
template <class V>
HWY_INLINE V atan2(V y, V x) {
  const auto is_steep = abs(y) > abs(x);
  const V small = atan_to_one(select(is_steep, abs(x), abs(y)) / select(is_steep, abs(y), abs(x)));
  const auto is_left = x < V(0);
  const V quarters = select(is_steep, V(1), select(is_left, V(2), V(0)));
  const V turn = fma(quarters, V(kHalfPi<V>.low), select(is_steep ^ is_left, -small, small));
  return copysign(fma(quarters, V(kHalfPi<V>.high), turn), y);
}

template <class V>
HWY_INLINE V atan(V x) {
  return usual::atan2(x, V(1));
}

template <class V>
HWY_INLINE V asin(V x) {
  return usual::atan2(x, sqrt(fma(-x, x, V(1))));
}

template <class V>
HWY_INLINE V acos(V x) {
  return usual::atan2(sqrt(fma(-x, x, V(1))), x);
}

template <class V>
HWY_INLINE V hypot(V a, V b) {
  const V square = fma(a, a, b * b);
  constexpr double kLeast = Limits<V>::min() / Limits<V>::epsilon();
  return only_where((square > V(kLeast)) & (square <= V(Limits<V>::max())), sqrt(square));
}

// ---- The error function. The polynomials interpolate at Chebyshev nodes.

// These two are float64's. This one has the form of float32's in functions-inl.h.
template <class V>
HWY_INLINE V erfc(V x) {
  static constexpr double kFit[] = {
      -5.733162190956745e-09, -1.4645974302545806e-08, 2.3556150218269767e-08,
      1.1074070005308139e-07, 4.6932471466595406e-08,  -3.1757105629396657e-07,
      -6.184144105391291e-07, -7.692179981131864e-09,  2.0319351120071484e-06,
      3.650778570118168e-06,  -1.1388318556975757e-06, -1.6123965101481335e-05,
      -2.16921290003452e-05,  3.41497428861987e-05,    0.00014446988852604009,
      3.4371287055198615e-05, -0.0006630733878913175,  -0.0008372960465022088,
      0.0030906120495901098,  0.0064791850667902775,   -0.021510661889077066,
      -0.0364422315068532,    0.2794720925560479,      -0.6871606844138108,
      1.021582705242023};
  constexpr double kFitsUpTo = 26;
  const V a = only_where(abs(x) < V(kFitsUpTo), abs(x));
  const V reciprocal = V(1) / (a + V(2));
  const V scaled = polynomial((a - V(2)) * reciprocal, kFit) * reciprocal;
  const V square = a * a;
  const V tail = fma(fma(-a, a, square), scaled, scaled) * usual::exp(-square);
  return select(x < V(0), V(2) - tail, tail);
}

template <class V>
HWY_INLINE V erf(V x) {
  static constexpr double kFit[] = {
      -7.795898827002142e-10, 1.3720064546777686e-08, -1.6208483801871705e-07,
      1.6447424703317362e-06, -1.492473690741966e-05, 0.00012055294904839707,
      -0.0008548325975389692, 0.0052239776071164225,  -0.02686617064323777,
      0.11283791670945006,    -0.37612638903183543,   1.1283791670955126};
  // Beside 1, erfc needs few digits as it shrinks. So erfc(a) exp(a^2) is fitted in a - 1.5 by
  // least squares, with exp(-a^2) as the weight.
  static constexpr double kTail[] = {
      1.129161226964584e-12,   -2.6738923383725672e-11, 2.952697312242172e-10,
      -2.0634230834076797e-09, 1.0590193070850792e-08,  -4.452527386341774e-08,
      1.674783346939366e-07,   -5.972352651446306e-07,  2.067917253653731e-06,
      -6.974934522980372e-06,  2.286389179054993e-05,   -7.265880720704945e-05,
      0.00022331002385345917,  -0.0006619301001913031,  0.0018861348691044278,
      -0.0051459575441862755,  0.013377340953526266,    -0.032930905299730445,
      0.07615103985546409,     -0.16362291773255816,    0.3215854164543176};
  constexpr double kSaturates = 6;
  const V a = select(abs(x) > V(kSaturates), V(kSaturates), abs(x));
  const V large = fma(-polynomial(a - V(1.5), kTail), usual::exp(-a * a), V(1));
  return select(a < V(1), x * polynomial(x * x, kFit), copysign(large, x));
}

// erfinv(x) / x is smooth in -log(1 - x^2), as Giles (2010) showed. This reaches |x| = 0.999.
template <class V>
HWY_INLINE V erfinv(V x) {
  static constexpr double kSingle[] = {6.98368073e-10, -4.60764651e-09, -2.56528767e-08,
                                       4.25662791e-07, -1.37997428e-06, -1.38870197e-05,
                                       0.000186759402, -0.000740698709, -0.00603368315,
                                       0.240158181,    1.65365456};
  static constexpr double kDouble[] = {
      -3.5932028927020693e-22, 3.194015548136271e-21,   1.999259988861535e-20,
      -3.4734793888538036e-19, 6.075050702072414e-19,   1.5510787009902526e-17,
      -1.2215637192404172e-16, -3.94018812230432e-17,   6.521333511502239e-15,
      -4.0020031087558496e-14, -8.07192593899004e-14,   2.6305268312595183e-12,
      -1.2978805369932565e-11, -5.414303283919504e-11,  1.051223377050429e-09,
      -4.1126604371632185e-09, -2.907039127564132e-08,  4.23478816822246e-07,
      -1.3654691758785656e-06, -1.3882523393957483e-05, 0.00018673420801981186,
      -0.0007407025341546431,  -0.006033670871426851,   0.24015818242558834,
      1.6536545626831027};
  constexpr double kMiddle = 3.125;
  const V w = V(-kMiddle) - usual::log(fma(-x, x, V(1)));
  return only_where(w < V(kMiddle),
                    x * (kIsSingle<V> ? polynomial(w, kSingle) : polynomial(w, kDouble)));
}

// ---- The gamma function, in float32 and for x from 2^-20 to 2^100.

// A small x is brought within 0.5 of 2, where log(gamma(2 + t)) / t is interpolated at Chebyshev
// nodes. A large one has Stirling's series.
template <class V>
HWY_INLINE V lgamma(V x) {
  static constexpr double kNearTwo[] = {
      0.00011347282,  -0.000253817096, 0.000506517143, -0.00118586003, 0.00289079532,
      -0.00738617416, 0.0205807995,    -0.0673522815,  0.322467033,    0.422784335};
  static constexpr double kStirling[] = {1.0 / 1260, -1.0 / 360, 1.0 / 12};
  constexpr int kLeastLarge = 8;
  constexpr double kHalfLogTwoPi = 0.9189385332046728;
  const V whole(hn::Round(x.raw));
  const V t = x - whole;
  V factors = select(whole == V(0), x * (x + V(1)), select(whole == V(1), x, V(1)));
  TN_UNROLL for (int step = 2; step < kLeastLarge; ++step) {
    factors = select(whole > V(step), factors * (t + V(step)), factors);
  }
  const auto is_large = x >= V(kLeastLarge);
  const V logarithm = usual::log(select(is_large, x, factors));
  const V small = fma(polynomial(t, kNearTwo), t, select(whole < V(2), -logarithm, logarithm));
  const V inverse = V(1) / x;
  const V tail = fma(polynomial(inverse * inverse, kStirling), inverse, V(kHalfLogTwoPi - 0.5));
  const V large = fma(x - V(0.5), logarithm - V(1), tail);
  return only_where((x > V(0x1p-20)) & (x < V(0x1p100)), select(is_large, large, small));
}

// ---- Remainders.

// While the quotient is a whole number that V can hold, it is right or one too high, and either
// way what it leaves is exact.
template <class V>
HWY_INLINE V fmod(V a, V b) {
  const V quotient(hn::Trunc((abs(a) / abs(b)).raw));
  const V rest = fma(-quotient, abs(b), abs(a));
  return only_where(quotient < V(kRounder<V>),
                    copysign(select(rest < V(0), rest + abs(b), rest), a));
}

}  // namespace usual
}  // namespace tn::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
