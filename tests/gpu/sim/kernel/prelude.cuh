// CUDA's built-in names, for the host compiler. Add nothing that the real NVRTC lacks.

#define __CUDACC__ 1
#define __CUDACC_RTC__ 1
#define __device__
#define __host__
#define __constant__
#define __grid_constant__
#define __forceinline__ inline
#define __noinline__
#define __align__(bytes) __attribute__((aligned(bytes)))
// Statics without an initialiser make up .bss, which is poisoned before each block.
#define __shared__ static

typedef unsigned long size_t;
typedef long ptrdiff_t;

extern "C" __attribute__((visibility("hidden"))) char __bss_start[], _end[];
__attribute__((used, section(".data"))) tenon_sim_abi::State tenon_sim_state = {};

// The simulated NVRTC rewrites the head of each entry point to this.
#define TENON_SIM_KERNEL(bounds, name, parameter, ...)                                   \
  static_assert(sizeof(__VA_ARGS__) <= 4096, "formal parameter space overflowed");       \
  static_assert(__is_trivially_copyable(__VA_ARGS__), "a parameter is copied as bytes"); \
  static void name(__VA_ARGS__& parameter);                                              \
  extern "C" __attribute__((visibility("default")))                                      \
  const tenon_sim_abi::Kernel tenon_sim_kernel_##name = {(void (*)(const void*))name,    \
                                                         sizeof(__VA_ARGS__),            \
                                                         bounds,                         \
                                                         &tenon_sim_state,               \
                                                         __bss_start,                    \
                                                         _end};                          \
  static void name(__VA_ARGS__& parameter)

#define threadIdx (::tenon_sim_state.thread)
#define blockIdx (::tenon_sim_state.block)
#define blockDim (::tenon_sim_state.block_size)
#define gridDim (::tenon_sim_state.grid_size)
const int warpSize = 32;

#define __syncthreads() ::tenon_sim_state.barrier(__COUNTER__)
inline void __threadfence() {}
inline void __threadfence_block() {}
inline void __syncwarp(unsigned mask = ~0u) {
  tenon_sim_state.exchange(tenon_sim_abi::Exchange::kSync, mask, 0, 0, 32);
}
inline unsigned __ballot_sync(unsigned mask, int vote) {
  return tenon_sim_state.exchange(tenon_sim_abi::Exchange::kBallot, mask, vote != 0, 0, 32);
}
inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
inline int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, !vote) == 0; }

// Unary plus promotes narrow integers as CUDA's overloads do, and refuses structs.
#define TENON_SIM_SHUFFLE(name, kind)                                                             \
  template <class T>                                                                              \
  inline auto name(unsigned mask, T value, int operand, int width = 32)->decltype(+value * 1) {   \
    union {                                                                                       \
      unsigned long long bits;                                                                    \
      decltype(+value) typed;                                                                     \
    } word = {0};                                                                                 \
    word.typed = value;                                                                           \
    word.bits =                                                                                   \
        tenon_sim_state.exchange(tenon_sim_abi::Exchange::kind, mask, word.bits, operand, width); \
    return word.typed;                                                                            \
  }
TENON_SIM_SHUFFLE(__shfl_sync, kIndex)
TENON_SIM_SHUFFLE(__shfl_up_sync, kUp)
TENON_SIM_SHUFFLE(__shfl_down_sync, kDown)
TENON_SIM_SHUFFLE(__shfl_xor_sync, kXor)

// One thread runs at a time, so plain code is atomic.
#define TENON_SIM_ATOMIC(name, T, result) \
  inline T name(T* address, T value) {    \
    const T old = *address;               \
    *address = result;                    \
    return old;                           \
  }
#define TENON_SIM_CAS(T)                                \
  inline T atomicCAS(T* address, T expected, T value) { \
    const T old = *address;                             \
    if (old == expected) *address = value;              \
    return old;                                         \
  }
#define TENON_SIM_ORDERED(T)                                \
  TENON_SIM_ATOMIC(atomicMax, T, old < value ? value : old) \
  TENON_SIM_ATOMIC(atomicMin, T, value < old ? value : old) \
  inline T max(T a, T b) { return a < b ? b : a; }          \
  inline T min(T a, T b) { return b < a ? b : a; }
