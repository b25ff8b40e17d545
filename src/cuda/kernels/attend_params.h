// What attend.cuh is launched with. The rules at the top of params.h hold here too.
#pragma once

#include "cuda/kernels/dropout_params.h"

namespace tn::cuda {

// How a kernel steps along a line of scores.
enum ScoreForm { kSingleScores, kScoreVectors, kScoreForms };

// A row is one query of one head, counted over the whole batch. A block has a band of adjacent rows
// for each of some heads of keys, and a line of scores for each of those rows.
struct AttendParams {
  void* weights;  // (lines, columns): the products of queries and keys, until the kernel has run
  void* normalizers;
  const void* mask;  // may be null
  Int mask_step;
  Int columns;
  Int first_row;
  Int head_rows;  // from one band to the next
  Divisor band_rows;
  Divisor steps;
  Int heads;         // of queries, in the whole batch
  Int draws_in_row;  // an even number
  Int reach;
  double scale;
  Drops drops;
  Walk<1> mask_rows;
  Teams teams;
  // The rest is for the gradient.
  void* slopes;  // like `weights`: the gradient of the weights, and then that of the products
  const void* y;
  const void* grad;
  Int value_width;
};

}  // namespace tn::cuda
