// Ops that add entries around an array.
#pragma once

#include "dispatch/op.h"

namespace tn {

Value pad(const Value& x, Ints before, Ints after, std::string_view mode = "constant",
          Scalar value = 0);

// Pads one axis with a constant. The caller has checked the arguments.
Value pad_with(const Value& x, int axis, int64_t before, int64_t after, Scalar value);

// Refuses a count that is negative or past the limit on elements.
void check_counts(const char* name, Ints counts);

}  // namespace tn
