// Uniform and normal draws from a generator, on which the other distributions are built.
#pragma once

#include "array/families/generate.h"
#include "array/generator.h"

namespace tn {

// Takes the request's seed and position from the generator, and moves it on.
Tensor draw(Draw request, Ints shape, DType dtype, Backend& device, Generator& generator);

// float32 draws from [0, 1), whatever dtype they are for.
Tensor unit_draws(const Dims& shape, Backend& device, Generator& generator);

void check_probability(const char* name, double value);

}  // namespace tn
