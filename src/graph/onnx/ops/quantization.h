// Integers that stand for real numbers, as (integer - zero point) * scale.
#pragma once

#include "graph/shorthand.h"

namespace tn::graph::onnx {

// In float32. The scale and the optional zero point broadcast.
Array dequantize(const Array& x, const Array& scale, const Array& zero);

}  // namespace tn::graph::onnx
