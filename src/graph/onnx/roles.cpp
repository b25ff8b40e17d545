#include "graph/onnx/roles.h"

#include "base/letters.h"
#include "graph/operator.h"

namespace tn::graph::onnx {
namespace {

using Words = std::initializer_list<std::string_view>;

// The inputs, from `first` to `last`, in which a layer has its weights.
constexpr struct {
  std::string_view name;
  size_t first;
  size_t last;
} kLayers[] = {{"Conv", 1, 2},
               {"ConvTranspose", 1, 2},
               {"FusedConv", 1, 2},
               {"DeformConv", 1, 3},
               {"CausalConvWithState", 1, 2},
               {"MatMul", 0, 1},
               {"FusedMatMul", 0, 1},
               {"Gemm", 0, 2},
               {"FusedGemm", 0, 2},
               {"GroupedMatMul", 1, 3},
               {"BatchNormalization", 1, 2},
               {"InstanceNormalization", 1, 2},
               {"GroupNormalization", 1, 2},
               {"LayerNormalization", 1, 2},
               {"RMSNormalization", 1, 1},
               {"SimplifiedLayerNormalization", 1, 1},
               {"SkipLayerNormalization", 2, 4},
               {"SkipSimplifiedLayerNormalization", 2, 3},
               {"EmbedLayerNormalization", 2, 6},
               {"BiasGelu", 1, 1},
               {"FastGelu", 1, 1},
               {"PRelu", 1, 1},
               {"RNN", 1, 3},
               {"GRU", 1, 3},
               {"LSTM", 1, 3}};

bool is_one_of(const Node& node, Words names) {
  return std::ranges::count(names, node.op->name) > 0;
}

// The part of a name that says what the tensor is: "encoder.0.bias" gives "bias".
std::string last_word(std::string_view name) {
  return lower_case(name.substr(name.find_last_of("./") + 1));
}

bool has_any(std::string_view word, Words parts) {
  return std::ranges::any_of(parts, [&](auto part) { return word.find(part) != word.npos; });
}

bool is_named_as_learnt(std::string_view name) {
  const std::string word = last_word(name);
  // A quantiser's scale is named after the weight that it belongs to.
  if (word.ends_with("_scale")) return word.ends_with("layer_scale");
  // Paddle's weights are "w_0" and "b_0".
  return has_any(word, {"weight", "bias", "gamma", "beta", "lambda", "alpha", "embed", "token",
                        "kernel", "layer_scale"}) ||
         word.starts_with("w_") || word.starts_with("b_");
}

bool is_named_as_fixed(std::string_view name) {
  return has_any(last_word(name),
                 {"anchor", "running_", "moving_", "inv_freq", "mask", "buffer", "basis", "cache"});
}

class RoleFinder {
 public:
  explicit RoleFinder(const Definition& model)
      : model_(model), facts_(model.values.size()), roles_(model.values.size()) {
    for (const auto& [value, array] : model.constants) {
      facts_[value].array = &array;
      facts_[value].is_stored = is_floating(array.dtype()) && array.rank() > 0;
    }
  }

  std::vector<std::optional<Role>> find() {
    for_each_node(model_.graph, [&](const Node& node) { note_maker(node); });
    // Statistics go first, since an exporter may merge one with a weight that is equal to it.
    for_each_node(model_.graph, [&](const Node& node) {
      if (node.op->name == "BatchNormalization") mark_inputs(node, 3, 4, Role::kStatistic);
    });
    for_each_node(model_.graph, [&](const Node& node) { mark_layer(node); });
    for_each_node(model_.graph, [&](const Node& node) { mark_arithmetic(node); });
    return std::move(roles_);
  }

 private:
  struct Facts {
    const Array* array = nullptr;  // of a constant
    const Node* maker = nullptr;
    // Whether it holds just the elements of floating constants, perhaps rearranged.
    bool is_stored = false;
    bool is_visited = false;
  };

  bool is_stored(ValueId value) const { return value != kNoValue && facts_[value].is_stored; }

  // The inputs whose elements the node only rearranges.
  static std::span<const ValueId> rearranged(const Node& node) {
    if (node.op->name == "Concat") return node.inputs;
    const bool is_view =
        is_one_of(node, {"Identity", "Transpose", "Reshape", "Flatten", "Squeeze", "Unsqueeze",
                         "Slice", "Split", "Expand", "Cast", "CastLike"});
    return std::span(node.inputs).first(is_view && !node.inputs.empty() ? 1 : 0);
  }

