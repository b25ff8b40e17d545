// Finds the groups of ONNX nodes in which exporters spell out a function that Tenon has as one op.
// A pattern is matched backward from its last node, which is then replaced. The other nodes are
// left for remove_unused().
#include <cmath>
#include <numbers>

#include "graph/operator.h"
#include "graph/passes/passes.h"

namespace tn::graph {
namespace {

struct Fusion {
  const char* name;
  std::vector<ValueId> inputs;
  std::vector<Attribute> attributes = {};
};
using Match = std::optional<Fusion>;

class Patterns {
 public:
  explicit Patterns(const Plan& plan)
      : constants_(plan.constants), makers_(constants_.size()), reads_(constants_.size()) {
    for (const Node& node : plan.graph.nodes) node.for_each_read([&](ValueId id) { ++reads_[id]; });
    for (const ValueId output : plan.graph.outputs) ++reads_[output];
  }

  void fuse(Graph& graph) {
    for (Node& node : graph.nodes) {
      if (node.outputs.size() != 1 || node.outputs[0] == kNoValue) continue;
      if (Match match = best_match(node)) {
        node.op = Operators::get().find("tenon", match->name);
        node.inputs = std::move(match->inputs);
        node.attributes = std::move(match->attributes);
      }
      makers_[node.outputs[0]] = &node;
    }
    // A pattern does not reach out of its graph, as a loop would then repeat the outer work.
    for (const Node& node : graph.nodes) {
      if (node.outputs.size() == 1 && node.outputs[0] != kNoValue) makers_[node.outputs[0]] = {};
    }
  }

 private:
  static bool is(const Node& node, std::string_view name, size_t inputs) {
    const bool is_known = node.op->domain.empty() || node.op->domain == "tenon";
    return is_known && node.op->name == name && node.inputs.size() == inputs &&
           std::ranges::count(node.inputs, kNoValue) == 0;
  }

  // The node that makes `value`, if it is of that kind and nothing else needs the value.
  const Node* maker(ValueId value, std::string_view name, size_t inputs, int reads = 1) const {
    const Node* node = value == kNoValue ? nullptr : makers_[value];
    return node != nullptr && reads_[value] == reads && is(*node, name, inputs) ? node : nullptr;
  }

  std::optional<double> number(ValueId value) const {
    const Array& constant = constants_[value];
    if (!constant.defined() || constant.is_sequence() || constant.rank() != 0) return std::nullopt;
    if (is_complex(constant.dtype())) return std::nullopt;
    return constant.real();
  }

  // Whether the value is that number, as float32 would hold it.
  bool is_number(ValueId value, double expected) const {
    const std::optional<double> found = number(value);
    return found && std::abs(*found - expected) <= 1e-7 * std::abs(expected);
  }

  // x, if `node` is `name` of x and that number, in either order.
  ValueId beside(const Node* node, double expected) const {
    if (node == nullptr) return kNoValue;
    if (is_number(node->inputs[1], expected)) return node->inputs[0];
    return is_number(node->inputs[0], expected) ? node->inputs[1] : kNoValue;
  }

  // x, if the value is 1 + erf(x / sqrt(2)).
  ValueId under_erf(ValueId value) const {
    const Node* erf = maker(beside(maker(value, "Add", 2), 1), "Erf", 1);
    if (erf == nullptr) return kNoValue;
    const Node* divide = maker(erf->inputs[0], "Div", 2);
    if (divide != nullptr && is_number(divide->inputs[1], std::numbers::sqrt2)) {
      return divide->inputs[0];
    }
    return beside(maker(erf->inputs[0], "Mul", 2), 1 / std::numbers::sqrt2);
  }

  // x, if the value is the mean of x over its last axis, which is kept.
  ValueId under_mean(ValueId value) const {
    IntList axes;
    const Node* mean = maker(value, "ReduceMean", 1);
    if (mean != nullptr && mean->attribute("axes") != nullptr) {
      axes = mean->attribute("axes")->integers;
    } else {
      mean = maker(value, "ReduceMean", 2);
      if (mean == nullptr) return kNoValue;
      const Array& given = constants_[mean->inputs[1]];
      const bool is_axis = given.defined() && !given.is_sequence() && given.size() == 1;
      if (is_axis && given.dtype() == DType::kInt64) axes = given.integers();
    }
    if (axes != IntList{-1}) return kNoValue;
    const Attribute* keepdims = mean->attribute("keepdims");
    return keepdims == nullptr || keepdims->integers == IntList{1} ? mean->inputs[0] : kNoValue;
  }

