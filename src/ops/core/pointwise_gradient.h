// The gradients of the pointwise ops.
#pragma once

#include "array/families/map.h"
#include "dispatch/op.h"

namespace tn {

// Results keep the stride order of an input, which is how channels-last carries through a network.
Tensor empty_after(const MapInputs& inputs, const Dims& shape, DType dtype, Backend& backend);

// Saves just what the op's derivatives read. `inputs` are the operands as the kernel saw them.
Value record_pointwise(int op, std::span<const Operand* const> operands, const MapInputs& inputs,
                       Tensor&& result);

}  // namespace tn