  void note_maker(const Node& node) {
    const std::span<const ValueId> sources = rearranged(node);
    const bool passes_on =
        !sources.empty() && std::ranges::all_of(sources, [&](ValueId id) { return is_stored(id); });
    for (const ValueId output : node.outputs) {
      if (output != kNoValue) facts_[output] = {.maker = &node, .is_stored = passes_on};
    }
  }

  // Gives the role to the constants behind a value, or only to those named as learnt.
  void mark(ValueId start, Role role, bool needs_name) {
    std::vector<ValueId> pending{start};
    while (!pending.empty()) {
      const ValueId value = pending.back();
      pending.pop_back();
      if (!is_stored(value) || facts_[value].is_visited) continue;
      Facts& facts = facts_[value];
      const std::string& name = model_.values[value].name;
      if (facts.array == nullptr) {
        facts.is_visited = true;
        std::ranges::copy(rearranged(*facts.maker), std::back_inserter(pending));
      } else if (role == Role::kStatistic ||
                 (!is_named_as_fixed(name) && (!needs_name || is_named_as_learnt(name)))) {
        facts.is_visited = true;
        roles_[value] = role;
      }
    }
  }

  void mark_inputs(const Node& node, size_t first, size_t last, Role role) {
    for (size_t i = first; i <= last && i < node.inputs.size(); ++i) {
      mark(node.inputs[i], role, false);
    }
  }

  // The node that makes the value, if it is one of those.
  const Node* maker(ValueId value, Words names) const {
    const Node* node = value == kNoValue ? nullptr : facts_[value].maker;
    return node != nullptr && is_one_of(*node, names) ? node : nullptr;
  }

  bool is_stored_vector(ValueId value) const {
    if (!is_stored(value)) return false;
    const Array* array = facts_[value].array;
    const auto is_long = [](int64_t size) { return size != 1; };
    return array == nullptr || std::ranges::count_if(array->shape(), is_long) <= 1;
  }

  // A norm that is spelt out divides by a root, then takes its scale, and then its shift.
  bool takes_scale(ValueId value) const {
    const Node* divide = maker(value, {"Div"});
    return divide != nullptr && divide->inputs.size() == 2 &&
           maker(divide->inputs[1], {"Sqrt"}) != nullptr;
  }

  bool takes_bias(ValueId value) const {
    if (maker(value, {"MatMul", "Gemm", "Conv", "ConvTranspose"}) != nullptr) return true;
    const Node* scaled = maker(value, {"Mul"});
    return scaled != nullptr &&
           std::ranges::any_of(scaled->inputs, [&](ValueId id) { return takes_scale(id); });
  }

  void mark_layer(const Node& node) {
    for (const auto& [name, first, last] : kLayers) {
      if (node.op->name == name) mark_inputs(node, first, last, Role::kWeight);
    }
    if (node.op->name == "Attention" && node.op->domain == "com.microsoft") {
      mark_inputs(node, 1, 2, Role::kWeight);
    }
    if (!is_one_of(node, {"Add", "Mul"}) || node.inputs.size() != 2) return;
    for (int side = 0; side < 2; ++side) {
      const ValueId other = node.inputs[1 - side];
      if (is_stored_vector(node.inputs[side]) &&
          (node.op->name == "Add" ? takes_bias(other) : takes_scale(other))) {
        mark(node.inputs[side], Role::kWeight, false);
      }
    }
  }

  // Here an embedding or a norm's scale looks just like a table of anchors, but for its name.
  void mark_arithmetic(const Node& node) {
    if (!is_one_of(node, {"Add", "Sub", "Mul", "Div", "Gather", "Concat", "Einsum"})) return;
    for (const ValueId input : node.inputs) mark(input, Role::kWeight, true);
  }

  const Definition& model_;
  std::vector<Facts> facts_;
  std::vector<std::optional<Role>> roles_;
};

}  // namespace

std::vector<std::optional<Role>> find_roles(const Definition& model) {
  return RoleFinder(model).find();
}

}  // namespace tn::graph::onnx
