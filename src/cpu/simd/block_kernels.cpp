// The loop over a block is not unrolled, or GCC would fail to make vectors of it.
#include "cpu/simd/block_kernels.h"

#include <cmath>

#include "cpu/simd/avx2_or_baseline.h"
#include "math/draws.h"
#include "math/elements.h"
#include "math/pointwise.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/block_kernels.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/usual_range-inl.h"

// Before a short loop of constant length that is to become a few vector instructions.
#ifdef __clang__
#define TN_VECTORIZE _Pragma("clang loop vectorize(enable)")
#else
#define TN_VECTORIZE TN_NO_UNROLL
#endif

HWY_BEFORE_NAMESPACE();
namespace tn::cpu::HWY_NAMESPACE {
namespace {

using math::Bfloat16;
using math::Bool;
using math::Float16;

constexpr bool kHasAllBlocks = !HWY_ARCH_X86 || HWY_TARGET == HWY_AVX2;
constexpr int64_t kBlock = 32;

// ---- Conversions.

template <class To, class From>
HWY_INLINE bool convert_block(To* HWY_RESTRICT to, const From* HWY_RESTRICT from) {
  constexpr bool kTruncates = std::is_integral_v<To> && std::is_floating_point_v<From>;
  if constexpr (kTruncates) {
    // Vectors convert only what fits int32.
    int outside = 0;
    TN_VECTORIZE for (int64_t i = 0; i < kBlock; ++i) outside |=
        std::fabs(from[i]) < 0x1p31F ? 0 : 1;
    if (outside != 0) return false;
    TN_VECTORIZE for (int64_t i = 0; i < kBlock; ++i) to[i] =
        static_cast<To>(static_cast<int32_t>(from[i]));
  } else {
    TN_VECTORIZE for (int64_t i = 0; i < kBlock; ++i) to[i] = math::converted<To>(from[i]);
  }
  return true;
}

template <class To, class From>
HWY_FLATTEN int64_t convert(void* target, const void* source, int64_t count) {
  auto* const to = static_cast<To*>(target);
  const auto* const from = static_cast<const From*>(source);
  int64_t done = 0;
#if HWY_TARGET == HWY_AVX2
  // The compiler does not find the instructions for float16 by itself.
  const hn::ScalableTag<float> wide;
  const hn::Rebind<hwy::float16_t, decltype(wide)> narrow;
  if constexpr (std::is_same_v<From, Float16> || std::is_same_v<To, Float16>) {
    for (; done + kBlock <= count; done += kBlock) {
      prefetch_stream(std::is_same_v<From, Float16> ? static_cast<const void*>(from + done)
                                                    : to + done);
      TN_UNROLL for (int64_t i = 0; i < kBlock; i += kLanes<Number<float>>) {
        if constexpr (std::is_same_v<From, Float16>) {
          const auto* halves = reinterpret_cast<const hwy::float16_t*>(from + done + i);
          hn::StoreU(hn::PromoteTo(wide, hn::LoadU(narrow, halves)), wide, to + done + i);
        } else {
          auto* halves = reinterpret_cast<hwy::float16_t*>(to + done + i);
          hn::StoreU(hn::DemoteTo(narrow, hn::LoadU(wide, from + done + i)), narrow, halves);
        }
      }
    }
    return done;
  } else if constexpr (std::is_same_v<To, Bfloat16>) {
    // Nor does it see that a NaN can be mended before the halves are packed.
    const hn::RebindToUnsigned<decltype(wide)> bits;
    const hn::Repartition<uint16_t, decltype(wide)> halves;
    const auto rounded = [&](const float* numbers) HWY_ATTR {
      const auto value = hn::LoadU(wide, numbers);
      const auto own = hn::BitCast(bits, value);
      const auto odd = hn::And(hn::ShiftRight<16>(own), hn::Set(bits, 1));
      const auto nearest = hn::Add(hn::Add(own, odd), hn::Set(bits, 0x7FFF));
      const auto quiet = hn::Or(own, hn::Set(bits, 0x400000));
      const auto is_number = hn::RebindMask(bits, hn::Eq(value, value));
      return hn::ShiftRight<16>(hn::IfThenElse(is_number, nearest, quiet)).raw;
    };
    for (; done + kBlock / 2 <= count; done += kBlock / 2) {
      const __m256i packed = _mm256_packus_epi32(rounded(from + done), rounded(from + done + 8));
      hn::StoreU(hn::Vec<decltype(halves)>{_mm256_permute4x64_epi64(packed, 0xD8)}, halves,
                 reinterpret_cast<uint16_t*>(to + done));
    }
    return done;
  }
#endif
  while (done + kBlock <= count && convert_block(to + done, from + done)) done += kBlock;
  return done;
}

using ConverterTable = std::array<std::array<BlockConverter, kDTypes.size()>, kDTypes.size()>;

template <class T>
constexpr int kPlace = math::position_in<T>(math::Elements{});

template <class Wide, class... Narrow>
constexpr void add_both_ways(ConverterTable& table) {
  ((table[kPlace<Wide>][kPlace<Narrow>] = convert<Wide, Narrow>), ...);
  ((table[kPlace<Narrow>][kPlace<Wide>] = convert<Narrow, Wide>), ...);
}

template <bool kAny>
constexpr ConverterTable converters() {
  ConverterTable table{};
  if constexpr (kAny) {
    add_both_ways<float, double, Float16, Bfloat16, Bool, unsigned char, signed char, int>(table);
    add_both_ways<long long, Bool, unsigned char, int>(table);
    add_both_ways<int, Bool, unsigned char>(table);
    add_both_ways<double, Bool>(table);
    table[kPlace<long long>][kPlace<float>] = convert<long long, float>;
  }
  return table;
}

// ---- Pointwise ops on integers.

template <class Op, class... Ops>
constexpr bool kIsAmong = (std::is_same_v<Op, Ops> || ...);

// Every formula gives in T what it would in int64, once that is wrapped to T.
template <class T>
using Whole = math::Wrapping<T, std::make_unsigned_t<T>>;

// Vectors shift bytes only by a constant, so each bit of the count takes a step.
template <bool kUp, class D, class V>
HWY_INLINE V shifted(D d, V x, V count) {
  const auto step = [&]<int kBy>(std::integral_constant<int, kBy> /*by*/) HWY_ATTR {
    x = hn::IfThenElse(hn::TestBit(count, hn::Set(d, kBy)),
                       kUp ? hn::ShiftLeft<kBy>(x) : hn::ShiftRight<kBy>(x), x);
  };
  step(std::integral_constant<int, 1>());
  step(std::integral_constant<int, 2>());
  step(std::integral_constant<int, 4>());
  return hn::IfThenElseZero(hn::Eq(hn::And(count, hn::Set(d, 0xF8)), hn::Zero(d)), x);
}

template <bool kUp>
HWY_FLATTEN void shift_bytes(uint8_t* out, const uint8_t* const* inputs, unsigned repeated,
                             int64_t count) {
  const hn::CappedTag<uint8_t, kMapStep> d;
  const uint8_t* const x = inputs[0];
  const uint8_t* const by = inputs[1];
  const int64_t x_step = ~repeated & 1;
  const int64_t by_step = ~repeated >> 1 & 1;
  for (int64_t i = 0; i < count; i += hn::MaxLanes(d)) {
    hn::StoreU(shifted<kUp>(d, hn::LoadU(d, x + i * x_step), hn::LoadU(d, by + i * by_step)), d,
               out + i);
  }
}

template <class T, class Op>
HWY_FLATTEN void map_integers(T* out, const T* const* inputs, unsigned repeated, int64_t count) {
  constexpr int kInputs = Op::kRule.arity();
  const T* rows[kInputs];
  int64_t steps[kInputs];
  for (int input = 0; input < kInputs; ++input) {
    rows[input] = inputs[input];
    steps[input] = (repeated >> input & 1) != 0 ? 0 : 1;
  }
  const auto map = [&](int64_t length) HWY_ATTR {
    TN_INDEPENDENT TN_NO_UNROLL for (int64_t i = 0; i < length; ++i) {
      Whole<T> values[kInputs];
      TN_UNROLL for (int input = 0; input < kInputs; ++input) values[input] =
          Whole<T>(rows[input][i]);
      out[i] = static_cast<T>(math::evaluate<Op, math::kValuePart>(values).value());
    }
    out += length;
    TN_UNROLL for (int input = 0; input < kInputs; ++input) rows[input] += steps[input] * length;
  };
  const T* const end = out + count;
  // A step of bytes is only half a vector.
  constexpr int64_t kLongStep = 256;
  T repeats[kInputs][sizeof(T) == 1 ? kLongStep : 1];
  if constexpr (sizeof(T) == 1) {
    for (int input = 0; input < kInputs && count >= kLongStep; ++input) {
      if (steps[input] != 0) continue;
      std::fill_n(repeats[input], kLongStep, *rows[input]);
      rows[input] = repeats[input];
    }
    while (end - out >= kLongStep) map(kLongStep);
  }
  while (out != end) map(kMapStep);
}

// The others are seldom given integers, or cannot use vectors.
template <class T, class Op>
constexpr bool kGains =
    !kIsAmong<Op, math::Floor, math::Ceil, math::Round, math::Trunc, math::IsNan, math::IsInf,
              math::Power> &&
    (sizeof(T) < 8 ||
     !kIsAmong<Op, math::Fmod, math::Remainder, math::TruncDivide, math::FloorDivide>);

template <class T, class Op>
constexpr MapKernel<T> integer_map_if_any() {
  if constexpr (kHasAllBlocks && sizeof(T) == 1 &&
                kIsAmong<Op, math::LeftShift, math::RightShift>) {
    return shift_bytes<std::is_same_v<Op, math::LeftShift>>;
  } else if constexpr (kHasAllBlocks && Op::kRule.computes_in(false) && kGains<T, Op>) {
    return map_integers<T, Op>;
  } else {
    return nullptr;
  }
}

template <class T, class... Ops>
constexpr auto integer_maps(math::List<Ops...> /*ops*/) {
  return std::array<MapKernel<T>, sizeof...(Ops)>{integer_map_if_any<T, Ops>()...};
}

// ---- Reductions of integers. Extremes stay in T, and sums of bytes in 32 bits.

template <Reduction kReduction, class T>
using Partial = std::conditional_t<kReduction != Reduction::kSum, T,
                                   std::conditional_t<sizeof(T) == 1, uint32_t, uint64_t>>;

template <Reduction kReduction, class P>
HWY_INLINE P combine(P a, P b) {
  if constexpr (kReduction == Reduction::kSum) return a + b;
  return (kReduction == Reduction::kMax ? a > b : a < b) ? a : b;
}

template <Reduction kReduction, class T>
int64_t fold_along(const void* source, int64_t count) {
  using P = Partial<kReduction, T>;
  // Four vectors, so that no step waits for the one before.
  constexpr int64_t kWidth = 128 / sizeof(P);
  const auto* const row = static_cast<const T*>(source);
  const P start = kReduction == Reduction::kSum ? 0 : row[0];
  P partials[kWidth];
  TN_NO_UNROLL for (P& partial : partials) partial = start;
  int64_t done = 0;
  for (; done + kWidth <= count; done += kWidth) {
    TN_VECTORIZE for (int64_t i = 0; i < kWidth; ++i) partials[i] =
        combine<kReduction, P>(partials[i], row[done + i]);
  }
  P total = start;
  TN_NO_UNROLL for (const P partial : partials) total = combine<kReduction>(total, partial);
  for (; done < count; ++done) total = combine<kReduction, P>(total, row[done]);
  return static_cast<int64_t>(total);
}

template <Reduction kReduction, class V>
HWY_INLINE V better(V a, V b) {
  return kReduction == Reduction::kMax ? hn::Max(a, b) : hn::Min(a, b);
}

// The compiler would keep fold_along's partial results in memory. The last vectors overlap those
// before them, which changes no extreme.
template <Reduction kReduction, class T>
int64_t extreme_along(const void* source, int64_t count) {
  const hn::ScalableTag<T> d;
  constexpr int64_t kWide = hn::MaxLanes(d);
  constexpr int64_t kChains = 4;
  const auto* const row = static_cast<const T*>(source);
  if (count < kChains * kWide) return fold_along<kReduction, T>(row, count);
  hn::Vec<decltype(d)> chains[kChains];
  TN_UNROLL for (int64_t c = 0; c < kChains; ++c) chains[c] =
      hn::LoadU(d, row + count - (c + 1) * kWide);
  for (int64_t i = 0; i + kChains * kWide < count; i += kChains * kWide) {
    TN_UNROLL for (int64_t c = 0; c < kChains; ++c) {
      if (c % 2 == 0) prefetch_stream(row + i + c * kWide);
      chains[c] = better<kReduction>(chains[c], hn::LoadU(d, row + i + c * kWide));
    }
  }
  T lanes[kWide];
  TN_UNROLL for (int64_t c = 1; c < kChains; ++c) chains[0] =
      better<kReduction>(chains[0], chains[c]);
  hn::StoreU(chains[0], d, lanes);
  T total = lanes[0];
  TN_NO_UNROLL for (const T lane : lanes) total = combine<kReduction>(total, lane);
  return total;
}

template <Reduction kReduction, class T>
int64_t fold_across(int64_t* out, const void* source, int64_t stride, int64_t count,
                    int64_t width) {
  using P = Partial<kReduction, T>;
  constexpr int64_t kMostColumns = 1024;
  const auto* const rows = static_cast<const T*>(source);
  const int64_t columns = std::min(width, kMostColumns) / kBlock * kBlock;
  P partials[kMostColumns];
  for (int64_t i = 0; i < columns; ++i) partials[i] = rows[i];
  for (int64_t row = 1; row < count; ++row) {
    const T* const next = rows + row * stride;
    if constexpr (kReduction == Reduction::kSum) {
      for (int64_t i = 0; i < columns; ++i) partials[i] += next[i];
    } else {
      // Clang would store only the winners, with a mask, which AMD's processors are slow at.
      const hn::ScalableTag<T> d;
      for (int64_t i = 0; i < columns; i += hn::MaxLanes(d)) {
        hn::StoreU(better<kReduction>(hn::LoadU(d, partials + i), hn::LoadU(d, next + i)), d,
                   partials + i);
      }
    }
  }
  for (int64_t i = 0; i < columns; ++i) out[i] = static_cast<int64_t>(partials[i]);
  return columns;
}

template <Reduction kReduction, class T>
constexpr IntegerFoldKernels fold_if_any() {
  if constexpr (kHasAllBlocks && kReduction == Reduction::kSum) {
    return {fold_along<kReduction, T>, fold_across<kReduction, T>};
  } else if constexpr (kHasAllBlocks) {
    return {extreme_along<kReduction, T>, fold_across<kReduction, T>};
  } else {
    return {};
  }
}

// ---- Sums of lines.

template <class V, class T>
HWY_INLINE V load_wide(const T* from) {
  if constexpr (std::is_same_v<T, double>) {
    return load<V>(from);
  } else {
    const hn::DFromV<decltype(V::raw)> wide;
    return V(hn::PromoteTo(wide, hn::LoadU(hn::Rebind<T, decltype(wide)>(), from)));
  }
}

// `add(sum, i)` adds the terms from i on to the lanes of `sum`.
template <class Add>
HWY_INLINE double sum_of(int64_t count, Add add) {
  using V = Number<double>;
  constexpr int64_t kChains = 4;
  V sums[kChains] = {V(0), V(0), V(0), V(0)};
  int64_t i = 0;
  for (; i + kChains * kLanes<V> <= count; i += kChains * kLanes<V>) {
    TN_UNROLL for (int64_t chain = 0; chain < kChains; ++chain) sums[chain] =
        add(sums[chain], i + chain * kLanes<V>);
  }
  Number<double, 1> rest(0);
  for (; i < count; ++i) rest = add(rest, i);
  const V total = (sums[0] + sums[1]) + (sums[2] + sums[3]);
  return hn::GetLane(hn::SumOfLanes(hn::DFromV<decltype(total.raw)>(), total.raw)) +
         hn::GetLane(rest.raw);
}

template <class T>
double sum_products(const T* a, const T* b, int64_t count) {
  return sum_of(count, [=]<class V>(V sum, int64_t i)
                           HWY_ATTR { return fma(load_wide<V>(a + i), load_wide<V>(b + i), sum); });
}

template <class T>
double sum_squares(const T* x, int64_t count) {
  return sum_products(x, x, count);
}

template <class T>
double sum_sizes(const T* x, int64_t count) {
  return sum_of(count,
                [=]<class V>(V sum, int64_t i) HWY_ATTR { return sum + abs(load_wide<V>(x + i)); });
}

// A few rows at a time, so that `sums` is not read again for each.
template <class T>
void sum_columns(double* sums, const T* rows, int64_t stride, int64_t count, int64_t width,
                 bool squares) {
  constexpr int64_t kRowsAtOnce = 8;
  std::fill_n(sums, width, 0);
  for (int64_t first = 0; first < count; first += kRowsAtOnce) {
    const int64_t end = std::min(count, first + kRowsAtOnce);
    for_lanes<double>(width, [=]<class V>(As<V> /*type*/, int64_t i) HWY_ATTR {
      V sum(0);
      const auto take = [&](int64_t row) HWY_ATTR {
        const V x = load_wide<V>(rows + row * stride + i);
        sum = squares ? fma(x, x, sum) : sum + abs(x);
      };
      if (kLanes<V> > 1 && end - first == kRowsAtOnce) {
        TN_UNROLL for (int64_t row = 0; row < kRowsAtOnce; ++row) take(first + row);
      } else {
        TN_NO_UNROLL for (int64_t row = first; row < end; ++row) take(row);
      }
      store(load<V>(sums + i) + sum, sums + i);
    });
  }
}

// ---- Random numbers.

// math::philox, with each of its 32-bit words in the low half of a 64-bit lane. The high halves
// hold leftovers, which the products ignore.
template <class D>
HWY_INLINE void draw_vectors(D wide, RandomBlock& block, uint64_t seed, uint64_t counter) {
  const hn::Repartition<uint32_t, D> narrow;
  const auto times = [&](auto word, uint32_t factor) HWY_ATTR {
    return hn::MulEven(hn::BitCast(narrow, word), hn::Set(narrow, factor));
  };
  const auto joined = [&](auto low, auto high) HWY_ATTR {
    return hn::Or(hn::And(low, hn::Set(wide, UINT32_MAX)), hn::ShiftLeft<32>(high));
  };
  // A round waits for the one before, so several vectors go through together.
  constexpr size_t kWays = 2;
  constexpr size_t kWidth = hn::MaxLanes(D());
  for (size_t first = 0; first < kRandomBlock; first += kWays * kWidth) {
    hn::Vec<D> words[kWays][4];
    TN_UNROLL for (size_t way = 0; way < kWays; ++way) {
      words[way][0] = hn::Add(hn::Set(wide, counter + first + way * kWidth), hn::Iota(wide, 0));
      words[way][1] = hn::ShiftRight<32>(words[way][0]);
      words[way][2] = words[way][3] = hn::Zero(wide);
    }
    TN_UNROLL for (uint64_t round = 0; round < math::kPhiloxRounds; ++round) {
      const auto low_key = hn::Set(wide, seed + round * math::kPhiloxKeyStep0);
      const auto high_key = hn::Set(wide, (seed >> 32) + round * math::kPhiloxKeyStep1);
      TN_UNROLL for (auto& word : words) {
        const auto a = times(word[0], math::kPhiloxMultiplier0);
        const auto b = times(word[2], math::kPhiloxMultiplier1);
        word[0] = hn::Xor(hn::ShiftRight<32>(b), hn::Xor(word[1], low_key));
        word[2] = hn::Xor(hn::ShiftRight<32>(a), hn::Xor(word[3], high_key));
        word[1] = b;
        word[3] = a;
      }
    }
    TN_UNROLL for (size_t way = 0; way < kWays; ++way) {
      hn::StoreU(joined(words[way][0], words[way][1]), wide, block.bits[0] + first + way * kWidth);
      hn::StoreU(joined(words[way][2], words[way][3]), wide, block.bits[1] + first + way * kWidth);
    }
  }
}

template <bool kUsesVectors>
void draw_bits(RandomBlock& block, uint64_t seed, uint64_t counter) {
  if constexpr (kUsesVectors) {
    draw_vectors(hn::ScalableTag<std::enable_if_t<kUsesVectors, uint64_t>>(), block, seed, counter);
  } else {
    for (int64_t i = 0; i < kRandomBlock; ++i) {
      const math::RandomPair pair = math::philox(seed, counter + i);
      block.bits[0][i] = pair.bits[0];
      block.bits[1][i] = pair.bits[1];
    }
  }
}

// math::unit_interval<double>. The first 52 bits are the fraction of a number from 1 to 2.
template <class D>
HWY_INLINE Lanes<D> unit_interval(D /*tag*/, const uint64_t* from) {
  using V = Lanes<D>;
  const hn::RebindToUnsigned<D> wide;
  const auto bits = hn::LoadU(wide, from);
  const V first = usual::from_bits<V>(hn::Or(hn::ShiftRight<12>(bits), usual::bits_of(V(1))));
  return (first - V(1)) + select(usual::has_bit<11>(usual::from_bits<V>(bits)), V(0x1p-53), V(0));
}

// No argument here is outside the usual range.
template <bool kUsesVectors>
void make_normal(double (&values)[2][kRandomBlock], const RandomBlock& block) {
  if constexpr (kUsesVectors) {
    const hn::ScalableTag<std::enable_if_t<kUsesVectors, double>> tag;
    using V = decltype(unit_interval(tag, nullptr));
    for (int64_t i = 0; i < kRandomBlock; i += kLanes<V>) {
      store(sqrt(V(-2) * usual::log(V(1) - unit_interval(tag, block.bits[0] + i))), values[0] + i);
    }
    for (int64_t i = 0; i < kRandomBlock; i += kLanes<V>) {
      const V radius = load<V>(values[0] + i);
      const auto [quarters, sine, cosine] =
          usual::reduced(V(2 * std::numbers::pi) * unit_interval(tag, block.bits[1] + i));
      store(radius * usual::sine_after(quarters + V(1), sine, cosine), values[0] + i);
      store(radius * usual::sine_after(quarters, sine, cosine), values[1] + i);
    }
  } else {
    for (int64_t i = 0; i < kRandomBlock; ++i) {
      const math::NormalPair pair = math::normal_pair(0, 1, {{block.bits[0][i], block.bits[1][i]}});
      values[0][i] = pair.values[0];
      values[1][i] = pair.values[1];
    }
  }
}

// These are templates, so that the targets that nothing refers to cost no time to compile.
template <int kUnused>
constexpr ConverterTable kConverters = converters<kHasAllBlocks>();
template <class T>
constexpr auto kIntegerMaps = integer_maps<T>(math::kPointwiseOps);
// In the order of Reduction.
template <class T>
constexpr std::array kIntegerFolds{fold_if_any<Reduction::kSum, T>(), IntegerFoldKernels{},
                                   fold_if_any<Reduction::kMax, T>(),
                                   fold_if_any<Reduction::kMin, T>()};
template <class T>
constexpr LineSumKernels<T> kLineSums{sum_products<T>, sum_squares<T>, sum_sizes<T>,
                                      sum_columns<T>};
template <int kUnused>
constexpr RandomKernels kRandom{draw_bits<kFuses>, make_normal<kFuses>};

}  // namespace
}  // namespace tn::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tn::cpu {

