#include "cpu/runs.h"

#include <utility>

namespace tn::cpu {
namespace {

[[gnu::noinline]] void visit_rows(const Loop& loop, int64_t begin, int64_t end,
                                  FunctionRef<void(const Run&)> visit) {
  loop.for_each_row(begin, end, [&](const Loop::Offsets& offsets, int64_t length) {
    visit({offsets, 0, length, begin, 1});
    begin += length;
  });
}

}  // namespace

void for_each_run(const Loop& loop, int operands, int64_t begin, int64_t end,
                  FunctionRef<void(const Run&)> visit) {
  constexpr int64_t kShortestRow = 12;
  // So that a block stays in the L1 cache from one column to the next.
  constexpr int64_t kMostInBlock = 1024;
  const int64_t width = loop.size(0);
  if (begin < end && loop.rank() > 1 && width < kShortestRow && loop.size(1) > 2 * width) {
    const int64_t first_whole = std::min(end, round_up(begin, width));
    visit_rows(loop, std::exchange(begin, first_whole), first_whole, visit);
    while (end - begin >= width) {
      const int64_t rows =
          std::min({(end - begin) / width, loop.size(1) - begin / width % loop.size(1),
                    kMostInBlock / width});
      Run run{{}, 1, rows, begin, width};
      visit_rows(loop, begin, begin + 1, [&](const Run& first) { run.offsets = first.offsets; });
      for (; run.first < begin + width; ++run.first) {
        visit(run);
        for (int operand = 0; operand < operands; ++operand)
          run.offsets[operand] += loop.stride(operand, 0);
      }
      begin += rows * width;
    }
  }
  visit_rows(loop, begin, end, visit);
}

}  // namespace tn::cpu
