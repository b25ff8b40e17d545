// Reductions, running sums and sorting in ONNX.
#include <cmath>

#include "graph/export/step.h"

namespace tn::graph::exporting {
namespace {

// For the ops that start (x, axes, keepdims).
Term folded(const char* type, const Step& step, Term x) {
  return reduce(type, x, step.axes(1), step.flag(2));
}

Term quantified(const char* type, const Step& step) {
  return folded(type, step, cast(step.as(0, DType::kBool), DType::kInt32));
}

Term arg_extreme(const char* type, const Step& step) {
  const Term x = step.as(0, compute_type(step[0].dtype));
  if (!step.has(1)) return step.reshaped(node(type, {flatten(x)}).typed(DType::kInt64));
  return node(type, {x}, {{"axis", step.axis(1)}, {"keepdims", step.flag(2)}}).typed(DType::kInt64);
}

Term variance(const Step& step) {
  const Term x = step.wide(0);
  const Dims axes = step.axes(1);
  const Term squares = power(x - reduce("ReduceMean", x, axes, true), 2);
  if (step.integer(3) == 0) return folded("ReduceMean", step, squares);
  Size count = 1;
  for (const int64_t axis : axes) count = count * step.shape(0)[axis];
  const Term freedom = cast(step.number(count + -step.integer(3)), x.dtype);
  return folded("ReduceSum", step, squares) / node("Max", {freedom, number_like(x, 0)});
}

Term norm(Term x, double ord, const Dims& axes, bool keepdims) {
  if (ord == 2 && !axes.empty()) return reduce("ReduceL2", x, axes, keepdims);
  if (ord == 0) return reduce("ReduceSum", cast(cast(x, DType::kBool), x.dtype), axes, keepdims);
  const Term sizes = node("Abs", {x});
  if (std::isinf(ord)) return reduce(ord > 0 ? "ReduceMax" : "ReduceMin", sizes, axes, keepdims);
  return power(reduce("ReduceSum", power(sizes, ord), axes, keepdims), 1 / ord);
}

Term matrix_norm(const Step& step) {
  const IntList given = step.has(2) ? step.integers(2) : IntList{-2, -1};
  Dims axes{to_axis(given[0], step.rank(0)), to_axis(given[1], step.rank(0))};
  if (!step.has(1)) return norm(step.wide(0), 2, axes, step.flag(3));
  const double ord = step.real(1);
  if (std::abs(ord) == 2) refuse("with an ord of 2");
  const Term sums = norm(step.wide(0), 1, {axes[std::isinf(ord) ? 1 : 0]}, true);
  return reduce(ord > 0 ? "ReduceMax" : "ReduceMin", sums, axes, step.flag(3));
}

// What a running sum or product runs over.
Term scanned(const Step& step) {
  const Term converted = step.has(2) ? step.as(0, step.result_dtype()) : step[0];
  const Term x = cast(converted, compute_type(step.result_dtype()));
  return step.has(1) ? x : flatten(x);
}

Term cumsum(const Step& step) {
  const Term axis = step.constant(scalar_of(step.has(1) ? step.axis(1) : 0, DType::kInt64));
  return node("CumSum", {scanned(step), axis});
}

// Each round doubles the number of factors that an element has taken in.
Term cumprod(const Step& step) {
  const int axis = step.has(1) ? step.axis(1) : 0;
  const int64_t length = step.result_shape()[axis].fixed();
  Term x = scanned(step);
  for (int64_t reach = 1; reach < length; reach *= 2) {
    const Term later = narrow(x, axis, reach, length);
    x = concatenate({narrow(x, axis, 0, reach), later * narrow(x, axis, 0, -reach)}, axis);
  }
  return x;
}

Term diff(const Step& step) {
  const int axis = step.axis(2);
  Term x = step[0].dtype == DType::kBool ? step[0] : step.wide(0);
  for (int64_t round = 0; round < std::min(step.integer(1), step.shape(0)[axis].in_run.back());
       ++round) {
    const Term later = narrow(x, axis, 1, INT64_MAX);
    x = node(x.dtype == DType::kBool ? "Xor" : "Sub", {later, narrow(x, axis, 0, -1)});
  }
  return x;
}

// The elements and their indices. As in Tenon, equal elements keep their order.
Terms first_in_order(const Step& step, Term x, const Size& count, int axis, bool largest) {
  const Terms inputs{cast(x, compute_type(x.dtype)), step.vector({count})};
  const Terms results =
      node_with_results(2, "TopK", inputs, {{"axis", axis}, {"largest", largest}});
  return {results[0], results[1].typed(DType::kInt64)};
}

Terms sorted(const Step& step) {
  return first_in_order(step, step[0], step.shape(0)[step.axis(1)], step.axis(1), step.flag(2));
}

// `place` is that of the axes.
Term percentile(const Step& step, double q, int place) {
  const Dims axes = step.axes(place);
  const Sizes shape = step.shape(0);
  Dims order;
  Size length = 1;
  for (int axis = 0; axis < step.rank(0); ++axis) {
    if (std::ranges::count(axes, axis) == 0) order.push_back(axis);
  }
  for (const int64_t axis : axes) length = length * shape[axis];
  const Term lines =
      step.reshaped(permute(step.wide(0), joined(order, axes)), {-1, length.fixed()});
  const Term ascending = first_in_order(step, lines, length, 1, false)[0];
  const double position = q * static_cast<double>(length.fixed() - 1) / 100;
  const auto below = static_cast<int64_t>(position);
  const double share = position - static_cast<double>(below);
  const Term lower = take(ascending, Dims{below}, 1);
  if (share == 0) return step.reshaped(lower);
  return step.reshaped(lower * (1 - share) + take(ascending, Dims{below + 1}, 1) * share);
}

const TranslationDefinitions kReductions([](Translations& all) {
  all.define("sum", [](const Step& step) { return folded("ReduceSum", step, step.wide(0)); });
  all.define("mean", [](const Step& step) { return folded("ReduceMean", step, step.wide(0)); });
  all.define("prod", [](const Step& step) { return folded("ReduceProd", step, step.wide(0)); });
  all.define("max", [](const Step& step) { return folded("ReduceMax", step, step.wide(0)); });
  all.define("min", [](const Step& step) { return folded("ReduceMin", step, step.wide(0)); });
  all.define("logsumexp",
             [](const Step& step) { return folded("ReduceLogSumExp", step, step.wide(0)); });
  all.define("all", [](const Step& step) { return quantified("ReduceMin", step); });
  all.define("any", [](const Step& step) { return quantified("ReduceMax", step); });
  all.define("argmax", [](const Step& step) { return arg_extreme("ArgMax", step); });
  all.define("argmin", [](const Step& step) { return arg_extreme("ArgMin", step); });
  all.define("var", variance);
  all.define("std", [](const Step& step) { return power(variance(step), 0.5); });
  all.define("vector_norm", [](const Step& step) {
    return norm(step.wide(0), step.real(1), step.axes(2), step.flag(3));
  });
  all.define("matrix_norm", matrix_norm);
  all.define("normalize", [](const Step& step) {
    const Term x = step.wide(0);
    return x / node("Max", {norm(x, step.real(1), {step.axis(2)}, true), step.wide(3)});
  });
  all.define("cumsum", cumsum);
  all.define("cumprod", cumprod);
  all.define("diff", diff);
  all.define("sort", [](const Step& step) { return sorted(step)[0]; });
  all.define("argsort", [](const Step& step) { return sorted(step)[1]; });
  all.define("top_k", [](const Step& step) {
    return first_in_order(step, step[0], step.sizes(1)[0], step.axis(2), step.flag(3));
  });
  all.define("median", [](const Step& step) { return percentile(step, 50, 1); });
  all.define("percentile", [](const Step& step) { return percentile(step, step.real(1), 2); });
});

}  // namespace
}  // namespace tn::graph::exporting
