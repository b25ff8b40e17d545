// Which targets Highway compiles, and how a kernel is picked among them. Include this before any
// Highway header.
#pragma once

#include <array>
#include <cstdint>
#include <type_traits>

#include "cpu/simd/target.h"

// Highway's assertions call into its shared library.
#define HWY_IS_DEBUG_BUILD 0
#define HWY_DISABLE_PCLMUL_AES
#if defined(__x86_64__) || defined(_M_X64)
// The bits below AVX3 are its later variants, which add nothing that these kernels use.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | (HWY_AVX3 - 1))
#else
// The kernels need vectors whose size is known when they are compiled.
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#define HWY_COMPILE_ONLY_STATIC
#endif

#include <hwy/detect_targets.h>

// Before a short loop of constant length whose arrays have to become registers.
#ifdef _MSC_VER
#define TN_UNROLL
#else
#define TN_UNROLL _Pragma("GCC unroll 16")
#endif

// Before a loop that must stay one, and before a loop in which no step reads what another writes.
#if defined(__clang__)
#define TN_NO_UNROLL _Pragma("clang loop unroll(disable)")
#define TN_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#elif defined(__GNUC__)
#define TN_NO_UNROLL _Pragma("GCC unroll 1")
#define TN_INDEPENDENT _Pragma("GCC ivdep")
#else
#define TN_NO_UNROLL
#define TN_INDEPENDENT
#endif

// The body of a function that returns a target's `table`, a constant that each target's namespace
// defines.
#define TN_RETURN_FOR(target, table)                                               \
  static constexpr std::array<decltype(&HWY_STATIC_DISPATCH(table)), 4> kByTarget{ \
      &HWY_STATIC_DISPATCH(table), HWY_CHOOSE_SSE4(table), HWY_CHOOSE_AVX2(table), \
      HWY_CHOOSE_AVX3(table)};                                                     \
  return *kByTarget[static_cast<size_t>(target)];

// The same for the active target and elements of type T. Integers use no vectors, so one copy
// serves them.
#define TN_RETURN_ACTIVE(T, table)        \
  if constexpr (std::is_integral_v<T>) {  \
    return HWY_STATIC_DISPATCH(table);    \
  } else {                                \
    TN_RETURN_FOR(active_target(), table) \
  }
