#include "cpu/simd/integer_kernels.h"

#include <algorithm>
#include <cstring>

#include "cpu/simd/highway_setup.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/integer_kernels.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tn::cpu::HWY_NAMESPACE {
namespace {

#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128
constexpr IntegerKernels kInteger{1, nullptr};
#else

using Words = hn::ScalableTag<int32_t>;
using Halves = hn::Repartition<int16_t, Words>;
constexpr int64_t kWordLanes = hn::MaxLanes(Words());

// Otherwise GCC forms all of a step's products before it adds any, and runs out of registers.
HWY_INLINE void finish_sum([[maybe_unused]] hn::Vec<Words>& sum) {
#if HWY_COMPILER_GCC_ACTUAL && HWY_ARCH_X86
  asm volatile("" : "+v"(sum.raw));
#endif
}

// Where a target cannot add a word's two products at once, `others` takes some of them.
template <int64_t kRows>
HWY_NOINLINE void multiply_tile(const IntegerBlock& block, int64_t first) {
  const Words d;
  const int16_t* a[kRows];
  hn::Vec<Words> sums[kRows][2];
  hn::Vec<Words> others[kRows][2];
  TN_UNROLL for (int64_t row = 0; row < kRows; ++row) {
    a[row] = block.a + std::min(first + row, block.rows - 1) * 2 * block.words;
    TN_UNROLL for (int v = 0; v < 2; ++v) sums[row][v] = others[row][v] = hn::Zero(d);
  }
  const int16_t* b = block.b;
  for (int64_t k = 0; k < 2 * block.words; k += 2, b += 4 * kWordLanes) {
    const hn::Vec<Halves> weights[] = {hn::LoadU(Halves(), b),
                                       hn::LoadU(Halves(), b + 2 * kWordLanes)};
    TN_UNROLL for (int64_t row = 0; row < kRows; ++row) {
      // As a float, since some processors broadcast those without an arithmetic unit.
      float word = 0;
      std::memcpy(&word, a[row] + k, sizeof(word));
      const auto steps = hn::BitCast(Halves(), hn::Set(hn::RebindToFloat<Words>(), word));
      TN_UNROLL for (int v = 0; v < 2; ++v) {
        sums[row][v] =
            hn::ReorderWidenMulAccumulate(d, steps, weights[v], sums[row][v], others[row][v]);
        finish_sum(sums[row][v]);
      }
    }
  }
  int32_t spilled[kRows][2 * kWordLanes];
  TN_UNROLL for (int64_t row = 0; row < kRows; ++row) {
    const auto row_sum = hn::Set(d, block.row_sums[std::min(first + row, block.rows - 1)]);
    TN_UNROLL for (int v = 0; v < 2; ++v) {
      hn::StoreU(hn::Sub(hn::RearrangeToOddPlusEven(sums[row][v], others[row][v]),
                         hn::Mul(row_sum, hn::LoadU(d, block.b_zero + v * kWordLanes))),
                 d, spilled[row] + v * kWordLanes);
    }
  }
  for (int64_t row = 0; row < std::min(kRows, block.rows - first); ++row) {
    int32_t* const out = block.c + (first + row) * block.c_stride;
    if (block.columns == 2 * kWordLanes) {
      std::memcpy(out, spilled[row], sizeof(spilled[row]));
    } else {
      std::copy_n(spilled[row], block.columns, out);
    }
  }
}

// 12 sums, 2 vectors of B, a broadcast of A and one product fill 16 registers.
void multiply(const IntegerBlock& block) {
  constexpr int64_t kTall = 6;
  constexpr int64_t kShort = 2;
  int64_t first = 0;
  for (; block.rows - first > kShort; first += kTall) multiply_tile<kTall>(block, first);
  if (first < block.rows) multiply_tile<kShort>(block, first);
}

constexpr IntegerKernels kInteger{2 * kWordLanes, multiply};

#endif

}  // namespace
}  // namespace tn::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tn::cpu {

const IntegerKernels& integer_kernels() { TN_RETURN_FOR(active_target(), kInteger) }

}  // namespace tn::cpu
#endif
