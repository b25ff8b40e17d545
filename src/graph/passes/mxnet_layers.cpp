// Restates MXNet's commonest layers as ONNX's, where the two mean the same, so that the patterns
// which are written for ONNX's nodes find them too.
#include "graph/operator.h"
#include "graph/passes/passes.h"

namespace tn::graph {
namespace {

bool has_setting(const Node& node, const char* name, int64_t wanted, int64_t otherwise) {
  const Attribute* found = node.attribute(name);
  return found == nullptr ? otherwise == wanted : found->integers == IntList{wanted};
}

void restate(Node& node, const char* name, std::vector<Attribute> attributes = {}) {
  node.origin = node.label();
  node.op = Operators::get().find("", name);
  node.attributes = std::move(attributes);
}

void restate_convolution(Node& node) {
  const Attribute* layout = node.attribute("layout");
  if (layout != nullptr && layout->texts != std::vector<std::string>{"NCHW"}) return;
  const Attribute* kernel = node.attribute("kernel");
  if (kernel == nullptr || kernel->integers.size() != 2) return;
  constexpr struct {
    const char* mxnet;
    const char* onnx;
    size_t count;
  } kSettings[] = {{"stride", "strides", 2},
                   {"dilate", "dilations", 2},
                   {"pad", "pads", 2},
                   {"num_group", "group", 1}};
  std::vector<Attribute> settings;
  for (const auto& [mxnet, onnx, count] : kSettings) {
    const Attribute* given = node.attribute(mxnet);
    if (given == nullptr) continue;
    if (given->integers.size() != count) return;
    Attribute& made = settings.emplace_back(Attribute{.name = onnx, .integers = given->integers});
    if (made.name != "pads") continue;
    made.integers.insert(made.integers.end(), given->integers.begin(), given->integers.end());
  }
  restate(node, "Conv", std::move(settings));
}

void restate_batch_norm(Node& node) {
  const Attribute* epsilon = node.attribute("eps");
  if (node.inputs.size() != 5 || !has_setting(node, "fix_gamma", 0, 1) ||
      !has_setting(node, "axis", 1, 1)) {
    return;
  }
  restate(node, "BatchNormalization",
          {{.name = "epsilon", .reals = epsilon != nullptr ? epsilon->reals : RealList{1e-3}}});
}

}  // namespace

void restate_mxnet_layers(Plan& plan) {
  for (Node& node : plan.graph.nodes) {
    if (node.op->domain != "mxnet" || node.outputs.size() != 1) continue;
    const std::string& name = node.op->name;
    const Attribute* kind = node.attribute("act_type");
    if (name == "Convolution") {
      restate_convolution(node);
    } else if (name == "BatchNorm") {
      restate_batch_norm(node);
    } else if (name == "elemwise_add" && node.inputs.size() == 2) {
      restate(node, "Add");
    } else if (name == "Activation" && kind != nullptr &&
               kind->texts == std::vector<std::string>{"relu"}) {
      restate(node, "Relu");
    }
  }
}

}  // namespace tn::graph
