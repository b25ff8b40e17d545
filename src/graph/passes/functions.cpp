// Finds the groups of ONNX nodes in which exporters spell out a function that Tenon has as one op.
#include <numbers>

#include "graph/layers.h"
#include "graph/passes/patterns.h"

namespace tn::graph {
namespace {

class Functions {
 public:
  explicit Functions(const Patterns& graph) : graph_(graph) {}

  Match best_match(const Node& node) const {
    if (is_relu6(node)) return Fusion{"Relu6", {node.inputs[0]}};
    if (Patterns::is(node, "Div", 2)) {
      if (graph_.is_number(node.inputs[1], 6)) return hard_swish(node.inputs[0]);
      if (Match match = standardize(node.inputs[0], node.inputs[1])) return match;
      return rms_norm(node.inputs[0], node.inputs[1]);
    }
    Match match;
    for (int first = 0; first < 2 && !match; ++first) {
      if (Patterns::is(node, "Mul", 2)) {
        match = product_of(node.inputs[first], node.inputs[1 - first]);
      } else if (Patterns::is(node, "Add", 2)) {
        match = extend_norm("LayerNorm", node.inputs[first], node.inputs[1 - first], 2);
      }
    }
    return match;
  }

 private:
  const Node* maker(ValueId value, std::string_view name, size_t inputs, int reads = 1) const {
    return graph_.maker(value, name, inputs, reads);
  }

  Match product_of(ValueId a, ValueId b) const {
    Match match = gelu(a, b);
    if (!match) match = gated(a, b);
    if (!match) match = extend_norm("LayerNorm", a, b, 1);
    if (!match) match = extend_norm("RmsNorm", a, b, 1);
    if (const Node* inverse = maker(b, "Reciprocal", 1); !match && inverse != nullptr) {
      match = rms_norm(a, inverse->inputs[0]);
    }
    return match;
  }

  // x, if the value is erf(x / sqrt(2)).
  ValueId under_erf(ValueId value) const {
    const Node* erf = maker(value, "Erf", 1);
    if (erf == nullptr) return kNoValue;
    const Node* divide = maker(erf->inputs[0], "Div", 2);
    if (divide != nullptr && graph_.is_number(divide->inputs[1], std::numbers::sqrt2)) {
      return divide->inputs[0];
    }
    return graph_.beside(maker(erf->inputs[0], "Mul", 2), 1 / std::numbers::sqrt2);
  }

  // Whether the value is the product of `count` x's and of `factor`, grouped in any way.
  bool is_multiple_of_power(ValueId value, ValueId x, int count, double factor) const {
    constexpr size_t kMostFactors = 8;
    std::vector<ValueId> factors{value};
    bool has_factor = false;
    for (size_t i = 0; i < factors.size() && i < kMostFactors; ++i) {
      const Node* power = maker(factors[i], "Pow", 2);
      if (factors[i] == x) {
        --count;
      } else if (const Node* product = maker(factors[i], "Mul", 2)) {
        factors.insert(factors.end(), product->inputs.begin(), product->inputs.end());
      } else if (power != nullptr && power->inputs[0] == x &&
                 graph_.is_number(power->inputs[1], count)) {
        count = 0;
      } else if (has_factor || !graph_.is_number(factors[i], factor)) {
        return false;
      } else {
        has_factor = true;
      }
    }
    return factors.size() <= kMostFactors && has_factor && count == 0;
  }

  // Whether the value is tanh(sqrt(2 / pi) (x + 0.044715 x^3)).
  bool is_tanh_gate(ValueId value, ValueId x) const {
    const Node* tanh = maker(value, "Tanh", 1);
    if (tanh == nullptr) return false;
    constexpr double kScale = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
    const Node* sum = maker(graph_.beside(maker(tanh->inputs[0], "Mul", 2), kScale), "Add", 2);
    if (sum == nullptr || std::ranges::count(sum->inputs, x) != 1) return false;
    return is_multiple_of_power(sum->inputs[sum->inputs[0] == x ? 1 : 0], x, 3, 0.044715);
  }

  // The product of x, 0.5 and 1 + its gate, grouped in any way.
  Match gelu(ValueId single, ValueId pair) const {
    const Node* product = maker(pair, "Mul", 2);
    if (product == nullptr) return std::nullopt;
    std::array<ValueId, 3> factors{single, product->inputs[0], product->inputs[1]};
    std::ranges::sort(factors);
    do {
      if (!graph_.is_number(factors[1], 0.5)) continue;
      const ValueId gate = graph_.beside(maker(factors[2], "Add", 2), 1);
      if (under_erf(gate) == factors[0]) return Fusion{"Gelu", {factors[0]}};
      if (is_tanh_gate(gate, factors[0])) return Fusion{"GeluTanh", {factors[0]}};
    } while (std::ranges::next_permutation(factors).found);
    return std::nullopt;
  }

