// Sorting, and finding a part of the sorted order. Each line along the axis goes to one thread.
//
// Keys become unsigned integers in the same order, and are dealt into buckets by their highest bits
// that differ. That keeps equal keys in order, and a bucket that holds no wanted rank is left
// alone.
#include <algorithm>
#include <bit>
#include <cmath>

#include "array/compute.h"
#include "array/families/select.h"
#include "array/families/sort.h"
#include "cpu/scratch.h"

namespace tn::cpu {
namespace {

// Sorting an element takes about this many times the work of copying it.
constexpr int64_t kWorkPerKey = 16;
constexpr int64_t kMostForInsertion = 24;
// More buckets than this would not stay in the L1 cache.
constexpr int kMostDigitBits = 11;
// More entries than this are dealt once, so that the later passes work inside the cache.
constexpr int64_t kMostInCache = 1 << 17;

struct Entry {
  uint64_t key;
  int64_t place;
};

// Both zeros have one key, and every NaN has the greatest.
template <class T>
uint64_t ascending_key(T value) {
  using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
  constexpr int kSignBit = 8 * sizeof(T) - 1;
  constexpr Bits kSign = Bits{1} << kSignBit;
  if constexpr (std::is_integral_v<T>) {
    return static_cast<Bits>(value) ^ kSign;
  } else {
    const auto bits = std::bit_cast<Bits>(value + T{0});
    return std::isnan(value) ? ~Bits{0} : bits ^ ((0 - (bits >> kSignBit)) | kSign);
  }
}

void sort_by_insertion(Entry* entries, int64_t count) {
  for (int64_t i = 1; i < count; ++i) {
    const Entry next = entries[i];
    int64_t at = i;
    for (; at > 0 && entries[at - 1].key > next.key; --at) entries[at] = entries[at - 1];
    entries[at] = next;
  }
}

struct Digit {
  uint64_t lowest;
  int shift;

  uint64_t operator()(const Entry& entry) const { return (entry.key - lowest) >> shift; }
};

// Turns the buckets' sizes into their starts, and returns the largest.
int64_t to_starts(std::span<int64_t> buckets) {
  int64_t largest = 0;
  int64_t start = 0;
  for (int64_t& bucket : buckets) {
    largest = std::max(largest, bucket);
    start += std::exchange(bucket, start);
  }
  return largest;
}

// Orders the entries by a digit of that many bits, and returns a bound on how many share one. It is
// out of line, so that its counts are not on the stack at every level of the recursion.
[[gnu::noinline]] int64_t deal(Entry* entries, Entry* spare, int64_t count, Digit digit, int bits) {
  // A long digit takes two passes, with its low bits first.
  const int low_bits = bits > kMostDigitBits ? bits / 2 : 0;
  const uint64_t low_mask = (uint64_t{1} << low_bits) - 1;
  std::array<int64_t, 1 << kMostDigitBits> all_starts[2];
  const auto lows = std::span(all_starts[0]).first(low_mask + 1);
  const auto highs = std::span(all_starts[1]).first(size_t{1} << (bits - low_bits));
  std::ranges::fill(lows, 0);
  std::ranges::fill(highs, 0);
  if (low_bits == 0) {
    for (int64_t i = 0; i < count; ++i) ++highs[digit(spare[i] = entries[i])];
  } else {
    for (int64_t i = 0; i < count; ++i) {
      const uint64_t own = digit(entries[i]);
      ++lows[own & low_mask];
      ++highs[own >> low_bits];
    }
    to_starts(lows);
    for (int64_t i = 0; i < count; ++i) spare[lows[digit(entries[i]) & low_mask]++] = entries[i];
  }
  const int64_t largest = to_starts(highs);
  digit.shift += low_bits;
  for (int64_t i = 0; i < count; ++i) entries[highs[digit(spare[i])]++] = spare[i];
  return largest;
}

// Puts the entries of ranks [first, last) in their places. `spare` has room for `count`.
void sort_ranks(Entry* entries, Entry* spare, int64_t count, int64_t first, int64_t last) {
  if (count <= kMostForInsertion) return sort_by_insertion(entries, count);
  uint64_t lowest = entries[0].key;
  uint64_t highest = lowest;
  for (int64_t i = 1; i < count; ++i) {
    lowest = std::min(lowest, entries[i].key);
    highest = std::max(highest, entries[i].key);
  }
  if (lowest == highest) return;
  // Where most ranks are wanted, few keys should be left to share a digit.
  const auto count_bits = static_cast<int>(std::bit_width(static_cast<uint64_t>(count)));
  const bool takes_two_passes =
      count_bits >= kMostDigitBits && count <= kMostInCache && 2 * (last - first) > count;
  const int wanted_bits = takes_two_passes ? std::min(2 * kMostDigitBits, count_bits + 4)
                                           : std::min(kMostDigitBits, count_bits + 1);
  const auto key_bits = static_cast<int>(std::bit_width(highest - lowest));
  const Digit digit{lowest, std::max(0, key_bits - wanted_bits)};
  const int64_t largest = deal(entries, spare, count, digit, key_bits - digit.shift);
  if (digit.shift == 0) return;

  const auto end_of_bucket = [&](int64_t at) {
    const uint64_t own = digit(entries[at]);
    do ++at;
    while (at < count && digit(entries[at]) == own);
    return at;
  };
  int64_t begin = first;
  while (begin > 0 && digit(entries[begin - 1]) == digit(entries[first])) --begin;
  // No entry moves out of its bucket, so one pass serves them all.
  if (largest <= kMostForInsertion)
    return sort_by_insertion(entries + begin, end_of_bucket(last - 1) - begin);
  for (int64_t end = 0; begin < last; begin = end) {
    end = end_of_bucket(begin);
    if (end == begin + 1) continue;
    sort_ranks(entries + begin, spare, end - begin, std::max(first, begin) - begin,
               std::min(last, end) - begin);
  }
}

// Finds the entries of ranks [first, last) of each line.
class Ranker {
 public:
  Ranker(int64_t length, bool descending, int64_t first, int64_t last)
      : length_(length),
        flip_(descending ? ~uint64_t{0} : 0),
        first_(first),
        last_(last),
        room_(last < length / 8 ? std::min(length, 2 * last + 8) : length) {}

