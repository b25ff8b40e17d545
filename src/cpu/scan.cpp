// Running sums, products and extremes. A dense tensor is taken as (outer, length, inner), and
// neighbouring columns of it advance together.
#include <array>
#include <cmath>

#include "array/compute.h"
#include "array/families/scan.h"
#include "cpu/cpu_backend.h"
#include "cpu/thread_pool.h"

namespace tn::cpu {
namespace {

constexpr int64_t kColumnsAtOnce = 256;

// Unsigned arithmetic wraps.
template <class T>
using Wide = std::conditional_t<std::is_integral_v<T>, uint64_t, double>;

// float64 has no wider type to sum in, so its sum is compensated for rounding.
template <class T>
struct RunningSum {
  Wide<T> sum;
  Wide<T> error;

  T take(T term) {
    const Wide<T> next = sum + term;
    if constexpr (std::is_same_v<T, double>) {
      const double taken = next - sum;
      error += (sum - (next - taken)) + (term - taken);
      sum = next;
      // A sum that is not finite stays so, and its error is NaN.
      const double mended = next + error;
      return std::isnan(mended) ? next : mended;
    }
    sum = next;
    return static_cast<T>(sum);
  }
  static RunningSum from(T first) { return {static_cast<Wide<T>>(first), 0}; }
};

template <class T>
struct RunningProduct {
  Wide<T> product;

  T take(T factor) { return static_cast<T>(product *= factor); }
  static RunningProduct from(T first) { return {static_cast<Wide<T>>(first)}; }
};

template <class T, bool kGreatest>
struct RunningExtreme {
  T extreme;

  T take(T next) {
    if (std::isnan(next) || (kGreatest ? next > extreme : next < extreme)) extreme = next;
    return extreme;
  }
  static RunningExtreme from(T first) { return {first}; }
};

template <class Running, class T>
void scan_columns(T* out, const T* x, int64_t length, int64_t inner, int64_t columns) {
  if (inner == 1) {
    // One state stays in registers.
    Running state = Running::from(out[0] = x[0]);
    for (int64_t i = 1; i < length; ++i) out[i] = state.take(x[i]);
    return;
  }
  std::array<Running, kColumnsAtOnce> states;
  for (int64_t column = 0; column < columns; ++column) {
    states[column] = Running::from(out[column] = x[column]);
  }
  for (int64_t row = inner; row < length * inner; row += inner) {
    for (int64_t column = 0; column < columns; ++column) {
      out[row + column] = states[column].take(x[row + column]);
    }
  }
}

template <class T>
auto scanner(Reduction reduction) -> void (*)(T*, const T*, int64_t, int64_t, int64_t) {
  if (reduction == Reduction::kSum) return scan_columns<RunningSum<T>, T>;
  if (reduction == Reduction::kProduct) return scan_columns<RunningProduct<T>, T>;
  if (reduction == Reduction::kMax) return scan_columns<RunningExtreme<T, true>, T>;
  return scan_columns<RunningExtreme<T, false>, T>;
}

Tensor run_scan(CpuBackend& /*device*/, const family::Scan& call) {
  const Tensor& x = call.x;
  const int64_t length = x.shape[call.axis];
  if (length == 1) return x;
  const Tensor source = x.is_dense() ? x : clone(x);
  Tensor out = empty_like(source);
  const int64_t inner = source.strides[call.axis];
  const int64_t bands = divide_up(inner, kColumnsAtOnce);
  const int64_t grain = items_per_task(length * std::min(inner, kColumnsAtOnce));
  with_compute_type(x.dtype, [&]<class T>(T /*type*/) {
    const auto scan_band = scanner<T>(call.reduction);
    parallel_ranges(x.size() / (length * inner) * bands, grain, [&](int64_t begin, int64_t end) {
      for (int64_t band = begin; band < end; ++band) {
        const int64_t column = band % bands * kColumnsAtOnce;
        const int64_t start = band / bands * length * inner + column;
        scan_band(out.data<T>() + start, source.data<T>() + start, length, inner,
                  std::min(kColumnsAtOnce, inner - column));
      }
    });
  });
  return out;
}

const Registration<run_scan> kScanKernel;

}  // namespace
}  // namespace tn::cpu
