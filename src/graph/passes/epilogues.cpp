// Joins to a product or a convolution the nodes that follow it, one at a time:
//
//   activation(batch_norm(product + bias + addend) + residual)
//
// A convolution may have a product and a sum in place of the batch norm, as gamma and beta alone.
// No shape is known until the run, which therefore decides what the kernel can take. An addend is
// usually a bias or else a residual.
#include "graph/layers.h"
#include "graph/onnx/ops/convolution.h"
#include "graph/passes/patterns.h"

namespace tn::graph {
namespace {

// The inputs of both fused nodes, in the order in which they apply.
enum Slot { kX, kWeight, kBias, kAddend, kGamma, kBeta, kMean, kVariance, kResidual, kSlots };

struct Activation {
  const char* node;
  const char* op;
};
constexpr Activation kJoinable[] = {
    {"Relu", "relu"}, {"Relu6", "relu6"},        {"HardSwish", "hard_swish"},
    {"Gelu", "gelu"}, {"GeluTanh", "gelu_tanh"}, {"Sigmoid", "sigmoid"},
    {"Silu", "silu"}, {"Tanh", "tanh"}};

const char* activation_of(const Node& node) {
  const auto* found = std::ranges::find_if(
      kJoinable, [&](const Activation& each) { return Patterns::is(node, each.node, 1); });
  if (found == std::end(kJoinable)) return nullptr;
  const Attribute* form = node.attribute("approximate");
  if (form == nullptr || form->texts == std::vector<std::string>{"none"}) return found->op;
  return form->texts == std::vector<std::string>{"tanh"} ? "gelu_tanh" : nullptr;
}

bool is_one(const Attribute* factor) { return factor == nullptr || factor->reals == RealList{1}; }

// The fused form of the node that makes `value`, if the slots from `next` on are still free.
Match open_product(const Patterns& graph, ValueId value, Slot next) {
  const Node* node = graph.any_maker(value);
  if (node == nullptr) return std::nullopt;
  const bool is_plain_gemm = Patterns::is(*node, "Gemm") && is_one(node->attribute("alpha")) &&
                             is_one(node->attribute("beta"));
  const bool is_plain = node->inputs.size() <= kAddend;
  Fusion fused{nullptr, node->inputs, node->attributes};
  if (Patterns::is(*node, "FusedConv") || (is_plain && Patterns::is(*node, "Conv"))) {
    fused.name = "FusedConv";
  } else if (Patterns::is(*node, "FusedProduct") || (is_plain && is_plain_gemm)) {
    fused.name = "FusedProduct";
  } else if (Patterns::is(*node, "MatMul", 2)) {
    fused = {"FusedProduct", node->inputs};
  }
  if (fused.name == nullptr || node->attribute("activation") != nullptr) return std::nullopt;
  fused.first = node;
  fused.inputs.resize(kSlots, kNoValue);
  const bool is_free = std::all_of(fused.inputs.begin() + next, fused.inputs.end(),
                                   [](ValueId input) { return input == kNoValue; });
  return is_free ? Match(std::move(fused)) : std::nullopt;
}

Match join_sum(const Patterns& graph, const Node& add) {
  for (const Slot slot : {kAddend, kBeta, kResidual}) {
    for (int first = 0; first < 2; ++first) {
      Match fused = open_product(graph, add.inputs[first], slot);
      if (!fused || (slot == kBeta && fused->inputs[kGamma] == kNoValue)) continue;
      fused->inputs[slot] = add.inputs[1 - first];
      return fused;
    }
  }
  return std::nullopt;
}

Match open_convolution(const Patterns& graph, ValueId value) {
  const Match fused = open_product(graph, value, kGamma);
  return fused && fused->name == std::string_view("FusedConv") ? fused : std::nullopt;
}

Match join_scale(const Patterns& graph, const Node& multiply) {
  for (int first = 0; first < 2; ++first) {
    Match fused = open_convolution(graph, multiply.inputs[first]);
    if (!fused) continue;
    fused->inputs[kGamma] = multiply.inputs[1 - first];
    return fused;
  }
  return std::nullopt;
}

Match join_batch_norm(const Patterns& graph, const Node& norm) {
  const auto has = [&](const char* name, int64_t usual) {
    return norm.attribute(name) == nullptr || norm.attribute(name)->integers == IntList{usual};
  };
  Match fused = open_convolution(graph, norm.inputs[0]);
  if (!fused || !has("training_mode", 0) || !has("spatial", 1)) return std::nullopt;
  std::copy(norm.inputs.begin() + 1, norm.inputs.end(), fused->inputs.begin() + kGamma);
  if (const Attribute* epsilon = norm.attribute("epsilon")) fused->attributes.push_back(*epsilon);
  return fused;
}

// The run's view of a fused node whose result has that rank, and its channels along that axis.
class Steps {
 public:
  Steps(const Call& call, int64_t channels, int axis, int rank)
      : call_(call), bias_(call.optional(kBias)), addend_(call.optional(kAddend)) {
    const auto is_vector = [&](const Array& x) {
      const int place = axis - (rank - x.rank());
      return x.dtype() == call[kX].dtype() && x.size() == channels && x.rank() <= rank &&
             place >= 0 && x.size(place) == channels;
    };
    if (!bias_.defined() && addend_.defined() && is_vector(addend_)) {
      bias_ = reshape(std::exchange(addend_, {}), {channels});
    }
    finish_.residual = call.optional(kResidual);
    if (call.has("activation")) finish_.activation = call.text("activation");
    if (!call.has_input(kGamma) && !finish_.residual.defined()) {
      std::swap(finish_.residual, addend_);
    }
    is_usual_ = !addend_.defined() && (!bias_.defined() || bias_.shape() == Dims{channels});
    if (!is_usual_ || !call.has_input(kGamma)) return;
    if (call.has_input(kMean)) {
      take_batch_norm(channels);
    } else if (call.has_input(kBeta) && is_vector(call[kGamma]) && is_vector(call[kBeta])) {
      finish_.scale = reshape(call[kGamma], {channels});
      finish_.shift = reshape(call[kBeta], {channels});
    }
    is_usual_ = finish_.scale.defined();
  }

