#include "graph/export/batch.h"

#include <algorithm>

#include "graph/export/builder.h"

namespace tn::graph::exporting {

void refuse(std::string_view why) { fail(ErrorKind::kUnsupported, why); }

int64_t Size::fixed() const {
  if (!is_fixed()) refuse("with a size or an argument that follows the batch size");
  return in_run[0];
}

Size operator+(Size a, const Size& b) {
  for (int run = 0; run < kRuns; ++run) a.in_run[run] += b.in_run[run];
  return a;
}

Size operator*(Size a, const Size& b) {
  for (int run = 0; run < kRuns; ++run) a.in_run[run] *= b.in_run[run];
  return a;
}

Size product(std::span<const Size> sizes) {
  Size all = 1;
  for (const Size& size : sizes) all = all * size;
  return all;
}

IntList fixed(const Sizes& sizes) {
  IntList values;
  for (const Size& size : sizes) values.push_back(size.fixed());
  return values;
}

Term Batch::vector(const Sizes& sizes) {
  if (std::ranges::all_of(sizes, &Size::is_fixed)) return builder_.add_integers(fixed(sizes));

  // Small enough that nothing below overflows.
  constexpr int64_t kLargest = int64_t{1} << 31;
  const auto is_modest = [](int64_t value) { return value > -kLargest && value < kLargest; };
  IntList slopes;
  IntList offsets;
  for (const Size& size : sizes) {
    int64_t slope = 0;
    if (input_.defined() && std::ranges::all_of(size.in_run, is_modest)) {
      slope = (size.in_run[1] - size.in_run[0]) / (size_.in_run[1] - size_.in_run[0]);
    }
    const int64_t offset = size.in_run[0] - slope * size_.in_run[0];
    if (size_ * slope + offset != size) {
      refuse(text("with a number that is ", Ints(size.in_run), " at the batch sizes ",
                  Ints(size_.in_run), ", and so no multiple of the batch size plus a constant"));
    }
    slopes.push_back(slope);
    offsets.push_back(offset);
  }

  if (!term_.defined()) {
    term_ = node("Shape", {input_}, {{"start", axis_}, {"end", axis_ + 1}}).typed(DType::kInt64);
  }
  // Joined from its elements, as other tools then infer the fixed ones.
  Terms parts;
  for (size_t i = 0; i < sizes.size(); ++i) {
    const auto constant = [&](int64_t value) { return builder_.add_integers(Dims{value}); };
    if (slopes[i] == 0) {
      parts.push_back(constant(offsets[i]));
      continue;
    }
    const Term multiple = slopes[i] == 1 ? term_ : term_ * constant(slopes[i]);
    parts.push_back(offsets[i] == 0 ? multiple : multiple + constant(offsets[i]));
  }
  return concatenate(parts, 0);
}

}  // namespace tn::graph::exporting
