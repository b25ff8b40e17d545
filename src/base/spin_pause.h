// What a thread does between two looks at a value that it is waiting for.
#pragma once

#if defined(__x86_64__) || defined(_M_X64)
#include <emmintrin.h>
#endif

namespace tn {

// Idles for some nanoseconds, which saves power and leaves the cache line to its writer.
inline void spin_pause() {
#if defined(__x86_64__) || defined(_M_X64)
  _mm_pause();
#elif defined(__aarch64__)
  // Arm's own hint, `yield`, takes no time on a core with one thread, and nearly all have one.
  __asm__ volatile("isb" ::: "memory");
#endif
}

}  // namespace tn
