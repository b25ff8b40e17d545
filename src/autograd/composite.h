// Gradients that come from a composite: the same function as some op, written in other ops. A
// fused kernel has one as its route to higher derivatives, and a 16-bit op to save less.
#pragma once

#include "autograd/record.h"

namespace tn {

// It takes the op's inputs in the order in which they were recorded, and gives its results.
using Composite = std::function<std::vector<Value>(Values inputs)>;

// Lets a function with one result serve as a Composite.
template <class Function>
Composite as_composite(Function function) {
  if constexpr (std::same_as<std::invoke_result_t<Function, Values>, Value>) {
    return [function](Values inputs) { return std::vector<Value>{function(inputs)}; };
  } else {
    return function;
  }
}

// Answers `back` by running the composite on the saved inputs, and walking back through it. Every
// input whose gradient is needed must have been saved.
void differentiate(Backward& back, const Composite& composite);

// Records results that were computed some other way, and saves all the inputs for the composite.
std::vector<Value> record_composite(std::vector<Value> results, Values inputs, Composite composite);

// For a fused kernel. A plain pass runs `fused_backward`, which may call kernels of its own, and so
// pays nothing for higher derivatives. A recorded pass differentiates the composite instead.
template <class Fused, class Function>
auto fused_or_composite(Fused fused_backward, Function composite) {
  return [fused_backward, composite](Backward& back) {
    back.is_recorded() ? differentiate(back, as_composite(composite)) : fused_backward(back);
  };
}

// Whether recording an op on these would save 16-bit arrays, or wider copies of them.
bool records_16_bits(Values inputs);
std::vector<Value> record_for_recomputing(Values inputs, const Composite& composite);

// Runs a composite that works in a wider dtype than its inputs, to round only once. With 16-bit
// inputs it saves just those, and backward runs it again, so that nothing wide is held meanwhile.
template <class Function>
auto saving_narrow(Values inputs, Function composite) -> decltype(composite(inputs)) {
  if (!records_16_bits(inputs)) return composite(inputs);
  std::vector<Value> results = record_for_recomputing(inputs, as_composite(composite));
  if constexpr (std::same_as<decltype(composite(inputs)), Value>) {
    return std::move(results[0]);
  } else {
    return results;
  }
}

template <class Function>
auto saving_narrow(std::initializer_list<Value> inputs, Function composite) {
  return saving_narrow(Values(inputs), std::move(composite));
}

}  // namespace tn
