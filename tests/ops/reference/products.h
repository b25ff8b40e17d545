// References for the ops that sum products, and for their gradients.
#pragma once

#include "ops/table/row.h"

namespace tenon::test {

Outcome matmul(const Arguments& args);
std::vector<Tensor> matmul_gradients(const Arguments& args, const Tensor& seed);

Outcome linear(const Arguments& args);
std::vector<Tensor> linear_gradients(const Arguments& args, const Tensor& seed);

Outcome convolution(const Arguments& args);
double convolution_gradient_gain(const Arguments& args);
std::vector<Tensor> convolution_gradients(const Arguments& args, const Tensor& seed);

}  // namespace tenon::test
