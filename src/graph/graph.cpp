#include "graph/graph.h"

#include "graph/operator.h"

namespace tn::graph {

std::string Node::label() const {
  return origin.empty() ? text("node ", in_quotes(name), " (", op->name, ")") : origin;
}

const Attribute* Node::attribute(std::string_view wanted) const {
  const auto found = std::ranges::find(attributes, wanted, &Attribute::name);
  return found == attributes.end() ? nullptr : &*found;
}

void Node::for_each_read(FunctionRef<void(ValueId)> visit) const {
  for (const ValueId input : inputs) {
    if (input != kNoValue) visit(input);
  }
  for (const Attribute& held : attributes) {
    for (const Graph& nested : held.graphs) {
      for (const Node& node : nested.nodes) node.for_each_read(visit);
      for (const ValueId output : nested.outputs) visit(output);
    }
  }
}

void for_each_graph(Graph& graph, FunctionRef<void(Graph&)> visit) {
  for (Node& node : graph.nodes) {
    for (Attribute& attribute : node.attributes) {
      for (Graph& nested : attribute.graphs) for_each_graph(nested, visit);
    }
  }
  visit(graph);
}

void for_each_node(const Graph& graph, FunctionRef<void(const Node&)> visit) {
  for (const Node& node : graph.nodes) {
    for (const Attribute& attribute : node.attributes) {
      for (const Graph& nested : attribute.graphs) for_each_node(nested, visit);
    }
    visit(node);
  }
}

}  // namespace tn::graph
