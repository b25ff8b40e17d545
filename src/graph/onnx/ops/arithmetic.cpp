// Arithmetic, comparisons and casts.
#include "graph/onnx/proto.h"
#include "graph/operator.h"

namespace tn::graph::onnx {
namespace {

constexpr std::pair<const char*, const char*> kUnary[] = {
    {"Abs", "abs"},     {"Acos", "acos"},    {"Acosh", "acosh"},     {"Asin", "asin"},
    {"Asinh", "asinh"}, {"Atan", "atan"},    {"Atanh", "atanh"},     {"Ceil", "ceil"},
    {"Cos", "cos"},     {"Cosh", "cosh"},    {"Erf", "erf"},         {"Exp", "exp"},
    {"Expm1", "expm1"}, {"Floor", "floor"},  {"IsNaN", "isnan"},     {"Log", "log"},
    {"Log1p", "log1p"}, {"Neg", "negative"}, {"Not", "logical_not"}, {"Round", "round"},
    {"Sign", "sign"},   {"Sin", "sin"},      {"Sinh", "sinh"},       {"Sqrt", "sqrt"},
    {"Tan", "tan"}};

constexpr std::pair<const char*, const char*> kBinary[] = {{"Add", "add"},
                                                           {"Sub", "subtract"},
                                                           {"Mul", "multiply"},
                                                           {"And", "logical_and"},
                                                           {"Or", "logical_or"},
                                                           {"Xor", "logical_xor"},
                                                           {"Equal", "equal"},
                                                           {"Greater", "greater"},
                                                           {"Less", "less"},
                                                           {"GreaterOrEqual", "greater_equal"},
                                                           {"LessOrEqual", "less_equal"}};

template <OpName kName>
Array fold_inputs(const Call& call) {
  Array result = call[0];
  for (size_t i = 1; i < call.input_count(); ++i) result = op<kName>(result, call[i]);
  return result;
}

Array divide(const Call& call) {
  return is_inexact(call[0].dtype()) ? call[0] / call[1] : op<"trunc_divide">(call[0], call[1]);
}

Array power(const Call& call) {
  const Array& x = call[0];
  const Array& exponent = call[1];
  if (!is_floating(x.dtype())) {
    const bool is_real = is_floating(exponent.dtype());
    return cast(op<"power">(cast(x, is_real ? DType::kFloat64 : DType::kInt64),
                            is_real ? exponent : cast(exponent, DType::kInt64)),
                x.dtype());
  }
  // Norms and GELU take squares and cubes, for which the general formula is far slower.
  if (exponent.rank() == 0 && exponent.device().is_cpu() && !exponent.tracked()) {
    if (exponent.real() == 2) return op<"square">(x);
    if (exponent.real() == 3) return cast(op<"square">(widened(x)) * x, x.dtype());
  }
  return cast(op<"power">(x, exponent), x.dtype());
}

Array is_infinite(const Call& call) {
  const Array& x = call[0];
  Array found = op<"isinf">(x);
  if (!call.flag("detect_negative", true)) found = found & (x > 0);
  if (!call.flag("detect_positive", true)) found = found & (x < 0);
  return found;
}

Array clip(const Call& call) {
  const Array& x = call[0];
  if (call.version() < 11) {
    constexpr double kLargest = std::numeric_limits<float>::max();
    return op<"clip">(x, call.real("min", -kLargest), call.real("max", kLargest));
  }
  const Array& low = call.optional(1);
  const Array& high = call.optional(2);
  if (low.defined() && high.defined()) return op<"clip">(x, low, high);
  if (low.defined()) return op<"maximum">(x, low);
  return high.defined() ? op<"minimum">(x, high) : x;
}

const OperatorDefinitions kArithmetic("", [](Operators& onnx) {
  for (const auto& [name, op_name] : kUnary) onnx.define_unary(name, op_name);
  for (const auto& [name, op_name] : kBinary) onnx.define_binary(name, op_name);
  onnx.define("Div", divide);
  onnx.define("Pow", power);
  onnx.define("IsInf", is_infinite);
  onnx.define("Clip", clip);
  onnx.define("Max", fold_inputs<"maximum">);
  onnx.define("Min", fold_inputs<"minimum">);
  onnx.define("Sum", fold_inputs<"add">);
  onnx.define("Mean",
              [](const Call& call) { return fold_inputs<"add">(call) / call.input_count(); });
  onnx.define("Reciprocal", [](const Call& call) { return 1 / call[0]; });
  onnx.define("Where", [](const Call& call) { return where(call[0], call[1], call[2]); });
  onnx.define("Mod", [](const Call& call) {
    return call.flag("fmod") ? op<"fmod">(call[0], call[1]) : op<"remainder">(call[0], call[1]);
  });
  onnx.define("Cast", [](const Call& call) { return cast(call[0], dtype_of(call.integer("to"))); });
  onnx.define("CastLike", [](const Call& call) { return cast(call[0], call[1].dtype()); });
});

}  // namespace
}  // namespace tn::graph::onnx
