// Walks a Loop in long runs, even where its rows are as short as a pixel or a complex number.
#pragma once

#include "array/loop.h"
#include "base/function_ref.h"

namespace tn::cpu {

// `count` elements along one axis of the loop. They have the positions first, first + step, ...
struct Run {
  Loop::Offsets offsets;
  int axis;
  int64_t count;
  int64_t first;
  int64_t step;
};

// Covers positions [begin, end), but not in order: a block of short rows goes column by column.
void for_each_run(const Loop& loop, int operands, int64_t begin, int64_t end,
                  FunctionRef<void(const Run&)> visit);

}  // namespace tn::cpu
