// What a tensor's elements amount to, worked out on its device. Each function waits for its answer.
#pragma once

#include <cmath>

#include "array/tensor.h"

namespace tn {

// See tn_summary.
struct Summary {
  double rms = NAN;
  double min = NAN;
  double max = NAN;
  int64_t size = 0;
  int64_t nans = 0;
  int64_t infinities = 0;
};

Summary summarize(const Tensor& tensor);

// True too of a tensor that is undefined, or not floating.
bool is_finite(const Tensor& tensor);

// Throws kState, with the counts, unless the tensor is finite. It was made from `inputs`.
void require_finite(const Tensor& tensor, std::string_view name, std::string_view inputs);

}  // namespace tn
