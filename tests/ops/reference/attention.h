// References for attention, and for its gradient.
#pragma once

#include "ops/table/row.h"

namespace tenon::test {

Outcome attention(const Arguments& args);
std::vector<Tensor> attention_gradients(const Arguments& args, const Tensor& seed);

}  // namespace tenon::test
