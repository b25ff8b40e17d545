// Tensors as text for people.
#pragma once

#include <string>

#include "array/tensor.h"

namespace tn {

// Nested brackets with aligned columns, in NumPy's manner. Past 1,000 elements, only the ends of
// each axis are shown.
std::string format(const Tensor& tensor);

}  // namespace tn
