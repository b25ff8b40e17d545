// Each lane is a line of its own, so there are no shuffles, and a twiddle is one broadcast number.
#include "cpu/simd/fourier_kernels.h"

#include "cpu/simd/avx2_or_baseline.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/fourier_kernels.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tn::cpu::HWY_NAMESPACE {
namespace {

using V = Number<float, kFourierLanes>;

struct Complex {
  V real;
  V imaginary;
};

HWY_INLINE Complex operator+(Complex a, Complex b) {
  return {a.real + b.real, a.imaginary + b.imaginary};
}
HWY_INLINE Complex operator-(Complex a, Complex b) {
  return {a.real - b.real, a.imaginary - b.imaginary};
}
HWY_INLINE Complex operator*(Complex a, Root b) {
  return {fma(a.imaginary, V(-b.imaginary), a.real * V(b.real)),
          fma(a.real, V(b.imaginary), a.imaginary * V(b.real))};
}
// a + b * factor
HWY_INLINE Complex add_scaled(Complex a, Complex b, float factor) {
  return {fma(b.real, V(factor), a.real), fma(b.imaginary, V(factor), a.imaginary)};
}
// a + ib and a - ib
HWY_INLINE Complex add_turned(Complex a, Complex b) {
  return {a.real - b.imaginary, a.imaginary + b.real};
}
HWY_INLINE Complex subtract_turned(Complex a, Complex b) {
  return {a.real + b.imaginary, a.imaginary - b.real};
}
HWY_INLINE Complex conjugate(Complex a) { return {a.real, -a.imaginary}; }

// Entries whose parts may be taken in either order. Swapping them reverses a transform's direction.
template <class T>
struct Entries {
  HWY_INLINE Entries(T* data, bool swaps)
      : reals(data + (swaps ? kFourierLanes : 0)),
        imaginaries(data + (swaps ? 0 : kFourierLanes)) {}

  HWY_INLINE Complex get(int64_t at) const {
    return {load<V>(reals + at), load<V>(imaginaries + at)};
  }
  HWY_INLINE void set(int64_t at, Complex value) const {
    store(value.real, reals + at);
    store(value.imaginary, imaginaries + at);
  }