BlockConverter block_converter(DType to, DType from) {
  return TN_AVX2_OR_BASELINE(kConverters<0>)[static_cast<size_t>(to)][static_cast<size_t>(from)];
}

template <class T>
MapKernel<T> integer_map_kernel(int op) {
  return TN_AVX2_OR_BASELINE(kIntegerMaps<T>)[op];
}

IntegerFoldKernels integer_fold_kernels(Reduction reduction, DType dtype) {
  // The product of bools is the least of them.
  const bool is_conjunction = dtype == DType::kBool && reduction == Reduction::kProduct;
  const auto place = static_cast<size_t>(is_conjunction ? Reduction::kMin : reduction);
  if (dtype == DType::kBool || dtype == DType::kUint8)
    return TN_AVX2_OR_BASELINE(kIntegerFolds<uint8_t>)[place];
  if (dtype == DType::kInt32) return TN_AVX2_OR_BASELINE(kIntegerFolds<int32_t>)[place];
  if (dtype == DType::kInt64) return TN_AVX2_OR_BASELINE(kIntegerFolds<int64_t>)[place];
  return {};
}

template <class T>
const LineSumKernels<T>& line_sum_kernels() {
  return TN_AVX2_OR_BASELINE(kLineSums<T>);
}

const RandomKernels& random_kernels() { return TN_AVX2_OR_BASELINE(kRandom<0>); }

template MapKernel<uint8_t> integer_map_kernel(int);
template MapKernel<int32_t> integer_map_kernel(int);
template MapKernel<int64_t> integer_map_kernel(int);
template const LineSumKernels<float>& line_sum_kernels();
template const LineSumKernels<double>& line_sum_kernels();

}  // namespace tn::cpu
#endif
