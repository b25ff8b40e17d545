#include "ops/table/pointwise_row.h"

#include <cmath>

namespace tenon::test {
namespace {

Tensor apply(const Arguments& args, Gives gives, Formula formula, const Pointwise& options) {
  const size_t first_promoted = gives == Gives::kCommonOfChoices ? 1 : 0;
  tn_dtype common = args.common_dtype(first_promoted == 1 ? Ints{1, 2} : Ints{0, 1, 2});
  if (gives == Gives::kFloating) common = floating_or_float32(common);
  const bool uses_integers = !is_floating(common) && options.integer != nullptr;

  Shape shape;
  for (size_t i = 0; i < args.items.size(); ++i) {
    if (!args.items[i].tensors.empty()) shape = broadcast_shapes(shape, args.tensor(i).shape);
  }
  Tensor operands[3];
  const double* values[3];
  for (size_t i = 0; i < 3; ++i) {
    if (args.has(i)) operands[i] = broadcast(args.operand(i), shape);
    values[i] = operands[args.has(i) ? i : 0].values.data();
    if (is_floating(operands[i].dtype) || i < first_promoted) continue;
    for (double& value : operands[i].values) value = convert(common, value);
  }

  Tensor result = filled(gives == Gives::kBool ? TN_BOOL : common, shape);
  for (int64_t i = 0; i < result.size(); ++i) {
    if (uses_integers) {
      const int64_t exact = options.integer(std::llround(values[0][i]), std::llround(values[1][i]));
      // A float64 would lose the low bits, which are all that a narrower dtype keeps.
      result.values[i] = tn_dtype_size(common) == 8 ? exact : static_cast<int32_t>(exact);
      continue;
    }
    const double value = formula(values[0][i], values[1][i], values[2][i]);
    result.values[i] = value;
    if (options.magnitude != nullptr) {
      const double terms = options.magnitude(values[0][i], values[1][i], values[2][i]);
      result.magnitudes.push_back(std::fmax(std::fabs(terms), std::fabs(value)));
    } else if (options.any_zero_sign) {
      result.magnitudes.push_back(std::fabs(value));
    }
  }
  return result;
}

std::vector<Call> unary_examples(Range a) {
  return {{input({2, 3, 2, 3}, a)},
          {input({37}, a)},
          {input({}, a)},
          {input({2, 0, 3}, a)},
          {special_values()}};
}

// The scalars are exact in every floating dtype.
std::vector<Call> binary_examples(Range a, Range b) {
  return {{input({2, 3, 2, 3}, a), input({2, 3, 2, 3}, b)},
          {input({2, 3, 1, 2}, a), input({3, 4, 1}, b)},
          {input({2, 19}, a), input({19}, b)},
          {input({5}, a), input({}, b)},
          {input({}, a), input({}, b)},
          {input({2, 0, 3}, a), input({1, 3}, b)},
          {input({19}, a), 0.75},
          {input({5}, a), 2},
          {input({5}, a), true},
          {1.5, input({19}, b)},
          {3, input({5}, b)},
          {special_values(2), special_values(1)},
          {special_values(), 0.5},
          {special_values(), 2}};
}

std::vector<Call> ternary_examples(Range a, Range b, Range c) {
  return {{input({2, 3, 2, 3}, a), input({2, 3, 2, 3}, b), input({2, 3, 2, 3}, c)},
          {input({4, 1, 3}, a), input({2, 3}, b), input({4, 2, 1}, c)},
          {input_of(TN_BOOL, {2, 19}), input({19}, b), input({2, 19}, c)},
          {input({}, a), input({}, b), input({}, c)},
          {input({0, 3}, a), input({3}, b), input({1}, c)},
          {input({19}, a), -0.75, 1.25},
          {input({19}, a), 1, input({19}, c)},
          {special_values(2), special_values(1), given({}, {1})},
          {special_values(2), given({}, {-1}), special_values(1)}};
}

}  // namespace

Row pointwise_row(const char* op, int arity, Gives gives, Formula formula,
                  const Pointwise& options) {
  Row row{op, [=](const Arguments& args) { return apply(args, gives, formula, options); }, {}};
  row.ulps = options.ulps;
  row.takes = options.takes;
  row.differentiable = options.differentiable && gives != Gives::kBool;
  row.promotes = true;
  if (options.differentiable_once) row.differentiable_once = [](const Arguments&) { return true; };
  row.planted = {};  // the special values cover that

  const Shape large{3, 19, 37, 35};
  const Argument a = input(large, options.a);
  if (arity == 1) {
    row.examples = unary_examples(options.a);
    row.stress = {{a}};
    row.refusals = {{{1}, {"array"}}};
  } else if (arity == 2) {
    row.examples = binary_examples(options.a, options.b);
    row.stress = {{a, input(large, options.b)},
                  {input({2, 19, 9, 11}, options.a), input({19, 1, 1}, options.b)},
                  {input({3, 19, 9, 7}, options.a), input({19, 1, 1}, options.b)},
                  {input({701, 3}, options.a), input({3}, options.b)}};
    row.refusals = {{{input({2, 3}), input({4, 5})}, {"(2, 3)", "(4, 5)"}}, {{1, 2}, {"array"}}};
  } else {
    row.examples = ternary_examples(options.a, options.b, options.c);
    row.stress = {{a, input(large, options.b), input({19, 1, 35}, options.c)}};
    row.refusals = {{{input({2, 3}), input({2, 3}), input({4})}, {"(2, 3)", "(4"}}};
  }
  if (options.takes == Takes::kIntegersAndBool) {
    std::erase_if(row.examples, [](const Call& call) {
      return call.front().kind == TN_KIND_FLOAT || call.back().kind == TN_KIND_FLOAT;
    });
  }
  return row;
}

}  // namespace tenon::test