  T* reals;
  T* imaginaries;
};

// `roots` are the radix's own. Terms j and radix - j share their cosines and their sines.
HWY_INLINE void odd_butterfly(Complex* out, Complex* terms, int64_t radix, const Root* roots) {
  out[0] = terms[0];
  for (int64_t j = 1; j <= radix / 2; ++j) {
    const Complex difference = terms[j] - terms[radix - j];
    terms[j] = terms[j] + terms[radix - j];
    terms[radix - j] = difference;
    out[0] = out[0] + terms[j];
  }
  for (int64_t k = 1; k <= radix / 2; ++k) {
    Complex even = terms[0];
    Complex odd{V(0), V(0)};
    for (int64_t j = 1, turn = k; j <= radix / 2; ++j, turn += turn + k < radix ? k : k - radix) {
      even = add_scaled(even, terms[j], roots[turn].real);
      odd = add_scaled(odd, terms[radix - j], roots[turn].imaginary);
    }
    out[k] = add_turned(even, odd);
    out[radix - k] = subtract_turned(even, odd);
  }
}

// A kRadix of 0 stands for any odd one.
template <int64_t kRadix>
void stage_of(float* to, const float* from, const FourierStage& stage) {
  constexpr int64_t kRoom = kRadix > 0 ? kRadix : kLargestFourierRadix;
  const int64_t radix = kRadix > 0 ? kRadix : stage.radix;
  const int64_t rest = stage.rest;
  const int64_t run = stage.run * kFourierEntry;
  const Entries source(from, stage.inverse);
  const Entries target(to, stage.inverse);
  Root own[kRoom];
  Root twiddles[kRoom];
  for (int64_t k = 0; k < radix; ++k) own[k] = stage.roots[k * rest * stage.root_step];
  for (int64_t place = 0; place < rest; ++place) {
    for (int64_t k = 1; k < radix; ++k) twiddles[k] = stage.roots[k * place * stage.root_step];
    for (int64_t entry = 0; entry < run; entry += kFourierEntry) {
      TN_NO_UNROLL for (int64_t at = entry; at < entry + kFourierLanes; at += kLanes<V>) {
        Complex in[kRoom];
        Complex out[kRoom];
        for (int64_t j = 0; j < radix; ++j) in[j] = source.get((j * rest + place) * run + at);
        if constexpr (kRadix == 2) {
          out[0] = in[0] + in[1];
          out[1] = in[0] - in[1];
        } else if constexpr (kRadix == 4) {
          out[0] = (in[0] + in[2]) + (in[1] + in[3]);
          out[1] = subtract_turned(in[0] - in[2], in[1] - in[3]);
          out[2] = (in[0] + in[2]) - (in[1] + in[3]);
          out[3] = add_turned(in[0] - in[2], in[1] - in[3]);
        } else {
          odd_butterfly(out, in, radix, own);
        }
        target.set(place * radix * run + at, out[0]);
        for (int64_t k = 1; k < radix; ++k)
          target.set((place * radix + k) * run + at, out[k] * twiddles[k]);
      }
    }
  }
}

void run_stage(float* to, const float* from, const FourierStage& stage) {
  if (stage.radix == 4) return stage_of<4>(to, from, stage);
  if (stage.radix == 2) return stage_of<2>(to, from, stage);
  if (stage.radix == 3) return stage_of<3>(to, from, stage);
  if (stage.radix == 5) return stage_of<5>(to, from, stage);
  stage_of<0>(to, from, stage);
}

void unfold(float* to, const float* from, const Root* roots, int64_t n, int64_t kept,
            bool inverse) {
  const Entries source(from, false);
  const Entries target(to, false);
  const int64_t half = n / 2;
  const V imaginary_half(inverse ? -0.5 : 0.5);
  for (int64_t k = 0; k < kept; ++k) {
    const int64_t own = k < half ? k : k - half;
    TN_NO_UNROLL for (int64_t lane = 0; lane < kFourierLanes; lane += kLanes<V>) {
      const Complex a = source.get(own * kFourierEntry + lane);
      const Complex b = conjugate(source.get((own == 0 ? 0 : half - own) * kFourierEntry + lane));
      const Complex twice = subtract_turned(a + b, (a - b) * roots[k]);
      target.set(k * kFourierEntry + lane, {twice.real * V(0.5), twice.imaginary * imaginary_half});
    }
  }
}

// Only the part of the entries that has a real signal's symmetry reaches the real part.
void fold(float* to, const float* from, const Root* roots, int64_t n, bool inverse) {
  const Entries source(from, false);
  const Entries target(to, false);
  const V imaginary_half(inverse ? 0.5 : -0.5);
  const auto symmetric = [&](int64_t k, int64_t lane) HWY_ATTR {
    const Complex twice = source.get(k * kFourierEntry + lane) +
                          conjugate(source.get((k == 0 ? 0 : n - k) * kFourierEntry + lane));
    return Complex{twice.real * V(0.5), twice.imaginary * imaginary_half};
  };
  for (int64_t k = 0; k < n / 2; ++k) {
    TN_NO_UNROLL for (int64_t lane = 0; lane < kFourierLanes; lane += kLanes<V>) {
      const Complex a = symmetric(k, lane);
      const Complex b = symmetric(k + n / 2, lane);
      target.set(k * kFourierEntry + lane,
                 add_turned(a + b, (a - b) * Root{roots[k].real, -roots[k].imaginary}));
    }
  }
}

void multiply(float* data, const Root* factors, int64_t n, bool conjugates) {
  const Entries entries(data, conjugates);
  for (int64_t k = 0; k < n; ++k) {
    TN_NO_UNROLL for (int64_t lane = 0; lane < kFourierLanes; lane += kLanes<V>) {
      entries.set(k * kFourierEntry + lane, entries.get(k * kFourierEntry + lane) * factors[k]);
    }
  }
}

[[maybe_unused]] constexpr FourierKernels kFourier{run_stage, unfold, fold, multiply};

}  // namespace
}  // namespace tn::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tn::cpu {

const FourierKernels& fourier_kernels() { return TN_AVX2_OR_BASELINE(kFourier); }

}  // namespace tn::cpu
#endif
