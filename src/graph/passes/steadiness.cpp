// Finds the nodes that depend on no input of the model, and so give the same results in each run.
#include <atomic>

#include "graph/operator.h"
#include "graph/passes/passes.h"

namespace tn::graph {
namespace {

// These cost less than looking for their results would.
bool only_makes_views(const Node& node) {
  constexpr std::string_view kViews[] = {"Reshape", "Transpose", "Squeeze", "Unsqueeze",
                                         "Slice",   "Split",     "Expand",  "Shape"};
  return std::ranges::count(kViews, node.op->name) > 0;
}

void mark_steady(Graph& graph, std::vector<bool>& is_steady) {
  static std::atomic<int64_t> last_serial{0};
  for (Node& node : graph.nodes) {
    node.serial = ++last_serial;
    bool steady = node.op->purity == Purity::kPure &&
                  std::ranges::all_of(node.inputs,
                                      [&](ValueId id) { return id == kNoValue || is_steady[id]; });
    for (Attribute& attribute : node.attributes) {
      steady = steady && attribute.graphs.empty();
      for (Graph& nested : attribute.graphs) mark_steady(nested, is_steady);
    }
    for (const ValueId output : node.outputs) {
      if (output != kNoValue) is_steady[output] = steady;
    }
    node.is_remembered = steady && !only_makes_views(node);
  }
}

}  // namespace

void mark_steady_nodes(Plan& plan, const Definition& model) {
  std::vector<bool> is_steady(plan.constants.size());
  for (size_t value = 0; value < is_steady.size(); ++value)
    is_steady[value] = plan.constants[value].defined();
  for (const Parameter& parameter : model.parameters) is_steady[parameter.value] = true;
  mark_steady(plan.graph, is_steady);
}

}  // namespace tn::graph
