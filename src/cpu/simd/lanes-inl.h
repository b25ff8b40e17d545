// The formulas' number type on the CPU: a Highway vector with operators. Compiled once per target.
#if defined(TN_CPU_SIMD_LANES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TN_CPU_SIMD_LANES_INL_H
#undef TN_CPU_SIMD_LANES_INL_H
#else
#define TN_CPU_SIMD_LANES_INL_H
#endif

#include <cstdint>
#include <limits>
#include <type_traits>

#include "cpu/simd/highway_setup.h"
#include "math/whole.h"

// After the setup.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tn::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr Target kTarget = HWY_TARGET == HWY_AVX3   ? Target::kAvx512
                                  : HWY_TARGET == HWY_AVX2 ? Target::kAvx2
                                  : HWY_TARGET == HWY_SSE4 ? Target::kSse4
                                                           : Target::kBaseline;

template <class D>
struct Lanes {
  using Element = hn::TFromD<D>;

  Lanes() = default;
  HWY_INLINE explicit Lanes(hn::Vec<D> vector) : raw(vector) {}
  template <class Number>
    requires std::is_arithmetic_v<Number>
  HWY_INLINE explicit Lanes(Number value) : raw(hn::Set(D(), static_cast<Element>(value))) {}
  HWY_INLINE static Lanes nan() { return Lanes(std::numeric_limits<Element>::quiet_NaN()); }

  hn::Vec<D> raw;
};

template <class D>
struct Mask {
  hn::Mask<D> raw;
};

// The widest number type for T, of at most kMost lanes. Integers have one lane.
template <class T, size_t kMost = 16>
using Number = std::conditional_t<
    std::is_integral_v<T>, std::conditional_t<std::is_signed_v<T>, math::Whole, math::Natural>,
    Lanes<hn::CappedTag<std::conditional_t<std::is_integral_v<T>, double, T>, kMost>>>;

template <class V>
inline constexpr int64_t kLanes = 1;
template <class D>
inline constexpr int64_t kLanes<Lanes<D>> = hn::MaxLanes(D());

template <class D>
HWY_INLINE void load_into(Lanes<D>& value, const hn::TFromD<D>* from) {
  value.raw = hn::LoadU(D(), from);
}
template <class Integer, class T>
HWY_INLINE void load_into(math::Wrapping<Integer>& value, const T* from) {
  value = math::Wrapping<Integer>(*from);
}

template <class V, class T>
HWY_INLINE V load(const T* from) {
  V value;
  load_into(value, from);
  return value;
}

template <class D>
HWY_INLINE void store(Lanes<D> value, hn::TFromD<D>* to) {
  hn::StoreU(value.raw, D(), to);
}
template <class Integer, class T>
HWY_INLINE void store(math::Wrapping<Integer> value, T* to) {
  *to = value.value();
}

// Asks for a cache line that will be needed soon.
HWY_INLINE void prefetch([[maybe_unused]] const void* address) {
#ifdef __GNUC__
  __builtin_prefetch(address);
#endif
}

// For a loop that has come to `address` and goes on. The processor's own prefetcher stops at the
// end of each page.
HWY_INLINE void prefetch_stream(const void* address) {
  constexpr uintptr_t kDistance = 2048;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it may lie past the end of the array
  prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(address) + kDistance));
}

// Stands for a number type as an argument.
template <class V>
struct As {};

// Calls `body(As<V>(), i)` over [0, count), with narrower V at the end. Lanes are independent, so
// the width changes no result.
template <class T, class Body>
HWY_INLINE void for_lanes(int64_t count, Body&& body) {
  constexpr int64_t kWide = kLanes<Number<T>>;
  int64_t i = 0;
  for (; i + kWide <= count; i += kWide) body(As<Number<T>>(), i);
  if constexpr (kWide > 4) {
    for (; i + 4 <= count; i += 4) body(As<Number<T, 4>>(), i);
  }
  if constexpr (kWide > 1) {
    for (; i < count; ++i) body(As<Number<T, 1>>(), i);
  }
}

