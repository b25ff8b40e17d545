#include "graph/passes/patterns.h"

#include <cmath>

namespace tn::graph {

Patterns::Patterns(const Plan& plan)
    : constants_(plan.constants), makers_(constants_.size()), reads_(constants_.size()) {
  for (const Node& node : plan.graph.nodes) node.for_each_read([&](ValueId id) { ++reads_[id]; });
  for (const ValueId output : plan.graph.outputs) ++reads_[output];
}

void Patterns::fuse(Plan& plan, Match (*match)(const Patterns&, const Node&)) {
  Patterns patterns(plan);
  for_each_graph(plan.graph, [&](Graph& graph) {
    for (Node& node : graph.nodes) {
      if (node.outputs.size() != 1 || node.outputs[0] == kNoValue) continue;
      if (Match found = match(patterns, node)) {
        node.origin =
            (found->first != nullptr ? found->first->label() + ", then " : "") + node.label();
        node.op = Operators::get().find("tenon", found->name);
        node.inputs = std::move(found->inputs);
        node.attributes = std::move(found->attributes);
      }
      patterns.makers_[node.outputs[0]] = &node;
    }
    // A pattern does not reach out of its graph, as a loop would then repeat the outer work.
    for (const Node& node : graph.nodes) {
      if (node.outputs.size() == 1 && node.outputs[0] != kNoValue)
        patterns.makers_[node.outputs[0]] = {};
    }
  });
  remove_unused(plan.graph, plan.constants.size());
}

bool Patterns::is(const Node& node, std::string_view name) {
  return (node.op->domain.empty() || node.op->domain == "tenon") && node.op->name == name;
}

bool Patterns::is(const Node& node, std::string_view name, size_t inputs) {
  return is(node, name) && node.inputs.size() == inputs &&
         std::ranges::count(node.inputs, kNoValue) == 0;
}

const Node* Patterns::any_maker(ValueId value, int reads) const {
  return value != kNoValue && reads_[value] == reads ? makers_[value] : nullptr;
}

const Node* Patterns::maker(ValueId value, std::string_view name, size_t inputs, int reads) const {
  const Node* node = any_maker(value, reads);
  return node != nullptr && is(*node, name, inputs) ? node : nullptr;
}

std::optional<double> Patterns::number(ValueId value) const {
  const Array& given = constants_[value];
  if (!given.defined() || given.is_sequence() || given.rank() != 0) return std::nullopt;
  if (is_complex(given.dtype())) return std::nullopt;
  return given.real();
}

bool Patterns::is_number(ValueId value, double expected) const {
  const std::optional<double> found = number(value);
  return found && std::abs(*found - expected) <= 1e-7 * std::abs(expected);
}

ValueId Patterns::beside(const Node* node, double expected) const {
  if (node == nullptr) return kNoValue;
  if (is_number(node->inputs[1], expected)) return node->inputs[0];
  return is_number(node->inputs[0], expected) ? node->inputs[1] : kNoValue;
}

void fuse_patterns(Plan& plan) {
  for (const auto match : {match_function, match_attention, match_epilogue})
    Patterns::fuse(plan, match);
}

}  // namespace tn::graph
