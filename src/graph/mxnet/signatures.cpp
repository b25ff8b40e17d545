#include "graph/mxnet/signatures.h"

#include "graph/mxnet/attributes.h"
#include "graph/operator.h"

namespace tn::graph::mxnet {
namespace {

using Names = std::initializer_list<std::string_view>;

bool is_among(std::string_view name, Names names) {
  return std::ranges::find(names, name) != names.end();
}

// MXNet writes an operator's present name, so only older files hold these.
constexpr std::pair<std::string_view, std::string_view> kOlderNames[] = {
    {"BatchNorm_v1", "BatchNorm"},
    {"CuDNNBatchNorm", "BatchNorm"},
    {"Convolution_v1", "Convolution"},
    {"Pooling_v1", "Pooling"},
    {"Softmax", "SoftmaxOutput"},
    {"ElementWiseSum", "add_n"},
    {"identity", "_copy"},
    {"crop", "slice"},
    {"flip", "reverse"},
    {"sum_axis", "sum"},
    {"max_axis", "max"},
    {"min_axis", "min"},
    {"broadcast_plus", "broadcast_add"},
    {"broadcast_minus", "broadcast_sub"},
    {"choose_element_0index", "pick"},
    {"_Plus", "elemwise_add"},
    {"_plus", "elemwise_add"},
    {"_add", "elemwise_add"},
    {"_Minus", "elemwise_sub"},
    {"_minus", "elemwise_sub"},
    {"_sub", "elemwise_sub"},
    {"_Mul", "elemwise_mul"},
    {"_mul", "elemwise_mul"},
    {"_Div", "elemwise_div"},
    {"_div", "elemwise_div"},
    {"_Power", "_power"},
    {"_Maximum", "_maximum"},
    {"_Minimum", "_minimum"},
    {"_PlusScalar", "_plus_scalar"},
    {"_MinusScalar", "_minus_scalar"},
    {"_RMinusScalar", "_rminus_scalar"},
    {"_MulScalar", "_mul_scalar"},
    {"_DivScalar", "_div_scalar"},
    {"_RDivScalar", "_rdiv_scalar"},
    {"_PowerScalar", "_power_scalar"},
    {"_RPowerScalar", "_rpower_scalar"},
    {"_MaximumScalar", "_maximum_scalar"},
    {"_MinimumScalar", "_minimum_scalar"},
    {"MultiBoxPrior", "_contrib_MultiBoxPrior"},
    {"MultiBoxTarget", "_contrib_MultiBoxTarget"},
    {"MultiBoxDetection", "_contrib_MultiBoxDetection"},
};

// The values that Tenon takes for a setting, between spaces. MXNet 2 has a few more.
struct Choice {
  std::string_view op;
  std::string_view key;
  std::string_view values;
};

constexpr Choice kChoices[] = {
    {"Activation", "act_type", " relu sigmoid softrelu softsign tanh "},
    {"LeakyReLU", "act_type", " elu gelu leaky prelu rrelu selu "},
    {"Pooling", "pool_type", " avg lp max sum "},
    {"Pooling", "pooling_convention", " full same valid "},
    {"RNN", "mode", " gru lstm rnn_relu rnn_tanh "},
    {"_linalg_gemm2", "axis", " -2 "},
    {"_np_reshape", "order", " C "},
    {"_npx_reshape", "order", " C "},
};

// Settings that Tenon takes only when they are off.
constexpr std::string_view kLackedSettings[] = {
    "output_mean_var", "projection_size", "lstm_state_clip_min", "infer_range", "initial",
};

bool is_batch_norm(std::string_view op) {
  return is_among(op, {"BatchNorm", "_contrib_SyncBatchNorm", "_contrib_BatchNormWithReLU"});
}

int64_t count_in(const SymbolNode& node, std::string_view key) {
  const IntList numbers = parse_attribute(key, node.setting(key)).integers;
  formats::expect(numbers.size() == 1 && numbers[0] >= 1, "it is damaged: ", in_quotes(node.name),
                  " has ", in_quotes(node.setting(key)), " as its ", key);
  return numbers[0];
}

}  // namespace

std::string_view canonical_name(std::string_view op) {
  for (const auto& [older, present] : kOlderNames) {
    if (op == older) return present;
  }
  return op;
}

int64_t count_outputs(const SymbolNode& node) {
  const std::string_view op = canonical_name(node.op);
  if (op == "SliceChannel" || op == "amp_multicast") return count_in(node, "num_outputs");
  if (op == "_split_v2") {
    if (is_set(node, "sections")) return count_in(node, "sections");
    return std::max<int64_t>(1, std::ssize(parse_attribute("", node.setting("indices")).integers));
  }
  if (op == "RNN" && is_set(node, "state_outputs")) return node.setting("mode") == "lstm" ? 3 : 2;
  if (op == "LeakyReLU") return node.setting("act_type") == "rrelu" ? 2 : 1;
  if (op == "topk") return node.setting("ret_typ") == "both" ? 2 : 1;
  if (op == "_contrib_MultiBoxTarget") return 3;
  return op == "moments" || op == "_contrib_box_encode" ? 2 : 1;
}

std::string output_name(const SymbolNode& node, int64_t output) {
  const std::string_view op = canonical_name(node.op);
  const auto named = [&](std::string_view part) {
    return text(node.name, node.name.empty() ? "" : "_", part);
  };
  const auto one_of = [&](Names parts) { return named(parts.begin()[output]); };
  if (op == "RNN") return one_of({"output", "state_output", "statecell_output"});
  if (op == "_contrib_MultiBoxTarget") return one_of({"loc_target", "loc_mask", "cls_target"});
  if (op == "LeakyReLU") return one_of({"output", "mask"});
  if (op == "make_loss") return named("loss");
  if (op == "_npi_std") return named("std");
  if (op == "_npi_var") return named("var");
  if (is_among(op, {"_npi_concatenate", "_npi_matmul"})) return named("out");
  // Outputs are numbered if there are several, even if only the backward pass sees the others.
  const bool is_numbered = op == "SliceChannel" || op == "sort" || op == "_contrib_box_nms" ||
                           (op == "topk" && node.setting("ret_typ") == "value") || output > 0 ||
                           count_outputs(node) > 1;
  return named(is_numbered ? text("output", output) : "output");
}

Part part_of(const SymbolNode& node, size_t input) {
  if (input == 0) return Part::kData;
  const std::string_view op = canonical_name(node.op);
  if (is_batch_norm(op)) {
    if (input >= 3) return Part::kStatistic;
    const bool ignores_gamma = node.setting("fix_gamma").empty() || is_set(node, "fix_gamma");
    return input == 1 && ignores_gamma ? Part::kIgnoredWeight : Part::kWeight;
  }
  if (is_among(op, {"SoftmaxOutput", "LinearRegressionOutput", "LogisticRegressionOutput",
                    "MAERegressionOutput", "SVMOutput"})) {
    return Part::kLabel;
  }
  const bool is_layer = is_among(op, {"Convolution", "Deconvolution", "FullyConnected", "Embedding",
                                      "LayerNorm", "InstanceNorm", "GroupNorm"});
  return is_layer || (op == "RNN" && input == 1) ? Part::kWeight : Part::kData;
}

void add_shortfalls(const SymbolNode& node, Shortfalls& shortfalls) {
  const std::string_view op = canonical_name(node.op);
  if (Operators::get().find("mxnet", op) == nullptr) {
    const std::string_view type = node.setting("op_type");
    return shortfalls.add(
        text("the operator ", op, type.empty() ? "" : text(" of type ", in_quotes(type))));
  }
  const auto lacks = [&](std::string_view key) {
    shortfalls.add(text(op, " with ", key, " ", in_quotes(node.setting(key))));
  };
  for (const Choice& choice : kChoices) {
    if (choice.op != op || node.setting(choice.key).empty()) continue;
    if (choice.values.find(text(" ", node.setting(choice.key), " ")) == std::string_view::npos) {
      lacks(choice.key);
    }
  }
  for (const std::string_view key : kLackedSettings) {
    if (is_set(node, key)) lacks(key);
  }
  if (op == "RNN" && is_set(node, "use_sequence_length")) lacks("use_sequence_length");
}

}  // namespace tn::graph::mxnet
