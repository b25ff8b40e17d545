#include "dispatch/registry.h"

#include <algorithm>
#include <numeric>

#include "base/letters.h"
#include "dispatch/precision.h"
#include "dispatch/schema.h"

namespace tn {
namespace {

// Edits needed to turn one name into the other, where swapping two neighbours is one edit.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> before(b.size() + 1);
  std::vector<size_t> last(b.size() + 1);
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    before.swap(last);
    last.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] =
          std::min({last[j] + 1, row[j - 1] + 1, last[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], before[j - 2] + 1);
      }
    }
  }
  return row.back();
}

// Lower is nearer. Other libraries' names are mostly ours cut short ("sub", "conv2d") or in another
// case ("logSoftmax"), so a shared beginning counts for a lot, and case for nothing.
double remoteness(std::string_view given, std::string_view name) {
  constexpr size_t kLongestCompared = 64;
  constexpr size_t kStem = 3;
  const std::string folded = lower_case(given.substr(0, kLongestCompared));
  const auto shared = static_cast<size_t>(std::ranges::mismatch(folded, name).in1 - folded.begin());
  const auto edits = static_cast<double>(edit_distance(folded, name));
  if (shared >= kStem && shared == folded.size()) return 0.9 + edits / 1000;
  return shared >= kStem ? edits / std::min(2.5, static_cast<double>(shared) / 2 + 0.25) : edits;
}

// One slip for every three letters, and no more than three in all.
double most_remote(std::string_view given) {
  return std::min(3.0, static_cast<double>(given.size()) / 3);
}

}  // namespace

Registry::Registry() {
  for (const OpDefinitions* file = OpDefinitions::latest; file != nullptr; file = file->earlier_) {
    file->define_(*this);
  }
  for (Op& op : ops_) op.precision = precision_of(op.name);
  std::ranges::sort(ops_, {}, &Op::name);
  const auto twin = std::ranges::adjacent_find(ops_, {}, &Op::name);
  if (twin != ops_.end()) fail(ErrorKind::kInternal, "two ops are named ", twin->name);
}

const Registry& Registry::get() {
  // Never destroyed: other threads may still run ops while the process exits.
  static const Registry& registry = *new Registry;
  return registry;
}

const Op& Registry::find(std::string_view name) const {
  const auto found = std::ranges::lower_bound(ops_, name, std::less<>(), &Op::name);
  if (found != ops_.end() && found->name == name) return *found;
  const auto nearest =
      std::ranges::min_element(ops_, {}, [&](const Op& op) { return remoteness(name, op.name); });
  const bool is_near = remoteness(name, nearest->name) <= most_remote(name);
  fail(ErrorKind::kArgument, "unknown op ", in_quotes(name),
       is_near ? text("; did you mean ", in_quotes(nearest->name), "?") : "");
}

void Registry::define(std::string_view signature, std::span<const ParamType> types,
                      int result_count, uint32_t flags, std::string_view summary,
                      decltype(Op::run) run) {
  Op op{.summary = std::string(summary),
        .result_count = result_count,
        .flags = flags,
        .run = std::move(run)};
  parse_signature(signature, types, op);
  ops_.push_back(std::move(op));
}

}  // namespace tn
