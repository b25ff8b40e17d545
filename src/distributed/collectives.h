// Collectives on lists of arrays. Neighbours in a list travel together in flat buckets, whose
// layout follows from the shapes and dtypes alone, so strides and devices may differ between ranks.
#pragma once

#include <span>

#include "autograd/variable.h"

namespace tn::distributed {

// Numbered as tn_reduction is.
enum class Combination { kSum, kMean, kMin, kMax };

// These two write to the arrays.
void all_reduce(std::span<const VariablePtr> arrays, Combination combination);
void broadcast(std::span<const VariablePtr> arrays, int root);

// The tensors of all ranks, stacked along a new first axis.
Tensor all_gather(const Tensor& tensor);

void barrier(std::string_view label);

}  // namespace tn::distributed
