// Layer norm and RMS norm.
#pragma once

#include "dispatch/op.h"

namespace tn {

// Gives each row of a matrix a mean of 0 and a variance of 1.
Value standardize_rows(const Value& matrix, double epsilon);

}  // namespace tn
