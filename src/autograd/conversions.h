// The few ops that the backward walk and the dispatcher need themselves.
#pragma once

#include "autograd/node.h"

namespace tn {

// Both pass an undefined value through.
Value astype(const Value& x, DType dtype);
Value to_device(const Value& x, Backend& device);

// To a shape that x is known to broadcast to.
Value broadcast(const Value& x, const Dims& shape);
// Undoes a broadcast from `shape` by summing. A sum is left in the compute type.
Value unbroadcast(const Value& x, const Dims& shape);

// Gives a gradient the shape, dtype and device of a node's value.
Value conform(Value grad, const Node& node);

// Adds `term` to `total`, in the storage of either if it has no other owner. An undefined value
// stands for zeros.
void add_to(Value& total, Value term);

}  // namespace tn
