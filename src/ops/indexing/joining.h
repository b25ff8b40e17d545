// Ops that join arrays, and the cut that undoes them.
#pragma once

#include "dispatch/op.h"

namespace tn {

Value concatenate(Values arrays, int64_t axis = 0);
Value stack(Values arrays, int64_t axis = 0);

// All of an axis, in pieces of these sizes. The pieces share one node, so going backward takes
// time in proportion to x, however many there are. Each piece can still have a pass of its own.
std::vector<Value> cut_into(const Value& x, int axis, std::vector<int64_t> sizes);

}  // namespace tn
