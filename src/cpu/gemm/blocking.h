// Cutting a length into blocks.
#pragma once

#include <algorithm>

#include "base/dims.h"

namespace tn::cpu {

// Splits `total` into as few equal parts as possible, and gives the size of one. The size is a
// multiple of `unit`, and at most `most`.
inline int64_t even_part(int64_t total, int64_t most, int64_t unit) {
  const int64_t units = divide_up(total, unit);
  return divide_up(units, divide_up(units, std::max<int64_t>(most / unit, 1))) * unit;
}

// At most `most` items from `first` on, short of `limit`.
struct Range {
  int64_t begin;
  int64_t end;

  Range(int64_t first, int64_t most, int64_t limit)
      : begin(first), end(std::min(first + most, limit)) {}
  int64_t size() const { return end - begin; }
};

}  // namespace tn::cpu
