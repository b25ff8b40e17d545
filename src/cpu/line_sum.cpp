// Sums of sizes, squares or products along lines. A long line is summed in blocks, which
// bounds the rounding and gives every thread work.
#include "array/families/line_sum.h"

#include "array/compute.h"
#include "array/loop.h"
#include "array/view.h"
#include "cpu/cpu_backend.h"
#include "cpu/simd/block_kernels.h"
#include "cpu/thread_pool.h"

namespace tn::cpu {
namespace {

using Terms = family::LineSum::Terms;

template <class T>
double sum_block(Terms terms, const Tensor& x, const Tensor& factors, int64_t at,
                 int64_t factors_at, int64_t count) {
  const LineSumKernels<T>& kernels = line_sum_kernels<T>();
  const T* const block = x.data<T>() + at;
  if (terms == Terms::kProducts)
    return kernels.products(block, factors.data<T>() + factors_at, count);
  return (terms == Terms::kSquares ? kernels.squares : kernels.sizes)(block, count);
}

// For strided lines whose neighbours are contiguous, which `loop` runs along with the first sums.
template <class T>
void sum_across(const Tensor& sums, const Tensor& x, const Loop& loop, int64_t block,
                bool squares) {
  constexpr int64_t kColumns = 512;
  const int64_t blocks = sums.shape.back();
  const int64_t bands = divide_up(loop.count(), kColumns);
  const int64_t step = x.strides.back();
  const int64_t grain =
      items_per_task(std::min(block, x.shape.back()) * std::min(kColumns, loop.count()));
  parallel_ranges(blocks * bands, grain, [&](int64_t begin, int64_t end) {
    std::array<double, kColumns> columns;
    for (int64_t task = begin; task < end; ++task) {
      const int64_t row = task / bands * block;
      const int64_t line = task % bands * kColumns;
      loop.for_each_row(line, std::min(loop.count(), line + kColumns),
                        [&](const Loop::Offsets& offsets, int64_t width) {
                          line_sum_kernels<T>().columns(
                              columns.data(), x.data<T>() + offsets[1] + row * step, step,
                              std::min(block, x.shape.back() - row), width, squares);
                          double* const out = sums.data<double>() + offsets[0] + task / bands;
                          for (int64_t i = 0; i < width; ++i)
                            out[i * loop.stride(0, 0)] = columns[i];
                        });
    }
  });
}

Tensor run_line_sum(CpuBackend& device, const family::LineSum& call) {
  const Tensor& x = call.x;
  const Tensor& factors = call.factors.defined() ? *call.factors : x;
  const bool is_single = x.dtype == DType::kFloat32;
  const bool is_strided = x.strides.back() != 1;
  // float64 has no digits to spare, so its chains of additions are kept short.
  const int64_t block = is_single ? 4096 : (is_strided ? 64 : 256);
  const int last = x.rank() - 1;
  const int64_t length = x.shape[last];
  const int64_t blocks = divide_up(length, block);
  const Tensor starts = view::narrow(x, last, 0, 1);
  const Tensor factor_starts = view::narrow(factors, last, 0, 1);
  Dims shape = x.shape;
  shape[last] = blocks;
  const Tensor sums = empty(shape, DType::kFloat64, device);
  const Tensor first_sums = view::narrow(sums, last, 0, 1);
  const Loop loop{&first_sums, &starts, &factor_starts};
  const auto sum = is_single ? sum_block<float> : sum_block<double>;

  const auto total = [&] { return blocks == 1 ? sums : reduce(Reduction::kSum, sums, 1U << last); };
  if (is_strided) {
    (is_single ? sum_across<float> : sum_across<double>)(sums, x, loop, block,
                                                         call.terms == Terms::kSquares);
    return total();
  }
  parallel_ranges(
      sums.size(), items_per_task(std::min(length, block)), [&](int64_t begin, int64_t end) {
        int64_t line = begin / blocks;
        loop.for_each_row(
            line, divide_up(end, blocks), [&](const Loop::Offsets& offsets, int64_t lines) {
              for (int64_t i = 0; i < lines; ++i, ++line) {
                for (; begin < std::min(end, (line + 1) * blocks); ++begin) {
                  const int64_t at = (begin - line * blocks) * block;
                  sums.data<double>()[begin] =
                      sum(call.terms, x, factors, offsets[1] + i * loop.stride(1, 0) + at,
                          offsets[2] + i * loop.stride(2, 0) + at, std::min(block, length - at));
                }
              }
            });
      });
  return total();
}

bool fills_vectors(CpuBackend& /*device*/, const family::LineSum& call) {
  constexpr int64_t kShortest = 16;
  const Tensor& x = call.x;
  if (x.dtype != DType::kFloat32 && x.dtype != DType::kFloat64) return false;
  if (x.strides.back() == 1)
    return x.shape.back() >= kShortest &&
           (!call.factors.defined() || call.factors->strides.back() == 1);
  const int neighbours = x.rank() - 2;
  return !call.factors.defined() && neighbours >= 0 && x.strides[neighbours] == 1 &&
         x.shape[neighbours] >= kShortest;
}

const Registration<run_line_sum> kLineSumKernel({.accepts = fills_vectors});

}  // namespace
}  // namespace tn::cpu
