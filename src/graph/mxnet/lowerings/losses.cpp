// The last layers of MXNet's older networks. In MXNet, each also starts the backward pass from a
// label. Here each is just the function that it computes, and the reader leaves its label out.
#include "graph/mxnet/lowerings/conventions.h"

namespace tn::graph::mxnet {
namespace {

Array softmax_output(const Call& call) {
  if (call.flag("multi_output")) return op<"softmax">(call[0], 1);
  if (call.flag("preserve_shape")) return op<"softmax">(call[0]);
  return reshape(op<"softmax">(as_rows(call[0])), call[0].shape());
}

Array softmax_activation(const Call& call) {
  return op<"softmax">(call[0], call.text("mode", "instance") == "channel" ? 1 : -1);
}

Array softmax_cross_entropy(const Call& call) {
  const Array labels = unsqueeze(cast(call[1], DType::kInt64), 1);
  return at_least_vector(-op<"sum">(op<"take_along_axis">(op<"log_softmax">(call[0]), labels, 1)));
}

const OperatorDefinitions kLosses(kDomain, [](Operators& mxnet) {
  mxnet.define("SoftmaxOutput", softmax_output);
  mxnet.define("SoftmaxActivation", softmax_activation);
  mxnet.define("softmax_cross_entropy", softmax_cross_entropy);
  mxnet.define("LogisticRegressionOutput", [](const Call& call) { return op<"sigmoid">(call[0]); });
  for (const char* name :
       {"LinearRegressionOutput", "MAERegressionOutput", "SVMOutput", "MakeLoss", "make_loss"}) {
    mxnet.define(name, [](const Call& call) { return call[0]; });
  }
});

}  // namespace
}  // namespace tn::graph::mxnet
