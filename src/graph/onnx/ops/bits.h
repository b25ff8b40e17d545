// What the operators on bits share.
#pragma once

#include "graph/shorthand.h"

namespace tn::graph::onnx {

// The same bytes, read as another dtype of the same size.
Array reinterpreted(const Array& x, DType dtype);

// Cuts each element into `count` fields of `width` bits, the lowest first, along a new last axis.
Array bit_fields(const Array& x, int64_t width, int64_t count);

// Reads the last axis as the digits of a number, the lowest first, which must fit int64.
Array from_digits(const Array& digits, int64_t radix);

}  // namespace tn::graph::onnx
