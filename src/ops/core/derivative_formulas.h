// Evaluates the derivative formulas of src/math as recorded ops. That is how a pointwise op gets
// its higher derivatives from the one formula that it states.
#pragma once

#include "array/families/map.h"
#include "autograd/node.h"

namespace tn {

// `inputs` are the result's gradient and then what the formula reads, as math/rule.h says. The
// result is in the compute type, and broadcasts to the gradient's shape.
Value derivative_in_ops(Formula formula, Values inputs);

}  // namespace tn
