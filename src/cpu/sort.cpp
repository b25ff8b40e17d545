// Sorting. Each line along the axis is sorted by one thread.
#include <algorithm>
#include <cmath>

#include "array/compute.h"
#include "array/families/sort.h"
#include "cpu/scratch.h"

namespace tn::cpu {
namespace {

// Sorting an element takes about this many times the work of copying it.
constexpr int64_t kWorkPerKey = 16;

template <class T>
struct Entry {
  T key;
  int64_t place;
};

// NaN is set apart first, which leaves a plain comparison. Ties go by place, so std::sort, which
// needs no memory, is stable.
template <class T>
void sort_line(T* keys_out, int64_t* order, const T* keys, int64_t length, bool descending,
               Entry<T>* entries) {
  const int64_t nans = std::count_if(keys, keys + length, [](T key) { return std::isnan(key); });
  Entry<T>* const numbers = entries + (descending ? nans : 0);
  Entry<T>* next_number = numbers;
  Entry<T>* next_nan = entries + (descending ? 0 : length - nans);
  for (int64_t i = 0; i < length; ++i)
    *(std::isnan(keys[i]) ? next_nan : next_number)++ = {keys[i], i};
  std::sort(numbers, next_number, [descending](const Entry<T>& a, const Entry<T>& b) {
    return a.key == b.key ? a.place < b.place : (a.key < b.key) != descending;
  });
  for (int64_t i = 0; i < length; ++i) {
    keys_out[i] = entries[i].key;
    order[i] = entries[i].place;
  }
}

Sorted run_sort(CpuBackend& /*device*/, const family::Sort& call) {
  const Tensor& keys = call.keys;
  const Tensor source = with_innermost(keys, call.axis);
  Sorted sorted{empty_like(source), empty_like(source, DType::kInt64)};
  const int64_t length = keys.shape[call.axis];
  const int64_t share = items_per_task(length * kWorkPerKey) * length;
  with_compute_type(keys.dtype, [&]<class T>(T /*type*/) {
    parallel_for_with<Entry<T>>(
        divide_up(keys.size(), share), length, [&](int64_t task, Entry<T>* entries) {
          const int64_t end = std::min(keys.size(), (task + 1) * share);
          for (int64_t at = task * share; at < end; at += length) {
            sort_line(sorted.keys.data<T>() + at, sorted.order.data<int64_t>() + at,
                      source.data<T>() + at, length, call.descending, entries);
          }
        });
  });
  return sorted;
}

const Registration<run_sort> kSortKernel;

}  // namespace
}  // namespace tn::cpu
