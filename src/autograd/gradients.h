// The two ways to ask for gradients. An undefined `seed` stands for ones.
#pragma once

#include "autograd/walk.h"

namespace tn {

// Deposits the gradient of `root` in every leaf behind it. On their way, the gradients are larger
// by `scale`, if that is given: one float32, on any device.
void backward(const Value& root, const Tensor& seed, Round round, WalkOptions options,
              const Tensor& scale = {});

// What an input gets if the root does not depend on it.
enum class Unreached { kZeros, kUndefined };

// Returns the gradient of `root` for each of `inputs`, and deposits nothing. If the walk records,
// every result is tracked, even a constant one, so that it can be differentiated in turn.
std::vector<Value> gradients(const Value& root, const Value& seed, Values inputs,
                             WalkOptions options, Unreached unreached);

// The same for several roots, all tracked and seeded. A gradient that is zero may be undefined.
std::vector<Value> sparse_gradients(Values roots, std::span<Value> seeds, Values inputs,
                                    WalkOptions options);

}  // namespace tn
