// Losses over classes.
#include "graph/layers.h"
#include "graph/operator.h"

namespace tn::graph::onnx {
namespace {

// `scores` are logarithms of chances, with the classes along axis 1.
Array likelihood_loss(const Call& call, const Array& scores) {
  const Array& labels = call[1];
  const Array is_counted =
      call.has("ignore_index")
          ? op<"not_equal">(cast(labels, DType::kInt64), call.integer("ignore_index"))
          : broadcast_to(scalar_of(true, DType::kBool), labels.shape());
  const Array classes = where(is_counted, labels, 0);
  Array weights = cast(is_counted, scores.dtype());
  if (call.has_input(2)) weights = weights * op<"take">(call[2], classes);
  const Array picked = op<"squeeze">(op<"gather">(scores, unsqueeze(classes, 1), 1), 1);
  Array loss = -where(is_counted, picked, 0) * weights;
  const std::string_view reduction = call.text("reduction", "mean");
  require(reduction == "none" || reduction == "sum" || reduction == "mean", "unknown reduction ",
          in_quotes(reduction));
  if (reduction != "none") loss = op<"sum">(loss);
  if (reduction == "mean") loss = loss / op<"sum">(weights);
  return cast(loss, call[0].dtype());
}

const OperatorDefinitions kLosses("", [](Operators& onnx) {
  onnx.define("NegativeLogLikelihoodLoss",
              [](const Call& call) { return likelihood_loss(call, widened(call[0])); });
  onnx.define("SoftmaxCrossEntropyLoss", [](const Call& call) {
    const Array scores = log_softmax(widened(call[0]), 1);
    return Arrays{likelihood_loss(call, scores), cast(scores, call[0].dtype())};
  });
});

}  // namespace
}  // namespace tn::graph::onnx
