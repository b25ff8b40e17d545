// Exact gamma, Poisson and multinomial variates, from uniform and normal ones.
//
// Parameters are float64, have been checked and are not empty. How many numbers a method draws
// depends on their values, and on a GPU each round of it waits to read one count.
#pragma once

#include "array/generator.h"
#include "array/tensor.h"

namespace tn {

// One float64 value for each element of the parameter once that is broadcast to `shape`.
Tensor gamma_variates(const Tensor& alpha, const Dims& shape, Generator& generator);
Tensor poisson_variates(const Tensor& rate, const Dims& shape, Generator& generator);

// The float64 counts of (samples, outcomes). `bounds` rises from 0 to 1, and each outcome's chance
// is the gap between two neighbours.
Tensor multinomial_variates(int64_t trials, const Tensor& bounds, int64_t samples,
                            Generator& generator);

}  // namespace tn
