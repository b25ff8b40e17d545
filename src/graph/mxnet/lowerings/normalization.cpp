// Normalisation and dropout.
#include "graph/mxnet/lowerings/conventions.h"

namespace tn::graph::mxnet {
namespace {

void move_toward(const Array& statistic, const Array& observed, double momentum) {
  const Array mixed = statistic * momentum + observed * (1 - momentum);
  const Array stored = on_device(cast(mixed, statistic.dtype()), statistic.device());
  Value value = stored.variable()->snapshot(false);
  const Variable::Writer writer(*statistic.variable());
  writer.tensor() = std::move(value);
  writer.set_history(nullptr);
}

Array batch_norm(const Call& call) {
  const Array& x = call[0];
  const Array gamma = call.flag("fix_gamma", true) ? Array() : call[1];
  const double epsilon = call.real("eps", 1e-3);
  const int64_t axis = call.integer("axis", 1);
  if (!call.is_training() || call.flag("use_global_stats") || x.size() == 0) {
    return op<"batch_norm">(x, call[3], call[4], gamma, call[2], epsilon, axis);
  }
  // The op would keep the unbiased variance, where MXNet keeps the biased one.
  const Array mean = op<"zeros">(call[3].shape(), compute_type(x.dtype()), call.device());
  const Array unbiased = op<"zeros">(call[4].shape(), compute_type(x.dtype()), call.device());
  Array y = op<"batch_norm_train">(x, mean, unbiased, gamma, call[2], 0.0, epsilon, axis);
  const double share_of_one = static_cast<double>(x.size(axis)) / static_cast<double>(x.size());
  const double momentum = call.real("momentum", 0.9);
  move_toward(call[3], mean, momentum);
  move_toward(call[4], unbiased * (1 - share_of_one), momentum);
  return y;
}

// A 16-bit network keeps batch norm's vectors in float32.
Array batch_norm_in_own_dtype(const Call& call) { return cast(batch_norm(call), call[0].dtype()); }

Array layer_norm(const Call& call) {
  const int64_t axis = call.integer("axis", -1);
  const Array y = op<"layer_norm">(move_axis(call[0], axis, -1), call[0].size(axis), call[1],
                                   call[2], call.real("eps", 1e-5));
  return move_axis(y, -1, axis);
}

// MXNet 1 has a scale and a shift for each group, and MXNet 2 for each channel.
Array group_norm(const Call& call) {
  const auto per_channel = [&](const Array& vector) {
    return op<"repeat">(vector, call[0].size(1) / std::max<int64_t>(vector.size(), 1));
  };
  return op<"group_norm">(call[0], call.integer("num_groups", 1), per_channel(call[1]),
                          per_channel(call[2]), call.real("eps", 1e-5));
}

Array l2_normalization(const Call& call) {
  const Array x = widened(call[0]);
  const std::string_view mode = call.text("mode", "instance");
  require(x.rank() >= 2, "data is ", x.shape(), ", but needs a batch and channels");
  const Dims axes = mode == "channel" ? Dims{1} : axes_between(mode == "spatial" ? 2 : 1, x.rank());
  const Array squares = op<"sum">(op<"square">(x), axes, true);
  return cast(x / op<"sqrt">(squares + call.real("eps", 1e-10)), call[0].dtype());
}

Array local_response_norm(const Call& call) {
  require_rank(call[0], "data", 4);
  const Array x = widened(call[0]);
  const int64_t span = count_setting(call, "nsize");
  require(span % 2 == 1, "nsize is ", span, ", but must be odd");
  const Array squares = unsqueeze(op<"square">(x), 1);
  const Array means = op<"avg_pool">(squares, Dims{span, 1, 1}, 1, Dims{span / 2, 0, 0});
  const Array base = select(means, 1, 0) * call.real("alpha", 1e-4) + call.real("knorm", 2);
  return cast(x * op<"power">(base, -call.real("beta", 0.75)), call[0].dtype());
}

// Along `axes`, one draw serves for all.
Array dropout(const Call& call) {
  const Array& x = call[0];
  const double rate = call.real("p", 0.5);
  if (rate == 0 || !(call.is_training() || call.text("mode", "training") == "always")) return x;
  const IntList axes = call.integers("axes", {});
  if (axes.empty()) return op<"dropout">(x, rate);
  Dims shape = x.shape();
  for (const int64_t axis : axes) shape[to_axis(axis, x.rank())] = 1;
  return x * op<"dropout">(op<"ones">(shape, x.dtype(), x.device()), rate);
}

// (height, width, channels) in 0 to 255 becomes (channels, height, width) in 0 to 1.
Array image_to_tensor(const Call& call) {
  return move_axis(cast(call[0], DType::kFloat32), -1, -3) / 255;
}

Array normalize_image(const Call& call) {
  const auto per_channel = [&](const char* name, double otherwise) {
    return reshape(vector_of(call.reals(name, {otherwise}), call[0].dtype()), {-1, 1, 1});
  };
  return (call[0] - per_channel("mean", 0)) / per_channel("std", 1);
}

const OperatorDefinitions kNormalization(kDomain, [](Operators& mxnet) {
  mxnet.define("BatchNorm", batch_norm_in_own_dtype, Purity::kImpure);
  mxnet.define("_contrib_SyncBatchNorm", batch_norm_in_own_dtype, Purity::kImpure);
  mxnet.define(
      "_contrib_BatchNormWithReLU",
      [](const Call& call) { return op<"relu">(batch_norm_in_own_dtype(call)); }, Purity::kImpure);
  mxnet.define("LayerNorm", layer_norm);
  mxnet.define("InstanceNorm", [](const Call& call) {
    return op<"instance_norm">(call[0], call[1], call[2], call.real("eps", 1e-3));
  });
  mxnet.define("GroupNorm", group_norm);
  mxnet.define("L2Normalization", l2_normalization);
  mxnet.define("LRN", local_response_norm);
  mxnet.define("Dropout", dropout, Purity::kImpure);
  mxnet.define("_image_to_tensor", image_to_tensor);
  mxnet.define("_image_normalize", normalize_image);
});

}  // namespace
}  // namespace tn::graph::mxnet
