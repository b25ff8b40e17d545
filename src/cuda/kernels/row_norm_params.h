// What row_norm.cuh is launched with. The rules at the top of params.h hold here too.
#pragma once

#include "cuda/kernels/params.h"

namespace tn::cuda {

// A thread holds kLeastRowShare elements for choice 0, and that many more for each later one. Only
// the last choice is used with more than a warp.
inline constexpr int kRowNormChoices = 4;

// An element for each column: float32, or else in the dtype of x. Null if it was left out.
struct ColumnVector {
  const void* data;
  Int is_float32;
};

// Adjacent rows of whole vectors. A team is a warp, or else the whole block.
struct RowNormParams {
  void* out;
  const void* x;
  ColumnVector gamma;
  ColumnVector beta;
  Int rows;
  int length;
  int team_bits;  // the logarithm of a team's threads
  int centres;
  float epsilon;
  // The rest is for the gradient, where a team takes a band of rows.
  const void* grad;
  float* sums;  // (bands, 2, length): each band's part of the gradients of gamma and beta
  Int bands;
  Int band_rows;
};

}  // namespace tn::cuda
