#include "graph/operator.h"
#include "graph/passes/passes.h"
#include "graph/run.h"

namespace tn::graph {
namespace {

class Folder {
 public:
  Folder(Arrays& constants, Device device)
      : constants_(constants), run_(constants, device, false) {}

  void fold(Graph& graph) {
    std::vector<Node> kept;
    for (Node& node : graph.nodes) {
      bool has_graphs = false;
      for (Attribute& attribute : node.attributes) {
        for (Graph& nested : attribute.graphs) {
          has_graphs = true;
          fold(nested);
        }
      }
      if (has_graphs || !try_to_fold(node)) kept.push_back(std::move(node));
    }
    graph.nodes = std::move(kept);
  }

 private:
  bool try_to_fold(const Node& node) {
    const auto is_known = [&](ValueId id) { return id == kNoValue || constants_[id].defined(); };
    if (node.op->purity != Purity::kPure || !std::ranges::all_of(node.inputs, is_known)) {
      return false;
    }
    try {
      Arrays results = run_.evaluate(node);
      for (size_t i = 0; i < results.size(); ++i) {
        if (node.outputs[i] != kNoValue) constants_[node.outputs[i]] = std::move(results[i]);
      }
      return true;
    } catch (const Error&) {
      // It may lie in a branch that is never taken. If not, it fails again in the run.
      return false;
    }
  }

  Arrays& constants_;
  Run run_;
};

}  // namespace

void fold_constants(Plan& plan, Device device) { Folder(plan.constants, device).fold(plan.graph); }

}  // namespace tn::graph
