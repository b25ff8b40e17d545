// Activations, and softmax.
#include "graph/layers.h"
#include "graph/operator.h"

namespace tn::graph::onnx {
namespace {

Array hard_sigmoid(const Array& x, double alpha, double beta) {
  return op<"clip">(widened(x) * alpha + beta, 0, 1);
}

Array swish(const Array& x, double alpha) {
  return alpha == 1 ? op<"silu">(x) : x * op<"sigmoid">(x * alpha);
}

Array gelu(const Call& call, const Array& x) {
  const std::string_view form = call.text("approximate", "none");
  require(form == "none" || form == "tanh", "unknown approximate ", in_quotes(form));
  return form == "tanh" ? op<"gelu_tanh">(x) : op<"gelu">(x);
}

Array with_bias(const Call& call) { return call.has_input(1) ? call[0] + call[1] : call[0]; }

Array shrink(const Call& call) {
  const Array& x = call[0];
  const double bias = call.real("bias", 0);
  const double limit = call.real("lambd", 0.5);
  return cast(where(x < -limit, x + bias, where(x > limit, x - bias, 0)), x.dtype());
}

Array hardmax(const Array& x, int64_t axis) {
  const Array places = along_axis(positions(x.size(axis), x.device()), axis, x.rank());
  return cast(op<"equal">(places, op<"argmax">(x, axis, true)), x.dtype());
}

// Before opset 13, these three act on all the axes from `axis` on, as if they were one.
Array over_axis(const Call& call, Array (*function)(const Array&, int64_t)) {
  const Array& x = call[0];
  if (call.version() >= 13) return function(x, call.integer("axis", -1));
  const int axis = to_axis(call.integer("axis", 1), x.rank());
  const Dims rows =
      joined(sizes_between(x.shape(), 0, axis), Dims{count_between(x.shape(), axis, x.rank())});
  return reshape(function(reshape(x, rows), -1), x.shape());
}

const OperatorDefinitions kActivations("", [](Operators& onnx) {
  onnx.define_unary("Relu", "relu");
  onnx.define_unary("Sigmoid", "sigmoid");
  onnx.define_unary("Tanh", "tanh");
  onnx.define_unary("Softplus", "softplus");
  onnx.define_unary("Softsign", "softsign");
  onnx.define("Shrink", shrink);
  onnx.define("PRelu", [](const Call& call) {
    const Array& x = call[0];
    return is_floating(x.dtype()) ? op<"leaky_relu">(x, call[1]) : where(x < 0, x * call[1], x);
  });
  onnx.define("LeakyRelu", [](const Call& call) {
    return op<"leaky_relu">(call[0], call.real("alpha", 0.01F));
  });
  onnx.define("Elu", [](const Call& call) { return op<"elu">(call[0], call.real("alpha", 1)); });
  onnx.define("Selu", [](const Call& call) {
    const Array unscaled = op<"elu">(widened(call[0]), call.real("alpha", 1.6732632F));
    return cast(unscaled * call.real("gamma", 1.050701F), call[0].dtype());
  });
  onnx.define("Celu", [](const Call& call) {
    const Array x = widened(call[0]);
    const double alpha = call.real("alpha", 1);
    return cast(where(x > 0, x, op<"expm1">(op<"minimum">(x, 0) / alpha) * alpha), call[0].dtype());
  });
  onnx.define("ThresholdedRelu",
              [](const Call& call) { return where(call[0] > call.real("alpha", 1), call[0], 0); });
  onnx.define("HardSigmoid", [](const Call& call) {
    return cast(hard_sigmoid(call[0], call.real("alpha", 0.2F), call.real("beta", 0.5)),
                call[0].dtype());
  });
  onnx.define_unary("HardSwish", "hard_swish");
  onnx.define("Mish", [](const Call& call) {
    return cast(call[0] * op<"tanh">(op<"softplus">(widened(call[0]))), call[0].dtype());
  });
  onnx.define("Swish", [](const Call& call) { return swish(call[0], call.real("alpha", 1)); });
  onnx.define("SwiGLU", [](const Call& call) {
    return cast(swish(widened(call[0]), call.real("alpha", 1)) * call[1], call[0].dtype());
  });
  onnx.define("Gelu", [](const Call& call) { return gelu(call, call[0]); });
  onnx.define("GeGLU", [](const Call& call) {
    return cast(gelu(call, widened(call[0])) * call[1], call[0].dtype());
  });
  onnx.define("Softmax", [](const Call& call) {
    return over_axis(call, [](const Array& x, int64_t axis) { return op<"softmax">(x, axis); });
  });
  onnx.define("LogSoftmax", [](const Call& call) { return over_axis(call, log_softmax); });
  onnx.define("Hardmax", [](const Call& call) { return over_axis(call, hardmax); });
});

const OperatorDefinitions kVendorActivations("com.microsoft", [](Operators& vendor) {
  vendor.define_unary("Gelu", "gelu");
  vendor.define("BiasGelu", [](const Call& call) { return op<"gelu">(with_bias(call)); });
  vendor.define("FastGelu", [](const Call& call) { return op<"gelu_tanh">(with_bias(call)); });
  vendor.define("QuickGelu",
                [](const Call& call) { return swish(call[0], call.real("alpha", 1.702F)); });
});

}  // namespace
}  // namespace tn::graph::onnx
