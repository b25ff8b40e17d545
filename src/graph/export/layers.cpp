// Products, convolutions and normalisation in ONNX. A weight is never stored in another layout, so
// that it keeps its name and shape in the file. Runtimes fold the nodes that rearrange it.
#include <cmath>

#include "graph/export/activations.h"
#include "graph/export/step.h"

namespace tn::graph::exporting {
namespace {

Term linear(const Step& step) {
  const Terms inputs{step.wide(0), step.wide(1), step.wide(2)};
  if (step.rank(0) == 2 && is_floating(inputs[0].dtype)) {
    return node_with_results(1, "Gemm", inputs, {{"transB", 1}})[0];
  }
  const Term product = node("MatMul", {inputs[0], permute(inputs[1], {1, 0})});
  return step.has(2) ? product + inputs[2] : product;
}

Term dot(const Step& step) {
  const Term a = step.wide(0);
  const Term b = step.wide(1);
  const int rank = step.rank(1);
  if (step.rank(0) == 0 || rank == 0) return a * b;
  if (rank <= 2) return node("MatMul", {a, b});
  const Term columns = node("Flatten", {permute(b, moving_axis(rank, rank - 2, 0))});
  return step.reshaped(node("MatMul", {a, columns}));
}

Term convolution(const Step& step) {
  const int axes = step.rank(0) - 2;
  const Dims padding = step.per_axis(4, axes);
  return node("Conv", {step.wide(0), step.wide(1), step.wide(2)},
              {{"strides", step.per_axis(3, axes)},
               {"pads", joined(padding, padding)},
               {"dilations", step.per_axis(5, axes)},
               {"group", step.integer(6)}});
}

Term transposed_convolution(const Step& step) {
  const int axes = step.rank(0) - 2;
  const Dims padding = step.per_axis(4, axes);
  return node("ConvTranspose", {step.wide(0), step.wide(1), step.wide(2)},
              {{"strides", step.per_axis(3, axes)},
               {"pads", joined(padding, padding)},
               {"output_padding", step.per_axis(5, axes)},
               {"dilations", step.per_axis(6, axes)},
               {"group", step.integer(7)}});
}

Term filled_parameter(const Step& step, const Sizes& shape, int value) {
  const Term element = step.constant(scalar_of(value, compute_type(step.result_dtype())));
  return expand(element, step.vector(shape));
}

// ONNX wants the scale and the shift that Tenon lets a caller leave out.
Term given_or(const Step& step, int place, const Sizes& shape, int value) {
  return step.has(place) ? step.wide(place) : filled_parameter(step, shape, value);
}

Term batch_norm(const Step& step) {
  const int rank = step.rank(0);
  const int axis = step.axis(6);
  const Sizes channels{step.shape(0)[axis]};
  const Term x =
      rank == 1 ? unsqueeze(step.wide(0), {0}) : permute(step.wide(0), moving_axis(rank, axis, 1));
  const Term y = node("BatchNormalization",
                      {x, given_or(step, 3, channels, 1), given_or(step, 4, channels, 0),
                       step.wide(1), step.wide(2)},
                      {{"epsilon", step.real(5)}});
  return rank == 1 ? squeeze(y, {0}) : permute(y, moving_axis(rank, 1, axis));
}

Term layer_norm(const Step& step) {
  const Sizes shape = step.sizes(1);
  return node("LayerNormalization", {step.wide(0), given_or(step, 2, shape, 1), step.wide(3)},
              {{"axis", -std::ssize(shape)}, {"epsilon", step.real(4)}});
}

// A vector, ready to broadcast along axis 1 of the first argument.
Term by_channel(const Step& step, int place) {
  return unsqueeze(step.wide(place), axes_between(1, step.rank(0) - 1));
}

// `place` is that of the residual, which the activation follows.
Term finished(const Step& step, Term y, int place) {
  if (step.has(place)) y = y + step.wide(place);
  return step.has(place + 1) ? activated(step.text(place + 1), y) : y;
}

Term fused_convolution(const Step& step) {
  const Term y = convolution(step);
  return finished(step, step.has(7) ? y * by_channel(step, 7) + by_channel(step, 8) : y, 9);
}

Term rms_norm(const Step& step) {
  const int rank = step.rank(0);
  const Term x = step.wide(0);
  const Dims axes = axes_between(rank - static_cast<int>(step.sizes(1).size()), rank);
  const Term y = x / node("Sqrt", {reduce("ReduceMean", power(x, 2), axes, true) + step.real(3)});
  return step.has(2) ? y * step.wide(2) : y;
}

// The keys or the values, with each head repeated for all the heads of queries that share it.
Term for_each_query_head(const Step& step, int place) {
  const int axis = step.rank(0) - 3;
  if (axis < 0 || step.shape(0)[axis] == step.shape(place)[axis]) return step.wide(place);
  const int64_t heads = step.shape(0)[axis].fixed();
  const int64_t group = heads / step.shape(place)[axis].fixed();
  IntList shared(heads);
  for (int64_t head = 0; head < heads; ++head) shared[head] = head / group;
  return take(step.wide(place), shared, axis);
}

Term attention(const Step& step) {
  if (step.real(6) != 0) refuse("with a dropout above 0, as in training");
  const int rank = step.rank(0);
  const double scale =
      step.has(5) ? step.real(5) : 1 / std::sqrt(static_cast<double>(step.shape(0).back().fixed()));
  const Term keys = permute(for_each_query_head(step, 1), moving_axis(rank, rank - 1, rank - 2));
  Term scores = node("MatMul", {step.wide(0), keys}) * scale;
  const Term unseen = number_like(scores, -std::numeric_limits<double>::infinity());
  if (step.has(3)) {
    scores = step[3].dtype == DType::kBool ? where(step[3], scores, unseen) : scores + step.wide(3);
  }
  if (step.flag(4)) {
    const auto steps = [&](int place) {
      return positions(step.number(step.shape(place)[rank - 2]));
    };
    const Term ahead = steps(1) - unsqueeze(steps(0), {1});
    scores =
        where(compare("LessOrEqual", ahead, number_like(ahead, step.integer(7))), scores, unseen);
  }
  Term weights = node("Softmax", {scores}, {{"axis", -1}});
  if (step.has(3) || step.flag(4)) {
    const Term is_blind = compare("Equal", reduce("ReduceMax", scores, {rank - 1}, true), unseen);
    weights = where(is_blind, number_like(weights, 0), weights);
  }
  return node("MatMul", {weights, for_each_query_head(step, 2)});
}

// `place` is that of gamma, which beta and epsilon follow.
Term group_norm(const Step& step, int64_t groups, int place) {
  const Term x = step.wide(0);
  const Term grouped = node("Reshape", {x, step.vector({0, groups, -1})});
  const Term normalized =
      node("InstanceNormalization",
           {grouped, filled_parameter(step, {groups}, 1), filled_parameter(step, {groups}, 0)},
           {{"epsilon", step.real(place + 2)}});
  Term y = step.reshaped(normalized);
  if (step.has(place)) y = y * by_channel(step, place);
  return step.has(place + 1) ? y + by_channel(step, place + 1) : y;
}

Term rotary_embedding(const Step& step) {
  const Term x = step.wide(0);
  const Term cos = step.wide(1);
  const Term sin = step.wide(2);
  const int last = step.rank(0) - 1;
  const int64_t pairs = step.shape(1).back().fixed();
  const bool interleaved = step.flag(3);
  const Term a = interleaved ? narrow(x, last, 0, 2 * pairs, 2) : narrow(x, last, 0, pairs);
  const Term b = interleaved ? narrow(x, last, 1, 2 * pairs, 2) : narrow(x, last, pairs, 2 * pairs);
  Terms parts{a * cos - b * sin, a * sin + b * cos};
  if (interleaved) {
    Sizes shape = step.shape(0);
    shape.back() = 2 * pairs;
    const Terms sides{unsqueeze(parts[0], {last + 1}), unsqueeze(parts[1], {last + 1})};
    parts = {step.reshaped(concatenate(sides, last + 1), shape)};
  }
  if (step.shape(0).back() != 2 * pairs) parts.push_back(narrow(x, last, 2 * pairs, INT64_MAX));
  return concatenate(parts, last);
}

const TranslationDefinitions kLayers([](Translations& all) {
  all.define("linear", linear);
  all.define("fused_linear", [](const Step& step) { return finished(step, linear(step), 3); });
  all.define("fused_convolution", fused_convolution);
  all.define("attention", attention);
  all.define("rms_norm", rms_norm);
  all.define("matmul", [](const Step& step) {
    return node("MatMul", {step.wide(0), step.wide(1)});
  });
  all.define("dot", dot);
  all.define("det", [](const Step& step) { return node("Det", {step.wide(0)}); });
  all.define("einsum", [](const Step& step) {
    const Terms operands = step.list(1, compute_type(step.result_dtype()));
    return node_with_results(1, "Einsum", operands, {{"equation", step.text(0)}})[0];
  });
  all.define("convolution", convolution);
  all.define("transposed_convolution", transposed_convolution);
  all.define("batch_norm", batch_norm);
  all.define("layer_norm", layer_norm);
  all.define("group_norm", [](const Step& step) { return group_norm(step, step.integer(1), 2); });
  all.define("instance_norm",
             [](const Step& step) { return group_norm(step, step.shape(0)[1].fixed(), 1); });
  all.define("softmax", [](const Step& step) {
    return node("Softmax", {step.wide(0)}, {{"axis", step.axis(1)}});
  });
  all.define("log_softmax", [](const Step& step) {
    return node("LogSoftmax", {step.wide(0)}, {{"axis", step.axis(1)}});
  });
  all.define("prelu", [](const Step& step) {
    const bool is_shared = product(step.shape(1)) == 1;
    return node("PRelu",
                {step.wide(0), is_shared ? step.reshaped(step.wide(1), {}) : by_channel(step, 1)});
  });
  all.define("dropout", [](const Step& step) {
    if (step.real(1) != 0) refuse("with a rate above 0, as in training");
    return step[0];
  });
  all.define("rotary_embedding", rotary_embedding);
});

}  // namespace
}  // namespace tn::graph::exporting
