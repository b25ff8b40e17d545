// Attention in other ops, for higher derivatives and for a back end with no kernel. It takes a
// block of queries at a time, so that a plain pass never holds the scores of all pairs of steps.
#pragma once

#include "array/families/attend.h"
#include "autograd/backward.h"

namespace tn {

// The inputs are the queries, the keys, the values and the mask, as AttentionTerms describes them,
// though they may be empty. The result has the compute type of `dtype`.
Value attention_in_ops(Values inputs, const AttentionSettings& settings, DType dtype);

// Answers a plain pass, for an op that saved those inputs.
void differentiate_attention_in_blocks(Backward& back, const AttentionSettings& settings);

// How far dropout moves a generator, for queries and keys of these shapes.
uint64_t attention_draws(const Dims& queries, const Dims& keys);

}  // namespace tn
