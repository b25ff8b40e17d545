// Softmax and the cross-entropy with class numbers, as one op that saves only its arguments.
#include "array/families/cross_entropy.h"

#include "array/compute.h"
#include "array/view.h"
#include "autograd/composite.h"
#include "autograd/conversions.h"
#include "dispatch/registry.h"
#include "ops/core/pointwise.h"
#include "ops/core/promotion.h"
#include "ops/core/reductions.h"
#include "ops/core/shapes.h"
#include "ops/indexing/along_axis.h"
#include "ops/nn/loss_reduction.h"
#include "ops/nn/softmax.h"

namespace tn {
namespace {

// Below, labels are as LabelledLogits describes them.

Tensor resolve_labels(const Tensor& labels, int64_t ignore_index, int64_t classes, int axis) {
  require(labels.dtype != DType::kBool, "labels must be class numbers, but they are ", labels);
  const Tensor wide = cast(labels, is_floating(labels.dtype) ? DType::kFloat64 : DType::kInt64);
  const Tensor is_ignored = apply<math::Equal>(wide, Scalar(ignore_index));
  const Tensor known = resolve_indices(where(is_ignored, 0, wide), 0, classes, "cross_entropy");
  return view::insert_axis(where(is_ignored, -1, known), axis);
}

// The weight of each line's label, or 0 for a line that is ignored.
Value label_weights(const Tensor& labels, const Value& weight, DType dtype) {
  const Value counts = apply<math::GreaterEqual>(labels, 0);
  if (!weight.defined()) return astype(counts, dtype);
  const Value spread = reshape_to(weight, with_size(Dims(labels.rank(), 1), 0, weight.size()));
  return where(counts, gather_along(astype(spread, dtype), apply<math::Maximum>(labels, 0), 0), 0);
}

// Takes the logits, the labels and the weight.
Value losses_in_ops(Values inputs, int axis, double smoothing) {
  const Tensor& labels = inputs[1];
  const DType dtype = compute_type(inputs[0].dtype);
  const Tensor counts = apply<math::GreaterEqual>(labels, 0);
  const int64_t classes = inputs[0].shape[axis];
  Value costs = -log_softmax(where(counts, astype(inputs[0], dtype), 0), axis);
  if (inputs[2].defined()) {
    const Dims along = with_size(Dims(labels.rank(), 1), axis, classes);
    costs = costs * reshape_to(astype(inputs[2], dtype), along);
  }
  const Value own = gather_along(costs, apply<math::Maximum>(labels, 0), axis);
  if (smoothing == 0) return where(counts, own, 0);
  return where(counts, own * (1 - smoothing) + mean(costs, Dims{axis}, true) * smoothing, 0);
}

// In the compute type.
Value line_losses(const Value& logits, const Value& labels, const Value& weight, int axis,
                  double smoothing) {
  const Value inputs[] = {logits, labels, weight};
  const auto composite = [axis, smoothing](Values given) {
    return losses_in_ops(given, axis, smoothing);
  };
  const family::CrossEntropy call{{logits, labels, weight, axis, smoothing}};
  if (logits.size() == 0 || !logits.backend().offers(call)) return saving_narrow(inputs, composite);
  return record(logits.backend().run(call), sources_of(inputs, true), [=](Backward& back) {
    if (back.is_recorded() || back.needs(2)) return differentiate(back, as_composite(composite));
    const Value given[] = {back.input(0), back.input(1), back.input(2)};
    back.set(0, Value(given[0].backend().run(family::CrossEntropyGrad{
                    back.grad, {given[0], given[1], given[2], axis, smoothing}})));
  });
}

Value cross_entropy(const Value& logits, const Value& labels, const Value& weight,
                    int64_t ignore_index, double smoothing, std::string_view reduction_name,
                    int64_t given_axis) {
  const DType dtype = floating_dtype({&logits});
  const LossReduction reduction = to_loss_reduction(reduction_name);
  const int axis = to_axis(given_axis, logits.rank());
  const int64_t classes = logits.shape[axis];
  Dims lines = logits.shape;
  lines.erase(axis);
  require(classes > 0, "logits is ", logits.shape, ", and has no class on axis ", given_axis);
  require(labels.shape == lines, "labels is ", labels.shape, ", but must be ", lines,
          " for logits of ", logits.shape, " with the classes on axis ", given_axis);
  if (weight.defined()) {
    require(weight.shape == Dims{classes}, "weight is ", weight.shape, ", but there are ", classes,
            " classes");
  }
  require(smoothing >= 0 && smoothing <= 1, "label_smoothing is ", smoothing,
          ", but must be from 0 to 1");

  const Tensor resolved = resolve_labels(labels, ignore_index, classes, axis);
  const Value dense_weight =
      weight.defined() ? record_conversion(row_major(weight), weight) : weight;
  const Value losses = line_losses(logits, resolved, dense_weight, axis, smoothing);
  if (reduction == LossReduction::kNone) return reshape_to(astype(losses, dtype), lines);
  if (reduction == LossReduction::kSum) return astype(sum(losses), dtype);
  return astype(sum(losses) / sum(label_weights(resolved, weight, losses.dtype)), dtype);
}

const OpDefinitions kCrossEntropyOps([](Registry& registry) {
  registry.define(
      "cross_entropy(logits, labels, weight=none, ignore_index=-100, label_smoothing=0, "
      "reduction=mean, axis=1)",
      cross_entropy, kDifferentiable,
      "The cross-entropy between the softmax of logits along the axis and the class numbers in "
      "labels, which lacks that axis. weight has a factor for each class, and a label that equals "
      "ignore_index counts for nothing. reduction is none, sum, or mean, which divides by the "
      "labels' total weight and is NaN if that is 0. Only the arguments are saved for the "
      "gradient.");
});

}  // namespace
}  // namespace tn
