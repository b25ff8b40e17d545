// Complex numbers, computed in their real and imaginary parts.
#pragma once

#include "dispatch/op.h"

namespace tn {

// pointwise(), for operands of which some are complex.
Value complex_pointwise(int op, std::span<const Operand* const> operands);

}  // namespace tn
