// Operators that normalise.
#include "graph/layers.h"
#include "graph/operator.h"

namespace tn::graph::onnx {
namespace {

constexpr double kUsualEpsilon = 1e-5F;

Arrays batch_normalization(const Call& call) {
  const Array& x = call[0];
  const double epsilon = call.real("epsilon", kUsualEpsilon);
  if (!call.flag("training_mode")) {
    // Opset 7 may have statistics for each element, and not just for each channel.
    const Dims shape = call.flag("spatial", true) && x.rank() > 1 ? x.shape() : Dims{x.size(0), -1};
    const auto vector = [&](size_t input) { return reshape(call[input], {call[input].size()}); };
    const Array y =
        op<"batch_norm">(reshape(x, shape), vector(3), vector(4), vector(1), vector(2), epsilon);
    return {reshape(cast(y, x.dtype()), x.shape())};
  }
  Dims axes = axes_between(0, x.rank());
  require(axes.size() >= 2, "the input must have a batch and channels, but has shape ", x.shape());
  axes.erase(1);
  const double kept = call.real("momentum", 0.9F);
  const auto blend = [&](const Array& old, const Array& fresh) {
    return cast(old * kept + fresh * (1 - kept), old.dtype());
  };
  return {
      cast(op<"batch_norm_train">(x, std::nullopt, std::nullopt, call[1], call[2], kept, epsilon),
           x.dtype()),
      blend(call[3], op<"mean">(widened(x), axes)), blend(call[4], op<"var">(widened(x), axes))};
}

Array group_normalization(const Call& call) {
  const Array& x = call[0];
  const int64_t groups = call.integer("num_groups");
  require(groups >= 1, "num_groups is ", groups);
  // Opset 18 has a scale and a bias for each group.
  const auto per_channel = [&](const Array& vector) {
    return vector.size() == x.size(1) ? vector : op<"repeat">(vector, x.size(1) / groups);
  };
  return op<"group_norm">(x, groups, per_channel(call[1]), per_channel(call[2]),
                          call.real("epsilon", kUsualEpsilon));
}

// The normalised array, and then its mean and inverse deviation if the node names either.
Arrays with_statistics(const Call& call, Array y, const Array& x, int axis, double epsilon) {
  if (!call.wants(1) && !call.wants(2)) return {std::move(y), {}, {}};
  const Dims axes = axes_between(axis, x.rank());
  return {std::move(y), cast(op<"mean">(widened(x), axes, true), DType::kFloat32),
          cast(op<"rsqrt">(op<"var">(widened(x), axes, true) + epsilon), DType::kFloat32)};
}

Arrays layer_normalization(const Call& call) {
  const Array& x = call[0];
  const int axis = to_axis(call.integer("axis", -1), x.rank());
  const double epsilon = call.real("epsilon", kUsualEpsilon);
  return with_statistics(call, layer_norm(x, axis, call[1], call.optional(2), epsilon), x, axis,
                         epsilon);
}

Array rms_normalization(const Call& call) {
  return rms_norm(call[0], to_axis(call.integer("axis", -1), call[0].rank()), call[1],
                  call.real("epsilon", kUsualEpsilon));
}

Array mean_variance_normalization(const Call& call) {
  const Array x = widened(call[0]);
  const IntList given = call.integers("axes", {0, 2, 3});
  const Dims axes = given.empty() ? axes_between(0, x.rank()) : Dims(Ints(given));
  const Array deviation = op<"std">(x, axes, true) + call.real("epsilon", 1e-9);
  return cast((x - op<"mean">(x, axes, true)) / deviation, call[0].dtype());
}

Array lp_normalization(const Call& call) {
  const Array& x = call[0];
  const Array norm =
      op<"vector_norm">(widened(x), call.integer("p", 2), call.integer("axis", -1), true);
  return cast(x / where(op<"equal">(norm, 0), 1, norm), x.dtype());
}

const OperatorDefinitions kNormalization("", [](Operators& onnx) {
  onnx.define("BatchNormalization", batch_normalization);
  onnx.define("GroupNormalization", group_normalization);
  onnx.define("LayerNormalization", layer_normalization);
  onnx.define("RMSNormalization", rms_normalization);
  // ONNX Runtime's older name for it, which it writes into ONNX's own domain.
  onnx.define("SimplifiedLayerNormalization", rms_normalization);
  onnx.define("MeanVarianceNormalization", mean_variance_normalization);
  onnx.define("LpNormalization", lp_normalization);
  onnx.define("InstanceNormalization", [](const Call& call) {
    return op<"instance_norm">(call[0], call[1], call[2], call.real("epsilon", kUsualEpsilon));
  });
});

constexpr double kVendorEpsilon = 1e-12F;

Array skip_sum(const Call& call, size_t bias) {
  const Array sum = call[0] + call[1];
  return call.has_input(bias) ? sum + call[bias] : sum;
}

Arrays skip_layer_normalization(const Call& call) {
  const Array sum = skip_sum(call, 4);
  const int axis = to_axis(-1, sum.rank());
  const double epsilon = call.real("epsilon", kVendorEpsilon);
  Arrays results = with_statistics(call, layer_norm(sum, axis, call[2], call.optional(3), epsilon),
                                   sum, axis, epsilon);
  results.push_back(sum);
  return results;
}

Arrays skip_rms_normalization(const Call& call) {
  const Array sum = skip_sum(call, 3);
  const double epsilon = call.real("epsilon", kVendorEpsilon);
  return {rms_norm(sum, to_axis(-1, sum.rank()), call[2], epsilon), {}, {}, sum};
}

Arrays embed_layer_normalization(const Call& call) {
  const Array& ids = call[0];
  const Array places = call.has_input(8) ? call[8] : positions(ids.size(1), ids.device());
  Array sum = op<"embedding">(ids, call[2]) + op<"embedding">(places, call[3]);
  if (call.has_input(1)) sum = sum + op<"embedding">(call[1], call[4]);
  const Array lengths = call.has_input(7) ? op<"sum">(call[7], 1) : zeros_like(ids, {ids.size(0)});
  return {layer_norm(sum, 2, call[5], call[6], call.real("epsilon", kVendorEpsilon)),
          cast(lengths, DType::kInt32), sum};
}

const OperatorDefinitions kVendorNormalization("com.microsoft", [](Operators& vendor) {
  vendor.define("SkipLayerNormalization", skip_layer_normalization);
  vendor.define("SkipSimplifiedLayerNormalization", skip_rms_normalization);
  vendor.define("EmbedLayerNormalization", embed_layer_normalization);
});

}  // namespace
}  // namespace tn::graph::onnx
