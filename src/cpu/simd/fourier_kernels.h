// The steps of a Fourier transform, for kFourierLanes lines side by side. An entry is the real
// parts of all the lines, and then their imaginary parts.
#pragma once

#include <cstdint>

namespace tn::cpu {

inline constexpr int64_t kFourierLanes = 8;
inline constexpr int64_t kFourierEntry = 2 * kFourierLanes;
// The rounding errors of a longer sum would exceed those of Bluestein's method.
inline constexpr int64_t kLargestFourierRadix = 61;

struct Root {
  float real;
  float imaginary;
};

// One pass of Stockham's method, over `radix * rest * run` entries. It reads them as (radix, rest,
// run), transforms the first axis, and writes them with their twiddles as (rest, radix, run).
struct FourierStage {
  int64_t radix;  // 2, 4 or an odd prime
  int64_t rest;
  int64_t run;
  // Entry i * root_step is exp(-2 pi i / (radix * rest)).
  const Root* roots;
  int64_t root_step;
  bool inverse;
};

// An even number n of real values is transformed as n / 2 complex ones. For these, `roots` has the
// n roots of unity.
struct FourierKernels {
  void (*stage)(float* to, const float* from, const FourierStage& stage);
  // From their forward transform to the first `kept` entries of the real values' transform.
  void (*unfold)(float* to, const float* from, const Root* roots, int64_t n, int64_t kept,
                 bool inverse);
  // From n entries to the n / 2 whose inverse transform is the real part of their transform.
  void (*fold)(float* to, const float* from, const Root* roots, int64_t n, bool inverse);
  // Multiplies each of n entries by its factor, or by the conjugate of that.
  void (*multiply)(float* entries, const Root* factors, int64_t n, bool conjugates);
};

const FourierKernels& fourier_kernels();

}  // namespace tn::cpu
