// Products with one or a few rows, as in decoding, whose time goes into reading the other matrix.
#pragma once

#include "array/families/epilogue.h"

namespace tn::cpu {

// These take stacks of matrices, as family::Matmul does. b may be a 16-bit float beside float32.
bool suits_few_rows(const Tensor& a, const Tensor& b);
// c is row-major.
void multiply_few_rows(const Tensor& c, const Tensor& a, const Tensor& b, const Epilogue& epilogue);

}  // namespace tn::cpu
