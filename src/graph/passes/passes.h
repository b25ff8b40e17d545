// What turns a model's graph into the one that runs on a device. Each pass is right on its own, and
// the graph that has been through none of the optional ones is the oracle for the rest.
#pragma once

#include "graph/definition.h"

namespace tn::graph {

struct Plan {
  Graph graph;
  Arrays constants;  // by ValueId, and undefined for other values
};

// A plan that is not for training may count on the run's never being in training mode.
Plan make_plan(const Definition& model, Device device, bool optimize, bool for_training);

// Lets the readers of an Identity read its input.
void skip_identities(Plan& plan);
// Runs the nodes whose inputs are all constants. Parameters are not, so they can still change.
void fold_constants(Plan& plan, Device device);
// Only for a plan that is not for training.
void restate_mxnet_layers(Plan& plan);
// Replaces groups of nodes by single ones that pass over memory less often.
void fuse_patterns(Plan& plan);
// Fills in each node's `serial` and `is_remembered`.
void mark_steady_nodes(Plan& plan, const Definition& model);
// Drops the nodes that the outputs do not depend on, and says which values they do depend on.
std::vector<bool> remove_unused(Graph& graph, size_t value_count);
// Fills in the `releases` of the nodes and the graphs.
void mark_releases(Plan& plan);

}  // namespace tn::graph
