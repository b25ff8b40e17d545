// ONNX's Conv, for the operators that are built on it.
#pragma once

#include "graph/layers.h"
#include "graph/operator.h"

namespace tn::graph::onnx {

// With the strides, padding, dilations and groups of the call. The bias is optional.
Array convolve(const Call& call, const Array& x, const Array& weight, const Array& bias,
               const Finishing& finish = {});

}  // namespace tn::graph::onnx
