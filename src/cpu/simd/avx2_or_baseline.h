// For kernels that only AVX2 and the baseline have, which keeps them small and quick to compile.
// AVX-512 takes AVX2's, and SSE4 the baseline's. Include this in place of highway_setup.h.
#pragma once

#include "cpu/simd/highway_setup.h"

// The active target's `table`, a constant that each target's namespace defines.
#if HWY_TARGETS & HWY_AVX2
#define TN_AVX2_OR_BASELINE(table) \
  (active_target() >= Target::kAvx2 ? N_AVX2::table : HWY_STATIC_DISPATCH(table))
#else
#define TN_AVX2_OR_BASELINE(table) HWY_STATIC_DISPATCH(table)
#endif
