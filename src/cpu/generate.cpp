// Sequences and random numbers. Each element is a function of its index alone.
#include <cmath>

#include "array/families/generate.h"
#include "cpu/cpu_backend.h"
#include "cpu/simd/block_kernels.h"
#include "cpu/thread_pool.h"
#include "math/draws.h"

namespace tn::cpu {
namespace {

// Two values for each counter of the block.
template <class T>
void make_values(T* values, const RandomKernels& kernels, const Draw& draw,
                 const RandomBlock& block) {
  const auto from_each = [&](const auto& sources, auto value_of) {
    for (int64_t i = 0; i < kRandomBlock; ++i) {
      values[2 * i] = value_of(sources[0][i]);
      values[2 * i + 1] = value_of(sources[1][i]);
    }
  };
  if constexpr (std::is_integral_v<T>) {
    from_each(block.bits, [low = draw.first.integer(), high = draw.second.integer()](
                              uint64_t bits) { return math::integer_between(low, high, bits); });
  } else if (draw.distribution == Distribution::kNormal) {
    double standard[2][kRandomBlock];
    kernels.make_normal(standard, block);
    from_each(standard, [mean = draw.first.real(), deviation = draw.second.real()](double value) {
      return static_cast<T>(mean + deviation * value);
    });
  } else {
    from_each(block.bits, [low = draw.first.real(), high = draw.second.real()](uint64_t bits) {
      return math::uniform_between<T>(low, high, bits);
    });
  }
}

void run_sequence(CpuBackend& /*device*/, const family::Sequence& call) {
  const Tensor& out = call.out;
  with_compute_type(out.dtype, [&]<class T>(T /*type*/) {
    T* const values = out.data<T>();
    parallel_ranges(out.size(), kTaskElements, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        if constexpr (std::is_integral_v<T>) {
          values[i] =
              static_cast<T>(call.start.integer() + static_cast<uint64_t>(i) * call.step.integer());
        } else {
          values[i] = static_cast<T>(call.start.real() + static_cast<double>(i) * call.step.real());
        }
      }
    });
  });
}

void run_random(CpuBackend& /*device*/, const family::Random& call) {
  const Tensor& out = call.out;
  constexpr int64_t kStep = 2 * kRandomBlock;
  constexpr int64_t kDrawsPerTask = 128 * kStep;
  const RandomKernels& kernels = random_kernels();
  with_compute_type(out.dtype, [&]<class T>(T /*type*/) {
    parallel_ranges(out.size(), kDrawsPerTask, [&](int64_t begin, int64_t end) {
      RandomBlock block;
      T values[kStep];
      for (int64_t at = begin; at < end; at += kStep) {
        kernels.draw(block, call.draw.seed, call.draw.position + at / 2);
        make_values(values, kernels, call.draw, block);
        std::copy_n(values, std::min(kStep, end - at), out.data<T>() + at);
      }
    });
  });
}

const Registration<run_sequence> kSequenceKernel;
const Registration<run_random> kRandomKernel;

}  // namespace
}  // namespace tn::cpu
