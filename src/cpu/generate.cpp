// Sequences and random numbers. Each element is a function of its index alone.
#include <cmath>

#include "array/families/generate.h"
#include "cpu/cpu_backend.h"
#include "cpu/thread_pool.h"
#include "math/draws.h"

namespace tn::cpu {
namespace {

template <class T>
std::array<T, 2> draw_pair(const Draw& draw, int64_t index) {
  const math::RandomPair pair = math::philox(draw.seed, draw.position + index);
  if constexpr (std::is_integral_v<T>) {
    return {math::integer_between(draw.first.integer(), draw.second.integer(), pair.bits[0]),
            math::integer_between(draw.first.integer(), draw.second.integer(), pair.bits[1])};
  } else if (draw.distribution == Distribution::kNormal) {
    const math::NormalPair normal = math::normal_pair(draw.first.real(), draw.second.real(), pair);
    return {static_cast<T>(normal.values[0]), static_cast<T>(normal.values[1])};
  } else {
    return {math::uniform_between<T>(draw.first.real(), draw.second.real(), pair.bits[0]),
            math::uniform_between<T>(draw.first.real(), draw.second.real(), pair.bits[1])};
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
  constexpr int64_t kPairsPerTask = 2048;
  with_compute_type(out.dtype, [&]<class T>(T /*type*/) {
    T* const values = out.data<T>();
    const int64_t count = out.size();
    parallel_ranges(divide_up(count, 2), kPairsPerTask, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        const std::array<T, 2> pair = draw_pair<T>(call.draw, i);
        values[2 * i] = pair[0];
        if (2 * i + 1 < count) values[2 * i + 1] = pair[1];
      }
    });
  });
}

const Registration<run_sequence> kSequenceKernel;
const Registration<run_random> kRandomKernel;

}  // namespace
}  // namespace tn::cpu
