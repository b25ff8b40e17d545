// Pooling with its gradients, for arguments that have been checked.
#pragma once

#include "array/families/pool.h"
#include "autograd/node.h"

namespace tn {

// x is floating, and every window holds one of its elements.
Value pool(Pooling pooling, const Value& x, const Window& window, const Dims& y_shape);

}  // namespace tn
