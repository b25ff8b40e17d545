// Keeps what a node computes from weights alone, such as a rearranged or dequantised copy, for as
// long as array/derived.h allows. Passes cannot fold these, since weights may change between runs.
#pragma once

#include "graph/graph.h"

namespace tn::graph {

// What `compute` gives, in this run or an earlier one. That must follow from the node and `sources`
// alone, which may include undefined arrays. A node tells its functions apart by their sources.
Arrays remembered(const Node& node, const Arrays& sources, FunctionRef<Arrays()> compute);

}  // namespace tn::graph