#define TENON_SIM_WORD(T)                     \
  TENON_SIM_CAS(T)                            \
  TENON_SIM_ORDERED(T)                        \
  TENON_SIM_ATOMIC(atomicAdd, T, old + value) \
  TENON_SIM_ATOMIC(atomicOr, T, old | value)  \
  TENON_SIM_ATOMIC(atomicExch, T, value)
TENON_SIM_WORD(int)
TENON_SIM_WORD(unsigned)
TENON_SIM_WORD(unsigned long long)
TENON_SIM_ORDERED(long long)
TENON_SIM_CAS(unsigned short)
TENON_SIM_ATOMIC(atomicAdd, float, old + value)
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 600
TENON_SIM_ATOMIC(atomicAdd, double, old + value)
#endif

inline unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return (unsigned __int128)a * b >> 64;
}
inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int abs(int x) { return x < 0 ? -x : x; }
inline long long abs(long long x) { return x < 0 ? -x : x; }
inline float abs(float x) { return __builtin_fabsf(x); }
inline double abs(double x) { return __builtin_fabs(x); }

inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
inline float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
inline int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
inline float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
inline double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }

// The float overload is another name for the C function, so it costs nothing to compile.
#define TENON_SIM_MATH(name, floats, doubles) \
  extern "C" double name doubles noexcept;    \
  extern "C" float name##f floats noexcept;   \
  float name floats noexcept __asm__(#name "f");
#define TENON_SIM_UNARY(name) TENON_SIM_MATH(name, (float), (double))
#define TENON_SIM_BINARY(name) TENON_SIM_MATH(name, (float, float), (double, double))
// clang-format off
TENON_SIM_UNARY(fabs) TENON_SIM_UNARY(sqrt) TENON_SIM_UNARY(cbrt) TENON_SIM_UNARY(exp)
TENON_SIM_UNARY(exp2) TENON_SIM_UNARY(expm1) TENON_SIM_UNARY(log) TENON_SIM_UNARY(log1p)
TENON_SIM_UNARY(log2) TENON_SIM_UNARY(log10) TENON_SIM_UNARY(sin) TENON_SIM_UNARY(cos)
TENON_SIM_UNARY(tan) TENON_SIM_UNARY(asin) TENON_SIM_UNARY(acos) TENON_SIM_UNARY(atan)
TENON_SIM_UNARY(sinh) TENON_SIM_UNARY(cosh) TENON_SIM_UNARY(tanh) TENON_SIM_UNARY(asinh)
TENON_SIM_UNARY(acosh) TENON_SIM_UNARY(atanh) TENON_SIM_UNARY(erf) TENON_SIM_UNARY(erfc)
TENON_SIM_UNARY(lgamma) TENON_SIM_UNARY(tgamma) TENON_SIM_UNARY(floor) TENON_SIM_UNARY(ceil)
TENON_SIM_UNARY(rint) TENON_SIM_UNARY(nearbyint) TENON_SIM_UNARY(round) TENON_SIM_UNARY(trunc)
TENON_SIM_BINARY(atan2) TENON_SIM_BINARY(pow) TENON_SIM_BINARY(fmod) TENON_SIM_BINARY(copysign)
TENON_SIM_BINARY(fmin) TENON_SIM_BINARY(fmax) TENON_SIM_BINARY(nextafter) TENON_SIM_BINARY(hypot)
TENON_SIM_MATH(fma, (float, float, float), (double, double, double))
TENON_SIM_MATH(ldexp, (float, int), (double, int))
    // clang-format on

    inline float rsqrtf(float x) {
  return 1 / __builtin_sqrt(x);
}
#define TENON_SIM_REAL(T)                                     \
  inline T rsqrt(T x) { return 1 / __builtin_sqrt(x); }       \
  inline T max(T a, T b) { return fmax(a, b); }               \
  inline T min(T a, T b) { return fmin(a, b); }               \
  inline bool isnan(T x) { return x != x; }                   \
  inline bool isinf(T x) { return __builtin_isinf(x); }       \
  inline bool isfinite(T x) { return __builtin_isfinite(x); } \
  inline bool signbit(T x) { return __builtin_signbit(x); }
TENON_SIM_REAL(float)
TENON_SIM_REAL(double)