  // x times its own sigmoid, or its hard one.
  Match gated(ValueId x, ValueId gate) const {
    const Node* node = graph_.any_maker(gate);
    if (node == nullptr || node->inputs != std::vector{x}) return std::nullopt;
    if (Patterns::is(*node, "Sigmoid")) return Fusion{"Silu", {x}};
    const auto has = [&](const char* name, double expected) {
      const Attribute* found = node->attribute(name);
      return found == nullptr ? expected == 0.5
                              : found->reals.size() == 1 &&
                                    std::abs(found->reals[0] - expected) <= 1e-6 * expected;
    };
    if (Patterns::is(*node, "HardSigmoid") && has("alpha", 1.0 / 6) && has("beta", 0.5)) {
      return Fusion{"HardSwish", {x}};
    }
    return std::nullopt;
  }

  bool is_relu6(const Node& node) const {
    return Patterns::is(node, "Clip", 3) && graph_.is_number(node.inputs[1], 0) &&
           graph_.is_number(node.inputs[2], 6) &&
           is_floating(graph_.constant(node.inputs[2]).dtype());
  }

  // x * relu6(x + 3), which is about to be divided by 6.
  Match hard_swish(ValueId value) const {
    const Node* product = maker(value, "Mul", 2);
    for (int first = 0; product != nullptr && first < 2; ++first) {
      const ValueId x = product->inputs[first];
      const Node* gate = maker(product->inputs[1 - first], "Relu6", 1);
      if (gate != nullptr && graph_.beside(maker(gate->inputs[0], "Add", 2), 3) == x) {
        return Fusion{"HardSwish", {x}};
      }
    }
    return std::nullopt;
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
      const Array& given = graph_.constant(mean->inputs[1]);
      const bool is_axis = given.defined() && !given.is_sequence() && given.size() == 1;
      if (is_axis && given.dtype() == DType::kInt64) axes = given.integers();
    }
    if (axes != IntList{-1}) return kNoValue;
    const Attribute* keepdims = mean->attribute("keepdims");
    return keepdims == nullptr || keepdims->integers == IntList{1} ? mean->inputs[0] : kNoValue;
  }

  // x / root, where the root is sqrt(mean(x^2) + epsilon).
  Match rms_norm(ValueId x, ValueId root) const {
    const Node* sqrt = maker(root, "Sqrt", 1);
    const Node* add = sqrt == nullptr ? nullptr : maker(sqrt->inputs[0], "Add", 2);
    if (add == nullptr) return std::nullopt;
    const Node* square = maker(under_mean(add->inputs[0]), "Pow", 2);
    const std::optional<double> epsilon = graph_.number(add->inputs[1]);
    if (square == nullptr || square->inputs[0] != x || !graph_.is_number(square->inputs[1], 2) ||
        !epsilon || !(*epsilon > 0)) {
      return std::nullopt;
    }
    return Fusion{"RmsNorm", {x}, {{.name = "epsilon", .reals = {*epsilon}}}};
  }

  // The same for x less its mean.
  Match standardize(ValueId centred, ValueId root) const {
    const Node* subtract = maker(centred, "Sub", 2, 2);
    if (subtract == nullptr || under_mean(subtract->inputs[1]) != subtract->inputs[0]) {
      return std::nullopt;
    }
    const Match match = rms_norm(centred, root);
    if (!match) return std::nullopt;
    return Fusion{"LayerNorm", {subtract->inputs[0]}, match->attributes};
  }

  // Gives a fused norm that has `count` inputs its scale or its shift.
  Match extend_norm(const char* name, ValueId normalized, ValueId vector, size_t count) const {
    const Node* norm = maker(normalized, name, count);
    if (norm == nullptr) return std::nullopt;
    Fusion extended{name, norm->inputs, norm->attributes};
    extended.inputs.push_back(vector);
    return extended;
  }

  const Patterns& graph_;
};

const OperatorDefinitions kFusedFunctions("tenon", [](Operators& fused) {
  fused.define_unary("Gelu", "gelu");
  fused.define_unary("GeluTanh", "gelu_tanh");
  fused.define_unary("Silu", "silu");
  fused.define_unary("Relu6", "relu6");
  fused.define_unary("HardSwish", "hard_swish");
  fused.define("LayerNorm", [](const Call& call) {
    return layer_norm(call[0], to_axis(-1, call[0].rank()), call.optional(1), call.optional(2),
                      call.real("epsilon"));
  });
  fused.define("RmsNorm", [](const Call& call) {
    return rms_norm(call[0], to_axis(-1, call[0].rank()), call.optional(1), call.real("epsilon"));
  });
});

}  // namespace

Match match_function(const Patterns& graph, const Node& node) {
  return Functions(graph).best_match(node);
}

}  // namespace tn::graph
