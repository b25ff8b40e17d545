#include "ops/indexing/tap_sums.h"

#include <numeric>

#include "array/backend.h"
#include "autograd/record.h"

namespace tn {
namespace {

// The table that sends each entry's gradient back to its sources, of which there are `sources`.
TapTable transposed_taps(const TapTable& table, int64_t sources) {
  TapTable back{std::vector<TapTable::Tap>(table.taps.size()), std::vector<int64_t>(sources)};
  for (const TapTable::Tap& tap : table.taps) ++back.ends[tap.source];
  // Each starts at its entry's beginning, and has reached its end when the taps are in.
  std::exclusive_scan(back.ends.begin(), back.ends.end(), back.ends.begin(), int64_t{0});
  for (int64_t entry = 0; entry < std::ssize(table.ends); ++entry) {
    for (const auto [source, weight] : table.taps_of(entry))
      back.taps[back.ends[source]++] = {entry, weight};
  }
  return back;
}

}  // namespace

bool can_use_taps(const Tensor& x, int64_t most_taps) {
  // The kernel adds taps in turn, so a longer sum would round more than a reduction does.
  constexpr int64_t kMostTaps = 16;
  return most_taps <= kMostTaps && x.size() > 0 && is_floating(x.dtype) &&
         x.dtype == compute_type(x.dtype) && x.backend().offers(family::Resample{x, 0, nullptr});
}

Value sum_taps(const Value& x, int axis, TapTable table) {
  Tensor sums = x.backend().run(family::Resample{x, axis, &table});
  return record_linear(
      std::move(sums), x,
      [axis, sources = x.shape[axis], table = std::move(table)](const Value& grad) {
        return sum_taps(grad, axis, transposed_taps(table, sources));
      });
}

}  // namespace tn