  // Whether the bias and finish() are all that there is to do.
  bool is_usual() const { return is_usual_; }
  const Array& bias() const { return bias_; }
  const Finishing& finish() const { return finish_; }

  // What follows the node's own bias, as the nodes that were joined would have done it.
  Array one_by_one(Array y) const {
    if (call_.has_input(kAddend)) y = y + call_[kAddend];
    if (call_.has_input(kMean)) {
      const auto vector = [&](Slot slot) { return reshape(call_[slot], {call_[slot].size()}); };
      y = cast(op<"batch_norm">(y, vector(kMean), vector(kVariance), vector(kGamma), vector(kBeta),
                                epsilon()),
               y.dtype());
    } else if (call_.has_input(kGamma)) {
      y = y * call_[kGamma];
      if (call_.has_input(kBeta)) y = y + call_[kBeta];
    }
    if (call_.has_input(kResidual)) y = y + call_[kResidual];
    return finish_.activation.empty() ? y : run_op(find_op(finish_.activation), {y});
  }

 private:
  double epsilon() const { return call_.real("epsilon", 1e-5F); }

  // A scale and a shift in 16 bits would be too coarse.
  void take_batch_norm(int64_t channels) {
    const DType dtype = call_[kX].dtype();
    for (int slot = kGamma; slot <= kVariance; ++slot) {
      if (call_[slot].shape() != Dims{channels} || call_[slot].dtype() != dtype) return;
    }
    if (dtype != compute_type(dtype)) return;
    const Arrays terms =
        call_.remembered({call_[kGamma], call_[kBeta], call_[kMean], call_[kVariance]}, [&] {
          const Array scale = call_[kGamma] * op<"rsqrt">(call_[kVariance] + epsilon());
          return Arrays{scale, call_[kBeta] - call_[kMean] * scale};
        });
    finish_.scale = terms[0];
    finish_.shift = terms[1];
  }

  const Call& call_;
  Array bias_;
  Array addend_;
  Finishing finish_;
  bool is_usual_;
};

Array fused_convolution(const Call& call) {
  const Steps steps(call, call[kWeight].size(0), 1, call[kX].rank());
  if (steps.is_usual()) {
    return onnx::convolve(call, call[kX], call[kWeight], steps.bias(), steps.finish());
  }
  return steps.one_by_one(onnx::convolve(call, call[kX], call[kWeight], call.optional(kBias)));
}

Array fused_product(const Call& call) {
  const auto operand = [&](Slot slot, const char* flag) {
    return call.flag(flag) && call[slot].rank() > 1 ? swap_axes(call[slot], -1, -2) : call[slot];
  };
  const Array a = operand(kX, "transA");
  const Array b = operand(kWeight, "transB");
  const bool is_linear =
      a.rank() >= 1 && b.rank() == 2 && a.size(-1) == b.size(0) && is_floating(a.dtype());
  const Steps steps(call, is_linear ? b.size(1) : -1, a.rank() - 1, a.rank());
  if (!is_linear || !steps.is_usual()) {
    return steps.one_by_one(biased_product(a, b, call.optional(kBias)));
  }
  const Finishing& finish = steps.finish();
  if (finish.is_empty()) return biased_product(a, b, steps.bias());
  return op<"fused_linear">(a, swap_axes(b, 0, 1), steps.bias(), finish.residual,
                            finish.activation_argument());
}

const OperatorDefinitions kFusedProducts("tenon", [](Operators& fused) {
  fused.define("FusedConv", fused_convolution);
  fused.define("FusedProduct", fused_product);
});

}  // namespace

Match match_epilogue(const Patterns& graph, const Node& node) {
  if (Patterns::is(node, "Add", 2)) return join_sum(graph, node);
  if (Patterns::is(node, "Mul", 2)) return join_scale(graph, node);
  if (Patterns::is(node, "BatchNormalization", 5)) return join_batch_norm(graph, node);
  const char* activation = activation_of(node);
  Match fused = activation == nullptr ? std::nullopt : open_product(graph, node.inputs[0], kSlots);
  if (fused) fused->attributes.push_back({.name = "activation", .texts = {activation}});
  return fused;
}

}  // namespace tn::graph
