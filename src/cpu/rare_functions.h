// Functions for the lanes that no vector form covers. They work in float64, one element at a time,
// and out of line, so that all instruction sets share them.
#pragma once

#include <cstdint>

namespace tn::cpu {

using UnaryFunction = double (*)(double);
using BinaryFunction = double (*)(double, double);

// `rows` holds `count` results, and then as many of each operand. The results that are NaN are
// computed again.
template <class T>
void replace_nans(UnaryFunction function, T* rows, int64_t count);
template <class T>
void replace_nans(BinaryFunction function, T* rows, int64_t count);

double log_gamma(double x);
double inverse_cosh(double x);

}  // namespace tn::cpu