  // Calls `take(line's number, its keys, its entries in order of rank)`.
  template <class T>
  void for_each_line(const Tensor& source,
                     FunctionRef<void(int64_t, const T*, const Entry*)> take) const {
    const int64_t lines = source.size() / length_;
    const int64_t share = items_per_task(length_ * kWorkPerKey);
    parallel_for_with<Entry>(divide_up(lines, share), 2 * room_, [&](int64_t task, Entry* entries) {
      for (int64_t line = task * share; line < std::min(lines, (task + 1) * share); ++line) {
        const T* const keys = source.data<T>() + line * length_;
        sort_ranks(entries, entries + room_, gather(entries, keys), first_, last_);
        take(line, keys, entries);
      }
    });
  }

 private:
  // Returns how many entries it left. Whenever the room is full, all but the first `last_` in order
  // are dropped, and from then on so is any key that does not beat the worst of those.
  template <class T>
  int64_t gather(Entry* entries, const T* keys) const {
    const uint64_t flip = flip_;
    int64_t count = room_;
    for (int64_t i = 0; i < count; ++i) entries[i] = {ascending_key(keys[i]) ^ flip, i};
    for (int64_t i = count, length = length_; i < length;) {
      sort_ranks(entries, entries + room_, count, last_ - 1, last_);
      const uint64_t worst = entries[last_ - 1].key;
      for (count = last_; i < length; ++i) {
        const uint64_t key = ascending_key(keys[i]) ^ flip;
        if (key >= worst) [[likely]]
          continue;
        if (count == room_) break;
        entries[count++] = {key, i};
      }
    }
    return count;
  }

  int64_t length_;
  uint64_t flip_;
  int64_t first_;
  int64_t last_;
  int64_t room_;
};

Sorted run_sort(CpuBackend& /*device*/, const family::Sort& call) {
  const Tensor source = with_innermost(call.keys, call.axis);
  Sorted sorted{empty_like(source), empty_like(source, DType::kInt64)};
  const int64_t length = source.shape[call.axis];
  with_compute_type(source.dtype, [&]<class T>(T /*type*/) {
    Ranker(length, call.descending, 0, length)
        .for_each_line<T>(source, [&](int64_t line, const T* keys, const Entry* entries) {
          T* const keys_out = sorted.keys.data<T>() + line * length;
          int64_t* const order = sorted.order.data<int64_t>() + line * length;
          for (int64_t i = 0; i < length; ++i) {
            order[i] = entries[i].place;
            // An integer follows from its key, which saves reading the line out of order.
            if constexpr (std::is_integral_v<T>) {
              keys_out[i] =
                  static_cast<T>(entries[i].key ^ entries[0].key) ^ keys[entries[0].place];
            } else {
              keys_out[i] = keys[order[i]];
            }
          }
        });
  });
  return sorted;
}

Tensor run_select(CpuBackend& device, const family::Select& call) {
  const Tensor source = with_innermost(cast(call.keys, compute_type(call.keys->dtype)), call.axis);
  Dims shape = source.shape;
  shape[call.axis] = call.count;
  Dims order = stride_order(source);
  order.erase(static_cast<int>(std::ranges::find(order, call.axis) - order.begin()));
  order.push_back(call.axis);
  Tensor places = empty(shape, DType::kInt64, device, order);
  with_compute_type(source.dtype, [&]<class T>(T /*type*/) {
    Ranker(source.shape[call.axis], call.descending, call.first, call.first + call.count)
        .for_each_line<T>(source, [&](int64_t line, const T* /*keys*/, const Entry* entries) {
          int64_t* const out = places.data<int64_t>() + line * call.count;
          for (int64_t i = 0; i < call.count; ++i) out[i] = entries[call.first + i].place;
        });
  });
  return places;
}

const Registration<run_sort> kSortKernel;
const Registration<run_select> kSelectKernel({.accepts = [](CpuBackend& /*device*/,
                                                            const family::Select& call) {
  return call.keys->dtype != DType::kUint64;
}});

}  // namespace
}  // namespace tn::cpu
