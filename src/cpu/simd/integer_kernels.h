// The register tile of the 8-bit product. Both factors are widened to 16 bits, and two steps of the
// depth make one word, which a single instruction multiplies and adds without rounding or
// saturating.
#pragma once

#include <cstdint>

namespace tn::cpu {

// C = A B - row_sums b_zero, for one panel of B.
struct IntegerBlock {
  int64_t rows;
  int64_t columns;
  int64_t words;
  const int16_t* a;  // (row, word, step)
  const int16_t* b;  // (word, lane, step)
  const int32_t* row_sums;
  const int32_t* b_zero;  // for each lane
  int32_t* c;
  int64_t c_stride;
};

struct IntegerKernels {
  int64_t panel_width;
  // Null on a target without vectors.
  void (*multiply)(const IntegerBlock& block);
};
const IntegerKernels& integer_kernels();

}  // namespace tn::cpu
