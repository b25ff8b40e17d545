// Pointwise ops in ONNX, whose operators neither promote nor take numbers.
#include <numbers>

#include "graph/export/step.h"

namespace tn::graph::exporting {
namespace {

struct Namesake {
  const char* op;
  const char* type;
};

constexpr Namesake kUnary[] = {
    {"abs", "Abs"},      {"acos", "Acos"}, {"acosh", "Acosh"},       {"asin", "Asin"},
    {"asinh", "Asinh"},  {"atan", "Atan"}, {"atanh", "Atanh"},       {"cos", "Cos"},
    {"cosh", "Cosh"},    {"erf", "Erf"},   {"exp", "Exp"},           {"log", "Log"},
    {"negative", "Neg"}, {"selu", "Selu"}, {"sigmoid", "Sigmoid"},   {"sign", "Sign"},
    {"sin", "Sin"},      {"sinh", "Sinh"}, {"softplus", "Softplus"}, {"softsign", "Softsign"},
    {"sqrt", "Sqrt"},    {"tan", "Tan"},   {"tanh", "Tanh"}};
constexpr Namesake kRounding[] = {{"ceil", "Ceil"}, {"floor", "Floor"}, {"round", "Round"}};
constexpr Namesake kBinary[] = {{"add", "Add"},    {"subtract", "Sub"}, {"multiply", "Mul"},
                                {"divide", "Div"}, {"power", "Pow"},    {"maximum", "Max"},
                                {"minimum", "Min"}};
constexpr Namesake kComparisons[] = {{"equal", "Equal"},
                                     {"less", "Less"},
                                     {"less_equal", "LessOrEqual"},
                                     {"greater", "Greater"},
                                     {"greater_equal", "GreaterOrEqual"}};
constexpr Namesake kLogical[] = {
    {"logical_and", "And"}, {"logical_or", "Or"}, {"logical_xor", "Xor"}};
constexpr Namesake kClasses[] = {{"isnan", "IsNaN"}, {"isinf", "IsInf"}};

const char* type_in(std::span<const Namesake> table, const Step& step) {
  return std::ranges::find(table, step.op_name(), &Namesake::op)->type;
}

void define_each(Translations& all, std::span<const Namesake> table, Term (*one)(const Step&)) {
  for (const Namesake& entry : table) all.define(entry.op, one);
}

Term compared(const char* type, const Step& step) {
  const DType common = step.common_dtype();
  // A number is rounded to a 16-bit dtype first, but an integer keeps its whole range.
  const auto operand = [&](int place) {
    const bool rounds = is_floating(common) && !step.is_array(place);
    return cast(step.as(place, rounds ? common : compute_type(common)), compute_type(common));
  };
  const Term a = operand(0);
  return compare(type, a, operand(1));
}

struct Division {
  Term quotient;
  Term rest;
};

// An integer over 0 is 0, where a runtime would fail.
Division divided(const Step& step, bool rounds_down) {
  const Term a = step.wide(0);
  Term b = step.wide(1);
  if (is_floating(a.dtype)) {
    Term rest = node("Mod", {a, b}, {{"fmod", 1}});
    if (rounds_down) rest = where(compare("Less", rest * node("Sign", {b}), 0), rest + b, rest);
    return {where(compare("Equal", rest, rest), node("Round", {(a - rest) / b}), a / b), rest};
  }
  const Term is_zero = compare("Equal", b, 0);
  b = where(is_zero, number_like(b, 1), b);
  const Term rest = rounds_down ? node("Mod", {a, b}) : a - a / b * b;
  return {where(is_zero, number_like(a, 0), (a - rest) / b), rest};
}

Term atan2(const Step& step) {
  const Term y = step.wide(0);
  const Term x = step.wide(1);
  const Term angle = node("Atan", {where(compare("Equal", y, 0), y, y / x)});
  // A reciprocal has the sign of a zero too.
  const auto is_negative = [](Term value) {
    return compare("Less", value + node("Reciprocal", {value}), 0);
  };
  return where(is_negative(x),
               where(is_negative(y), angle + -std::numbers::pi, angle + std::numbers::pi), angle);
}

Term clip(const Step& step) {
  const Term x = step.wide(0);
  const Term low = step.wide(1);
  const Term high = step.wide(2);
  if (step.rank(1) == 0 && step.rank(2) == 0) return node("Clip", {x, low, high});
  return node("Min", {node("Max", {x, low}), high});
}

// x where it is positive. With a constant factor, ONNX has an operator for it.
Term rectified(const char* type, const Step& step, Term (*below_zero)(Term)) {
  const Term x = step.wide(0);
  if (!step.is_array(1)) return node(type, {x}, {{"alpha", step.real(1)}});
  return where(compare("Greater", x, 0), x, below_zero(x) * step.wide(1));
}

// Unlike exp(x) - 1, it keeps the digits of a small x.
Term expm1(Term x) { return node("Tanh", {x * 0.5}) * (node("Exp", {x}) + 1); }

const TranslationDefinitions kPointwise([](Translations& all) {
  define_each(all, kUnary,
              [](const Step& step) { return node(type_in(kUnary, step), {step.wide(0)}); });
  define_each(all, kRounding, [](const Step& step) {
    return is_floating(step[0].dtype) ? node(type_in(kRounding, step), {step.wide(0)}) : step[0];
  });
  define_each(all, kBinary, [](const Step& step) {
    return node(type_in(kBinary, step), {step.wide(0), step.wide(1)});
  });
  define_each(all, kComparisons,
              [](const Step& step) { return compared(type_in(kComparisons, step), step); });
  define_each(all, kLogical, [](const Step& step) {
    return node(type_in(kLogical, step), {step.as(0, DType::kBool), step.as(1, DType::kBool)});
  });
  define_each(all, kClasses, [](const Step& step) {
    const DType real = step[0].dtype == DType::kFloat64 ? DType::kFloat64 : DType::kFloat32;
    return node(type_in(kClasses, step), {step.as(0, real)}).typed(DType::kBool);
  });
  all.define("not_equal", [](const Step& step) { return node("Not", {compared("Equal", step)}); });
  all.define("logical_not",
             [](const Step& step) { return node("Not", {step.as(0, DType::kBool)}); });
  all.define("where", [](const Step& step) {
    const Terms operands{step.as(0, DType::kBool), step.wide(1), step.wide(2)};
    return where(operands[0], operands[1], operands[2]);
  });
  all.define("remainder", [](const Step& step) { return divided(step, true).rest; });
  all.define("fmod", [](const Step& step) { return divided(step, false).rest; });
  all.define("floor_divide", [](const Step& step) { return divided(step, true).quotient; });
  all.define("trunc_divide", [](const Step& step) { return divided(step, false).quotient; });
  all.define("atan2", atan2);
  all.define("clip", clip);
  all.define("square", [](const Step& step) { return power(step.wide(0), 2); });
  all.define("rsqrt",
             [](const Step& step) { return node("Reciprocal", {node("Sqrt", {step.wide(0)})}); });
  all.define("cbrt", [](const Step& step) {
    const Term x = step.wide(0);
    return node("Sign", {x}) * power(node("Abs", {x}), 1.0 / 3);
  });
  all.define("trunc", [](const Step& step) {
    if (!is_floating(step[0].dtype)) return step[0];
    const Term x = step.wide(0);
    return where(compare("Less", x, 0), node("Ceil", {x}), node("Floor", {x}));
  });
  all.define("expm1", [](const Step& step) { return expm1(step.wide(0)); });
  all.define("log1p",
             [](const Step& step) { return node("Log", {step.as(0, DType::kFloat64) + 1}); });
  all.define("log2",
             [](const Step& step) { return node("Log", {step.wide(0)}) / std::numbers::ln2; });
  all.define("log10",
             [](const Step& step) { return node("Log", {step.wide(0)}) / std::numbers::ln10; });
  all.define("xlogy", [](const Step& step) {
    const Term x = step.wide(0);
    const Term y = step.wide(1);
    const Term vanishes = node("And", {compare("Equal", x, 0), compare("Equal", y, y)});
    return where(vanishes, number_like(x, 0), x * node("Log", {y}));
  });

  all.define("relu", [](const Step& step) {
    const Term x = step.wide(0);
    return is_floating(x.dtype) ? node("Relu", {x}) : node("Max", {x, number_like(x, 0)});
  });
  all.define("leaky_relu", [](const Step& step) {
    return rectified("LeakyRelu", step, [](Term x) { return x; });
  });
  all.define("elu", [](const Step& step) { return rectified("Elu", step, expm1); });
});

}  // namespace
}  // namespace tn::graph::exporting
