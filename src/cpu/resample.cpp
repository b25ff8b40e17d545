// Resampling by a table. A dense tensor is taken as (outer, length, inner), and keeps its order of
// axes, so a tap is one contiguous run of `inner` elements.
#include "array/families/resample.h"

#include <cmath>

#include "array/compute.h"
#include "cpu/cpu_backend.h"
#include "cpu/thread_pool.h"

namespace tn::cpu {
namespace {

using Taps = std::span<const TapTable::Tap>;

// A shorter run would spend its time starting loops.
constexpr int64_t kLeastForVectors = 8;

template <class T>
void sum_taps_singly(T* out, const T* x, Taps taps, int64_t inner) {
  for (int64_t i = 0; i < inner; ++i) {
    double sum = -0.0;
    for (const auto [source, weight] : taps) sum += weight * x[source * inner + i];
    out[i] = taps.empty() ? 0 : static_cast<T>(sum);
  }
}

// Two taps at a time, which halves both the passes over `out` and the length of each sum.
template <class T>
void sum_taps(T* __restrict out, const T* x, Taps taps, int64_t inner) {
  if (taps.empty()) std::fill_n(out, inner, 0);
  if (taps.size() % 2 == 1) {
    const T* const a = x + taps[0].source * inner;
    const auto weight = static_cast<T>(taps[0].weight);
    for (int64_t i = 0; i < inner; ++i) out[i] = weight * a[i];
  }
  for (size_t tap = taps.size() % 2; tap < taps.size(); tap += 2) {
    const T* const a = x + taps[tap].source * inner;
    const T* const b = x + taps[tap + 1].source * inner;
    const auto of_a = static_cast<T>(taps[tap].weight);
    const auto of_b = static_cast<T>(taps[tap + 1].weight);
    if (tap == 0) {
      for (int64_t i = 0; i < inner; ++i) out[i] = of_a * a[i] + of_b * b[i];
    } else {
      for (int64_t i = 0; i < inner; ++i) out[i] += of_a * a[i] + of_b * b[i];
    }
  }
}

template <class T>
void take_greatest(T* __restrict out, const T* x, Taps taps, int64_t inner) {
  const T* const first = x + taps[0].source * inner;
  for (int64_t i = 0; i < inner; ++i) out[i] = first[i];
  for (const TapTable::Tap& tap : taps.subspan(1)) {
    const T* const next = x + tap.source * inner;
    for (int64_t i = 0; i < inner; ++i) {
      const T greater = next[i] > out[i] ? next[i] : out[i];
      out[i] = std::isnan(next[i]) ? next[i] : greater;
    }
  }
}

Tensor run_resample(CpuBackend& device, const family::Resample& call) {
  const Tensor x = call.x->is_dense() ? *call.x : clone(call.x);
  const Dims order = stride_order(x);
  int64_t inner = 1;
  for (int place = order.size() - 1; order[place] != call.axis; --place)
    inner *= x.shape[order[place]];
  const int64_t length = x.shape[call.axis];
  const int64_t entries = std::ssize(call.table->ends);
  Dims shape = x.shape;
  shape[call.axis] = entries;
  Tensor out = empty(shape, x.dtype, device, order);
  with_floating_type(x.dtype, [&]<class T>(T /*type*/) {
    parallel_ranges(out.size() / inner, items_per_task(inner), [&](int64_t begin, int64_t end) {
      const T* from = x.data<T>() + begin / entries * length * inner;
      T* to = out.data<T>() + begin * inner;
      for (int64_t entry = begin % entries; begin < end; ++begin, ++entry, to += inner) {
        if (entry == entries) {
          entry = 0;
          from += length * inner;
        }
        const Taps taps = call.table->taps_of(entry);
        if (call.takes_maximum) {
          take_greatest(to, from, taps, inner);
        } else if (inner < kLeastForVectors) {
          sum_taps_singly(to, from, taps, inner);
        } else {
          sum_taps(to, from, taps, inner);
        }
      }
    });
  });
  return out;
}

const Registration<run_resample> kResampleKernel;

}  // namespace
}  // namespace tn::cpu
