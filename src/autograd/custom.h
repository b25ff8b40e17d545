// Gradients that a user of the library computes.
#pragma once

#include <string>

#include "autograd/node.h"

namespace tn {

struct CustomCall {
  Values inputs;
  Values outputs;
  Values output_grads;
  bool is_recorded;
};

// Gives a gradient for each input. An undefined one stands for zeros.
using CustomFunction = std::function<std::vector<Value>(const CustomCall& call)>;

// `values` without their own history, as if an op with that gradient had made them from `inputs`.
std::vector<Value> with_custom_gradient(std::string name, Values inputs, Values values,
                                        CustomFunction function);

}  // namespace tn
