#include <numeric>

#include "graph/operator.h"
#include "graph/passes/passes.h"

namespace tn::graph {

void skip_identities(Plan& plan) {
  const Operator* identity = Operators::get().find("", "Identity");
  std::vector<ValueId> source(plan.constants.size());
  std::iota(source.begin(), source.end(), 0);
  for_each_node(plan.graph, [&](const Node& node) {
    if (node.op != identity || node.inputs.size() != 1 || node.outputs.size() != 1) return;
    if (node.inputs[0] == kNoValue || node.outputs[0] == kNoValue) return;
    source[node.outputs[0]] = source[node.inputs[0]];
  });
  const auto redirect = [&](std::vector<ValueId>& values) {
    for (ValueId& value : values) {
      if (value != kNoValue) value = source[value];
    }
  };
  for_each_graph(plan.graph, [&](Graph& graph) {
    for (Node& node : graph.nodes) redirect(node.inputs);
    redirect(graph.outputs);
  });
}

}  // namespace tn::graph
