// Pointwise functions of one array, activations and conversions.
#include <numbers>

#include "graph/mxnet/lowerings/conventions.h"

namespace tn::graph::mxnet {
namespace {

// MXNet's name and the op's. Those of the first list are also there with "_npi_" in front.
constexpr std::pair<const char*, const char*> kNumpyFunctions[] = {
    {"arccos", "acos"}, {"arccosh", "acosh"}, {"arcsin", "asin"},       {"arcsinh", "asinh"},
    {"arctan", "atan"}, {"arctanh", "atanh"}, {"cbrt", "cbrt"},         {"ceil", "ceil"},
    {"cos", "cos"},     {"cosh", "cosh"},     {"exp", "exp"},           {"expm1", "expm1"},
    {"fix", "trunc"},   {"floor", "floor"},   {"log", "log"},           {"log10", "log10"},
    {"log1p", "log1p"}, {"log2", "log2"},     {"negative", "negative"}, {"sign", "sign"},
    {"sin", "sin"},     {"sinh", "sinh"},     {"sqrt", "sqrt"},         {"square", "square"},
    {"tan", "tan"},     {"tanh", "tanh"},     {"trunc", "trunc"},
};
constexpr std::pair<const char*, const char*> kOtherFunctions[] = {
    {"abs", "abs"},
    {"_npi_absolute", "abs"},
    {"erf", "erf"},
    {"erfinv", "erfinv"},
    {"gammaln", "gammaln"},
    {"relu", "relu"},
    {"_npx_relu", "relu"},
    {"rsqrt", "rsqrt"},
    {"sigmoid", "sigmoid"},
    {"_npx_sigmoid", "sigmoid"},
    {"softsign", "softsign"},
    {"_npi_isinf", "isinf"},
    {"_npi_isnan", "isnan"},
    {"_npi_logical_not", "logical_not"},
    {"BlockGrad", "stop_gradient"},
};

Array same(const Call& call) { return call[0]; }
Array reciprocal(const Call& call) { return 1.0 / call[0]; }
Array degrees(const Call& call) { return call[0] * (180 / std::numbers::pi); }
Array radians(const Call& call) { return call[0] * (std::numbers::pi / 180); }

// Halves go away from zero. Adding a half and truncating would round 0.49999997 up.
Array round_away(const Call& call) {
  const Array whole = op<"trunc">(call[0]);
  return whole + where(op<"abs">(call[0] - whole) >= 0.5, op<"sign">(call[0]), 0);
}

// Halves go down.
Array round_nearest(const Call& call) {
  const Array below = op<"floor">(call[0]);
  return below + cast(call[0] - below > 0.5, below.dtype());
}

Array gamma_function(const Call& call) {
  const Array& x = call[0];
  const Array is_negative = (x < 0) & op<"equal">(op<"remainder">(op<"floor">(x), 2), 1);
  const Array size = op<"exp">(op<"gammaln">(x));
  return where(is_negative, -size, size);
}

Array smooth_l1(const Call& call) {
  const double sharpness = call.real("scalar", 1) * call.real("scalar", 1);
  const Array size = op<"abs">(call[0]);
  return where(size > 1 / sharpness, size - 0.5 / sharpness, op<"square">(size) * (sharpness / 2));
}

Array activation(const Call& call) {
  const std::string_view kind = call.text("act_type");
  if (kind == "relu") return op<"relu">(call[0]);
  if (kind == "sigmoid") return op<"sigmoid">(call[0]);
  if (kind == "tanh") return op<"tanh">(call[0]);
  return kind == "softrelu" ? op<"softplus">(call[0]) : op<"softsign">(call[0]);
}

// The slopes are a second output.
Arrays random_leaky_relu(const Call& call) {
  const Array& x = call[0];
  const double lowest = call.real("lower_bound", 0.125);
  const double highest = call.real("upper_bound", 0.334);
  const Array slopes = call.is_training()
                           ? op<"random_uniform">(x.shape(), lowest, highest, x.dtype(), x.device())
                           : filled_like(x, (lowest + highest) / 2, x.dtype());
  return {op<"leaky_relu">(x, slopes), slopes};
}

Arrays leaky_relu(const Call& call) {
  const Array& x = call[0];
  const std::string_view kind = call.text("act_type", "leaky");
  if (kind == "leaky") return {op<"leaky_relu">(x, call.real("slope", 0.25))};
  if (kind == "elu") return {op<"elu">(x, call.real("slope", 0.25))};
  if (kind == "gelu") return {op<"gelu">(x)};
  if (kind == "selu") return {op<"selu">(x)};
  if (kind == "rrelu") return random_leaky_relu(call);
  const bool is_per_channel = call[1].rank() == 1 && x.rank() > 1;
  return {op<"leaky_relu">(x, is_per_channel ? along_axis(call[1], 1, x.rank()) : call[1])};
}

// Mixed precision converts floats alone.
Array cast_if_floating(const Array& x, DType dtype) {
  return is_floating(x.dtype()) ? cast(x, dtype) : x;
}

Arrays cast_to_common_dtype(const Call& call) {
  const bool to_narrowest = call.flag("cast_narrow");
  std::optional<DType> common;
  Arrays arrays = call.inputs();
  for (const Array& x : arrays) {
    if (!is_floating(x.dtype())) continue;
    if (!common || (size_of(x.dtype()) < size_of(*common)) == to_narrowest) common = x.dtype();
  }
  for (Array& x : arrays) x = cast_if_floating(x, common.value_or(x.dtype()));
  return arrays;
}

const OperatorDefinitions kUnary(kDomain, [](Operators& mxnet) {
  for (const auto& [name, op_name] : kNumpyFunctions) {
    mxnet.define_unary(name, op_name);
    mxnet.define_unary(text("_npi_", name), op_name);
  }
  for (const auto& [name, op_name] : kOtherFunctions) mxnet.define_unary(name, op_name);
  for (const std::string_view prefix : {"", "_npi_"}) {
    mxnet.define(text(prefix, "reciprocal"), reciprocal);
    mxnet.define(text(prefix, "degrees"), degrees);
    mxnet.define(text(prefix, "radians"), radians);
    mxnet.define(text(prefix, "rint"), round_nearest);
  }
  for (const char* name : {"_copy", "_np_copy", "_identity_with_attr_like_rhs"}) {
    mxnet.define(name, same);
  }
  mxnet.define("round", round_away);
  mxnet.define("gamma", gamma_function);
  mxnet.define("smooth_l1", smooth_l1);
  mxnet.define("rcbrt", [](const Call& call) { return 1.0 / op<"cbrt">(call[0]); });
  mxnet.define("logical_not",
               [](const Call& call) { return cast(op<"logical_not">(call[0]), call[0].dtype()); });
  mxnet.define("clip", [](const Call& call) {
    return cast(op<"clip">(call[0], call.real("a_min"), call.real("a_max")), call[0].dtype());
  });
  mxnet.define("hard_sigmoid", [](const Call& call) {
    return op<"clip">(call[0] * call.real("alpha", 0.2) + call.real("beta", 0.5), 0, 1);
  });
  mxnet.define("Activation", activation);
  mxnet.define("LeakyReLU", leaky_relu, Purity::kImpure);

  mxnet.define("Cast", [](const Call& call) {
    return cast(call[0], dtype_setting(call, "dtype", call[0].dtype()));
  });
  mxnet.define("amp_cast", [](const Call& call) {
    return cast_if_floating(call[0], dtype_setting(call, "dtype", call[0].dtype()));
  });
  mxnet.define("amp_multicast", cast_to_common_dtype);
});

}  // namespace
}  // namespace tn::graph::mxnet
