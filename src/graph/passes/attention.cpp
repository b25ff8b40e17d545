// Finds attention in an exported model: MatMul(Softmax(MatMul(q, k) * scale + mask), v). The scale
// may also be on q and k, and the softmax may have its NaNs replaced by zeros, which is how PyTorch
// gives zeros to a query that sees no key. The fused op does that in either case.
#include <cmath>

#include "graph/passes/patterns.h"

namespace tn::graph {
namespace {

// Looks through a product with a number, or a division by one, and moves that into `scale`.
ValueId unscaled(const Patterns& graph, ValueId value, double& scale) {
  const Node* node = graph.maker(value, "Mul", 2);
  const bool divides = node == nullptr;
  if (divides) node = graph.maker(value, "Div", 2);
  for (int place = divides ? 1 : 0; node != nullptr && place < 2; ++place) {
    const std::optional<double> number = graph.number(node->inputs[place]);
    if (!number || !std::isnormal(*number)) continue;
    scale *= divides ? 1 / *number : *number;
    return node->inputs[1 - place];
  }
  return value;
}

const Node* softmax_under(const Patterns& graph, ValueId weights) {
  const Node* guard = graph.maker(weights, "Where", 3);
  if (guard == nullptr) return graph.maker(weights, "Softmax", 1);
  const Node* test = graph.maker(guard->inputs[0], "IsNaN", 1);
  const bool zeroes_nans = test != nullptr && test->inputs[0] == guard->inputs[2] &&
                           graph.is_number(guard->inputs[1], 0);
  return zeroes_nans ? graph.maker(guard->inputs[2], "Softmax", 1, 2) : nullptr;
}

Match attention_over(const Patterns& graph, ValueId scores, ValueId mask, ValueId values,
                     const Node& softmax) {
  double scale = 1;
  const Node* product = graph.maker(unscaled(graph, scores, scale), "MatMul", 2);
  if (product == nullptr) return std::nullopt;
  const ValueId queries = unscaled(graph, product->inputs[0], scale);
  const ValueId keys = unscaled(graph, product->inputs[1], scale);
  // Before opset 13 a softmax has another default, and takes in the axes that follow its own.
  const bool is_old = softmax.version < 13;
  const Attribute* axis = softmax.attribute("axis");
  return Fusion{
      "FusedAttention",
      {queries, keys, values, mask},
      {{.name = "scale", .reals = {scale}},
       {.name = "axis", .integers = axis != nullptr ? axis->integers : IntList{is_old ? 1 : -1}},
       {.name = "flattens", .integers = {is_old ? 1 : 0}}},
      product};
}

bool suits_attention_op(const Array& queries, const Array& keys, const Array& values,
                        const Array& mask) {
  const int rank = queries.rank();
  if (rank < 2 || keys.rank() != rank || values.rank() != rank) return false;
  const Dims heads = sizes_between(queries.shape(), 0, rank - 2);
  const auto is_alike = [&](const Array& x) { return x.dtype() == queries.dtype(); };
  return is_floating(queries.dtype()) && is_alike(keys) && is_alike(values) &&
         keys.shape() == joined(heads, Dims{queries.size(-1), values.size(-2)}) &&
         sizes_between(values.shape(), 0, rank - 2) == heads &&
         (!mask.defined() ||
          (is_alike(mask) &&
           broadcasts_to(mask.shape(), joined(heads, Dims{queries.size(-2), keys.size(-1)}))));
}

// The keys come transposed.
Array fused_attention(const Call& call) {
  const Array& mask = call.optional(3);
  const int64_t axis = call.integer("axis");
  const double scale = call.real("scale");
  if ((axis == -1 || axis == call[0].rank() - 1) &&
      suits_attention_op(call[0], call[1], call[2], mask)) {
    return op<"attention">(call[0], swap_axes(call[1], -1, -2), call[2], mask, false, scale);
  }
  Array scores = op<"matmul">(widened(call[0]), call[1]) * scale;
  if (mask.defined()) scores = scores + mask;
  const Dims shape = scores.shape();
  const int along = to_axis(axis, shape.size());
  if (call.flag("flattens")) {
    scores = reshape(scores, joined(sizes_between(shape, 0, along),
                                    Dims{count_between(shape, along, shape.size())}));
  }
  const Array is_blind =
      op<"all">(op<"equal">(scores, -std::numeric_limits<double>::infinity()), along, true);
  const Array weights = where(is_blind, 0, op<"softmax">(where(is_blind, 0, scores), along));
  return cast(op<"matmul">(reshape(weights, shape), call[2]), call[2].dtype());
}

const OperatorDefinitions kFusedAttention("tenon", [](Operators& fused) {
  fused.define("FusedAttention", fused_attention);
});

}  // namespace

Match match_attention(const Patterns& graph, const Node& node) {
  const Node* softmax =
      Patterns::is(node, "MatMul", 2) ? softmax_under(graph, node.inputs[0]) : nullptr;
  if (softmax == nullptr) return std::nullopt;
  const ValueId values = node.inputs[1];
  const Node* masking = graph.maker(softmax->inputs[0], "Add", 2);
  if (masking == nullptr) {
    return attention_over(graph, softmax->inputs[0], kNoValue, values, *softmax);
  }
  const Match match =
      attention_over(graph, masking->inputs[0], masking->inputs[1], values, *softmax);
  return match ? match
               : attention_over(graph, masking->inputs[1], masking->inputs[0], values, *softmax);
}

}  // namespace tn::graph
