// What the ops that store values in an array share.
#pragma once

#include "dispatch/op.h"

namespace tn {

// x's elements in storage that the op may write to.
Tensor writable(const Target& x);
// The same, for an op that writes only to `part`, a view of x.
Tensor writable(const Target& x, const Tensor& part);

// `value` in model's dtype and on its device, checked to broadcast to `shape`.
Value as_elements_of(const Tensor& model, const Operand& value, const Dims& shape);

}  // namespace tn
