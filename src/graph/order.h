// Orders the nodes of a graph whose file does not have to.
#pragma once

#include "graph/graph.h"

namespace tn::graph {

// Puts each node after those whose outputs it reads, and otherwise keeps their order. A cycle is
// refused with kIo.
void put_in_order(Graph& graph);

}  // namespace tn::graph