  // The product of x, 0.5 and 1 + erf(x / sqrt(2)), grouped in any way.
  Match gelu(ValueId single, ValueId pair) const {
    const Node* product = maker(pair, "Mul", 2);
    if (product == nullptr) return std::nullopt;
    std::array<ValueId, 3> factors{single, product->inputs[0], product->inputs[1]};
    std::ranges::sort(factors);
    do {
      if (is_number(factors[1], 0.5) && under_erf(factors[2]) == factors[0]) {
        return Fusion{"Gelu", {factors[0]}};
      }
    } while (std::ranges::next_permutation(factors).found);
    return std::nullopt;
  }

  Match silu(ValueId x, ValueId gate) const {
    const Node* sigmoid = maker(gate, "Sigmoid", 1);
    if (sigmoid == nullptr || sigmoid->inputs[0] != x) return std::nullopt;
    return Fusion{"Silu", {x}};
  }

  Match biased_product(ValueId product, ValueId bias) const {
    const Node* matmul = maker(product, "MatMul", 2);
    if (matmul == nullptr) return std::nullopt;
    return Fusion{"BiasedMatMul", {matmul->inputs[0], matmul->inputs[1], bias}};
  }

  // (x - mean) / sqrt(mean((x - mean)^2) + epsilon)
  Match standardize(ValueId centred, ValueId deviation) const {
    const Node* subtract = maker(centred, "Sub", 2, 2);
    const Node* root = maker(deviation, "Sqrt", 1);
    if (subtract == nullptr || root == nullptr) return std::nullopt;
    const Node* add = maker(root->inputs[0], "Add", 2);
    if (add == nullptr || under_mean(subtract->inputs[1]) != subtract->inputs[0]) {
      return std::nullopt;
    }
    const Node* square = maker(under_mean(add->inputs[0]), "Pow", 2);
    const std::optional<double> epsilon = number(add->inputs[1]);
    if (square == nullptr || square->inputs[0] != centred || !is_number(square->inputs[1], 2) ||
        !epsilon || !(*epsilon > 0)) {
      return std::nullopt;
    }
    return Fusion{"LayerNorm", {subtract->inputs[0]}, {{.name = "epsilon", .reals = {*epsilon}}}};
  }

  // Gives a fused layer norm that has `count` inputs its scale or its shift.
  Match extend_norm(ValueId normalized, ValueId vector, size_t count) const {
    const Node* norm = maker(normalized, "LayerNorm", count);
    if (norm == nullptr) return std::nullopt;
    Fusion extended{"LayerNorm", norm->inputs, norm->attributes};
    extended.inputs.push_back(vector);
    return extended;
  }

  Match best_match(const Node& node) const {
    if (is(node, "Div", 2)) return standardize(node.inputs[0], node.inputs[1]);
    Match match;
    for (int first = 0; first < 2 && !match; ++first) {
      if (is(node, "Mul", 2)) {
        const ValueId a = node.inputs[first];
        const ValueId b = node.inputs[1 - first];
        match = gelu(a, b);
        if (!match) match = silu(a, b);
        if (!match) match = extend_norm(a, b, 1);
      } else if (is(node, "Add", 2)) {
        match = extend_norm(node.inputs[first], node.inputs[1 - first], 2);
        if (!match) match = biased_product(node.inputs[first], node.inputs[1 - first]);
      }
    }
    return match;
  }

  const Arrays& constants_;
  std::vector<const Node*> makers_;
  std::vector<int> reads_;
};

}  // namespace

void fuse_patterns(Plan& plan) {
  Patterns patterns(plan);
  for_each_graph(plan.graph, [&](Graph& graph) { patterns.fuse(graph); });
}

}  // namespace tn::graph