#define TN_UNARY(name, operation)          \
  template <class D>                       \
  HWY_INLINE Lanes<D> name(Lanes<D> x) {   \
    return Lanes<D>(hn::operation(x.raw)); \
  }
#define TN_BINARY(name, Result, Operand, operation)       \
  template <class D>                                      \
  HWY_INLINE Result<D> name(Operand<D> a, Operand<D> b) { \
    return Result<D>{hn::operation(a.raw, b.raw)};        \
  }

// clang-format off
TN_UNARY(operator-, Neg)
TN_UNARY(abs, Abs)
TN_UNARY(sqrt, Sqrt)
TN_BINARY(operator+, Lanes, Lanes, Add)
TN_BINARY(operator-, Lanes, Lanes, Sub)
TN_BINARY(operator*, Lanes, Lanes, Mul)
TN_BINARY(operator/, Lanes, Lanes, Div)
TN_BINARY(copysign, Lanes, Lanes, CopySign)
TN_BINARY(operator==, Mask, Lanes, Eq)
TN_BINARY(operator<, Mask, Lanes, Lt)
TN_BINARY(operator<=, Mask, Lanes, Le)
TN_BINARY(operator>, Mask, Lanes, Gt)
TN_BINARY(operator>=, Mask, Lanes, Ge)
TN_BINARY(operator&, Mask, Mask, And)
TN_BINARY(operator|, Mask, Mask, Or)
TN_BINARY(operator^, Mask, Mask, Xor)
// clang-format on

#undef TN_UNARY
#undef TN_BINARY

template <class D>
HWY_INLINE Mask<D> operator!(Mask<D> mask) {
  return {hn::Not(mask.raw)};
}

// Highway's Ne is false for NaN on some targets.
template <class D>
HWY_INLINE Mask<D> operator!=(Lanes<D> a, Lanes<D> b) {
  return !(a == b);
}

template <class D>
HWY_INLINE Mask<D> isnan(Lanes<D> x) {
  return {hn::IsNaN(x.raw)};
}

template <class D>
HWY_INLINE Mask<D> isinf(Lanes<D> x) {
  return abs(x) == Lanes<D>(std::numeric_limits<hn::TFromD<D>>::infinity());
}

template <class D>
HWY_INLINE bool all(Mask<D> mask) {
  return hn::AllTrue(D(), mask.raw);
}

template <class D>
HWY_INLINE Lanes<D> select(Mask<D> mask, Lanes<D> yes, Lanes<D> no) {
  return Lanes<D>(hn::IfThenElse(mask.raw, yes.raw, no.raw));
}

// a * b + c, fused where the target can.
template <class D>
HWY_INLINE Lanes<D> fma(Lanes<D> a, Lanes<D> b, Lanes<D> c) {
  return Lanes<D>(hn::MulAdd(a.raw, b.raw, c.raw));
}

template <class D>
HWY_INLINE hn::TFromD<D> sum_of_lanes(Lanes<D> x) {
  return hn::GetLane(hn::SumOfLanes(D(), x.raw));
}

// The greater or the lesser, with a NaN on either side winning.
template <bool kGreater, class V>
HWY_INLINE V extreme(V so_far, V next) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE4
  // These instructions give their second operand if either is NaN, and a mask's bits are a NaN.
  if constexpr (!std::is_same_v<V, math::Whole>) {
    const auto winner = kGreater ? hn::Max(next.raw, so_far.raw) : hn::Min(next.raw, so_far.raw);
    return V(hn::Or(winner, hn::VecFromMask(hn::DFromV<decltype(next.raw)>(), isnan(next).raw)));
  }
#endif
  return select((kGreater ? next > so_far : next < so_far) | isnan(next), next, so_far);
}

}  // namespace tn::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
