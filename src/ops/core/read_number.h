// For the ops that have to look at a value before they can go on.
#pragma once

#include "array/compute.h"

namespace tn {

// The one element of a tensor. On a GPU this waits for the work that is queued.
inline double read_number(const Tensor& tensor) {
  double number = 0;
  to_host(&number, cast(tensor, DType::kFloat64));
  return number;
}

}  // namespace tn
