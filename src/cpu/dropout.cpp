// Dropout in one pass. Each pair of elements shares a counter.
#include "array/families/dropout.h"

#include "array/compute.h"
#include "cpu/cpu_backend.h"
#include "cpu/thread_pool.h"
#include "math/philox.h"

namespace tn::cpu {
namespace {

Tensor run_dropout(CpuBackend& /*device*/, const family::Dropout& call) {
  constexpr int64_t kPairsPerTask = 2048;
  const Tensor x = row_major(call.x);
  Tensor y = empty_like(x);
  const int64_t count = x.size();
  const auto rate = static_cast<float>(call.rate);
  with_floating_type(call.dtype, [&]<class T>(T /*type*/) {
    const auto factor = static_cast<T>(dropout_factor(call.rate));
    const T* const from = x.data<T>();
    T* const to = y.data<T>();
    parallel_ranges(divide_up(count, 2), kPairsPerTask, [&](int64_t begin, int64_t end) {
      for (int64_t i = 2 * begin; i < 2 * end; i += 2) {
        const math::RandomPair pair = math::philox(call.draws.seed, call.draws.position + i / 2);
        for (int half = 0; half < 2 && i + half < count; ++half) {
          // A table, since a branch on a random bit is often mispredicted.
          const T outcomes[] = {0, from[i + half] * factor};
          to[i + half] = outcomes[math::unit_interval<float>(pair.bits[half]) >= rate ? 1 : 0];
        }
      }
    });
  });
  return y;
}

const Registration<run_dropout> kDropoutKernel;

}  // namespace
}  // namespace tn::cpu
