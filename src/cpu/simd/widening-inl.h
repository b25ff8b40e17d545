// Loads 16-bit floats into registers as float32. Compiled once per target.
#if defined(TN_CPU_SIMD_WIDENING_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TN_CPU_SIMD_WIDENING_INL_H
#undef TN_CPU_SIMD_WIDENING_INL_H
#else
#define TN_CPU_SIMD_WIDENING_INL_H
#endif

#include "cpu/simd/lanes-inl.h"
#include "math/elements.h"

HWY_BEFORE_NAMESPACE();
namespace tn::cpu::HWY_NAMESPACE {

// The same as load() if the elements have the lanes' own type.
template <class V, class Stored>
HWY_INLINE V load_widened(const Stored* from) {
  if constexpr (!std::is_enum_v<Stored>) {
    return load<V>(from);
  } else {
    using D = hn::DFromV<decltype(V::raw)>;
    constexpr bool kIsVector = kLanes<V> >= 4;
    if constexpr (kIsVector && std::is_same_v<Stored, math::Bfloat16>) {
      const auto bits =
          hn::LoadU(hn::Rebind<uint16_t, D>(), reinterpret_cast<const uint16_t*>(from));
      return V(hn::BitCast(D(), hn::ShiftLeft<16>(hn::PromoteTo(hn::RebindToUnsigned<D>(), bits))));
    } else if constexpr (kIsVector && kTarget >= Target::kAvx2) {
      // Elsewhere Highway converts in software, and gets infinities and NaN wrong.
      return V(hn::PromoteTo(D(), hn::LoadU(hn::Rebind<hwy::float16_t, D>(),
                                            reinterpret_cast<const hwy::float16_t*>(from))));
    } else {
      float values[kLanes<V>];
      for (int64_t i = 0; i < kLanes<V>; ++i) values[i] = math::number(from[i]);
      return load<V>(values);
    }
  }
}

}  // namespace tn::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
