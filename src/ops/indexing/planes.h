// Ops on the plane of two axes.
#pragma once

#include "autograd/node.h"

namespace tn {

// The two axes are taken out, and the diagonal becomes the last.
Value diagonal(const Value& x, int64_t offset, int64_t axis1, int64_t axis2);

}  // namespace tn
