// Pointwise functions of two operands. MXNet has each for arrays of one shape, for arrays that
// broadcast, and for an array and a number, and then again in NumPy's manner.
#include <cmath>

#include "graph/mxnet/lowerings/conventions.h"

namespace tn::graph::mxnet {
namespace {

using Formula = Array (*)(const OpArgument&, const OpArgument&);

template <OpName kName>
Array plain(const OpArgument& a, const OpArgument& b) {
  return op<kName>(a, b);
}

template <Formula kFormula>
Array swapped(const OpArgument& a, const OpArgument& b) {
  return kFormula(b, a);
}

// Anything modulo 0 is 0.
Array modulo(const OpArgument& a, const OpArgument& b) {
  const Array rest = op<"remainder">(a, b);
  return where(op<"equal">(filled_like(rest, 0, rest.dtype()), b), 0, rest);
}

// `a` is always an array. Where both are 0, the gradient is 0.
Array hypotenuse(const OpArgument& a, const OpArgument& b) {
  const Array x = op<"abs">(a);
  const Array y = op<"add">(filled_like(x, 0, x.dtype()), b);
  return op<"vector_norm">(op<"stack">(Arrays{broadcast_to(x, y.shape()), y}), 2.0, 0);
}

// The older operators give the dtype of their first operand, even for a comparison.
enum class Manner { kOlder, kNumpy };

template <Formula kFormula, Manner kManner>
Array apply(const Array& a, const OpArgument& b) {
  if constexpr (kManner == Manner::kNumpy) return kFormula(a, b);
  // A quotient of integers would lose digits in float32.
  const bool divides = kFormula == plain<"divide"> || kFormula == swapped<plain<"divide">>;
  const bool widens = divides && !is_floating(a.dtype());
  return cast(kFormula(widens ? cast(a, DType::kFloat64) : a, b), a.dtype());
}

template <Formula kFormula, Manner kManner>
Array of_arrays(const Call& call) {
  return apply<kFormula, kManner>(call[0], call[1]);
}

// A number takes the array's dtype, unless the file says that it was written as a float.
template <Formula kFormula, Manner kManner>
Array with_number(const Call& call) {
  constexpr double kLargestWhole = 0x1p62;
  const Array& x = call[0];
  const double number = call.real("scalar", 1);
  if (is_floating(x.dtype())) return apply<kFormula, kManner>(x, number);
  if (call.flag("is_int", true) && std::abs(number) <= kLargestWhole) {
    return apply<kFormula, kManner>(x, static_cast<int64_t>(number));
  }
  Array result = kFormula(cast(x, DType::kFloat64), number);
  const bool is_truth = result.dtype() == DType::kBool;
  return is_truth && kManner == Manner::kOlder ? cast(result, x.dtype()) : result;
}

struct Names {
  const char* same_shape;
  const char* stem;  // of broadcast_STEM
  const char* with_number;
  const char* numpy = nullptr;  // of _npi_NAME and _npi_NAME_scalar
};

template <Formula kFormula>
void define(Operators& mxnet, const Names& names) {
  mxnet.define(names.same_shape, of_arrays<kFormula, Manner::kOlder>);
  mxnet.define(text("broadcast_", names.stem), of_arrays<kFormula, Manner::kOlder>);
  mxnet.define(names.with_number, with_number<kFormula, Manner::kOlder>);
  if (names.numpy == nullptr) return;
  mxnet.define(text("_npi_", names.numpy), of_arrays<kFormula, Manner::kNumpy>);
  mxnet.define(text("_npi_", names.numpy, "_scalar"), with_number<kFormula, Manner::kNumpy>);
}

template <Formula kFormula>
void define_number_first(Operators& mxnet, const char* older, const char* numpy) {
  mxnet.define(older, with_number<swapped<kFormula>, Manner::kOlder>);
  mxnet.define(numpy, with_number<swapped<kFormula>, Manner::kNumpy>);
}

Array sum_of_all(const Call& call) {
  Array sum = call[0];
  for (size_t input = 1; input < call.input_count(); ++input) sum = sum + call[input];
  return sum;
}

// A vector as the condition chooses whole rows.
Array choose(const Call& call) {
  const bool is_by_row = call[0].rank() == 1 && call[1].rank() > 1;
  return where(is_by_row ? along_axis(call[0], 0, call[1].rank()) : call[0], call[1], call[2]);
}

const OperatorDefinitions kBinary(kDomain, [](Operators& mxnet) {
  define<plain<"add">>(mxnet, {"elemwise_add", "add", "_plus_scalar", "add"});
  define<plain<"subtract">>(mxnet, {"elemwise_sub", "sub", "_minus_scalar", "subtract"});
  define<plain<"multiply">>(mxnet, {"elemwise_mul", "mul", "_mul_scalar", "multiply"});
  define<plain<"divide">>(mxnet, {"elemwise_div", "div", "_div_scalar", "true_divide"});
  define<plain<"power">>(mxnet, {"_power", "power", "_power_scalar", "power"});
  define<modulo>(mxnet, {"_mod", "mod", "_mod_scalar", "mod"});
  define<hypotenuse>(mxnet, {"_hypot", "hypot", "_hypot_scalar"});
  define<plain<"maximum">>(mxnet, {"_maximum", "maximum", "_maximum_scalar"});
  define<plain<"minimum">>(mxnet, {"_minimum", "minimum", "_minimum_scalar"});
  define_number_first<plain<"subtract">>(mxnet, "_rminus_scalar", "_npi_rsubtract_scalar");
  define_number_first<plain<"divide">>(mxnet, "_rdiv_scalar", "_npi_rtrue_divide_scalar");
  define_number_first<plain<"power">>(mxnet, "_rpower_scalar", "_npi_rpower_scalar");
  define_number_first<modulo>(mxnet, "_rmod_scalar", "_npi_rmod_scalar");

  define<plain<"equal">>(mxnet, {"_equal", "equal", "_equal_scalar", "equal"});
  define<plain<"not_equal">>(mxnet, {"_not_equal", "not_equal", "_not_equal_scalar", "not_equal"});
  define<plain<"greater">>(mxnet, {"_greater", "greater", "_greater_scalar", "greater"});
  define<plain<"greater_equal">>(
      mxnet, {"_greater_equal", "greater_equal", "_greater_equal_scalar", "greater_equal"});
  define<plain<"less">>(mxnet, {"_lesser", "lesser", "_lesser_scalar", "less"});
  define<plain<"less_equal">>(
      mxnet, {"_lesser_equal", "lesser_equal", "_lesser_equal_scalar", "less_equal"});
  define<plain<"logical_and">>(mxnet, {"_logical_and", "logical_and", "_logical_and_scalar"});
  define<plain<"logical_or">>(mxnet, {"_logical_or", "logical_or", "_logical_or_scalar"});
  define<plain<"logical_xor">>(mxnet, {"_logical_xor", "logical_xor", "_logical_xor_scalar"});

  mxnet.define("add_n", sum_of_all);
  mxnet.define("where", choose);
  mxnet.define("_npi_where", [](const Call& call) { return where(call[0], call[1], call[2]); });
  mxnet.define("_npi_where_lscalar",
               [](const Call& call) { return where(call[0], call.real("scalar", 0), call[1]); });
  mxnet.define("_npi_where_rscalar",
               [](const Call& call) { return where(call[0], call[1], call.real("scalar", 0)); });
});

}  // namespace
}  // namespace tn::graph::mxnet
