// Which values are needed at all, and until when.
#include "graph/passes/passes.h"

namespace tn::graph {
namespace {

void keep_used(Graph& graph, std::vector<bool>& is_used) {
  for (const ValueId output : graph.outputs) is_used[output] = true;
  std::vector<Node> kept;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    const auto is_read = [&](ValueId id) { return id != kNoValue && is_used[id]; };
    if (std::ranges::none_of(node->outputs, is_read)) continue;
    for (Attribute& attribute : node->attributes) {
      for (Graph& nested : attribute.graphs) keep_used(nested, is_used);
    }
    for (const ValueId input : node->inputs) {
      if (input != kNoValue) is_used[input] = true;
    }
    kept.push_back(std::move(*node));
  }
  std::ranges::reverse(kept);
  graph.nodes = std::move(kept);
}

}  // namespace

std::vector<bool> remove_unused(Graph& graph, size_t value_count) {
  std::vector<bool> is_used(value_count);
  keep_used(graph, is_used);
  return is_used;
}

void mark_releases(Plan& plan) {
  // True for a value of the graph at hand, until a release has been found for it.
  std::vector<bool> is_held(plan.constants.size());
  const auto hold = [&](const std::vector<ValueId>& values) {
    for (const ValueId value : values) {
      if (value != kNoValue) is_held[value] = true;
    }
  };
  const auto release = [&](ValueId value, std::vector<ValueId>& releases) {
    if (value == kNoValue || !is_held[value]) return;
    is_held[value] = false;
    releases.push_back(value);
  };
  for_each_graph(plan.graph, [&](Graph& graph) {
    hold(graph.inputs);
    for (const Node& node : graph.nodes) hold(node.outputs);
    for (const ValueId output : graph.outputs) release(output, graph.releases);
    for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
      node->for_each_read([&](ValueId value) { release(value, node->releases); });
      for (const ValueId output : node->outputs) release(output, node->releases);
    }
    for (const ValueId input : graph.inputs) release(input, graph.releases);
  });
}

}  // namespace tn::graph
