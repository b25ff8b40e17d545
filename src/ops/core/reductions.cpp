#include "ops/core/reductions.h"

#include "array/compute.h"
#include "autograd/composite.h"
#include "autograd/conversions.h"
#include "dispatch/registry.h"
#include "ops/core/pointwise.h"
#include "ops/core/promotion.h"
#include "ops/core/shapes.h"
#include "ops/indexing/padding.h"
#include "ops/indexing/slicing.h"

namespace tn {
namespace {

Value kept_sum(const Value& x, uint32_t mask) {
  return record_linear(reduce(Reduction::kSum, x, mask), x,
                       [shape = x.shape, dtype = x.dtype](const Value& grad) {
                         return broadcast(astype(grad, dtype), shape);
                       });
}

Value extreme(Reduction reduction, const Value& x, const Fold& fold) {
  require(fold.count > 0, "x is ", x.shape, ", and an empty axis has no maximum or minimum");
  const auto backward = [mask = fold.mask](Backward& back) {
    const Value given = back.input(0);
    const Value attains =
        apply<math::LogicalOr>(apply<math::Equal>(given, back.result()), apply<math::IsNan>(given));
    back.set(0, where(attains, back.grad / reduce(Reduction::kSum, attains, mask), 0));
  };
  return fold.finish(record(reduce(reduction, x, fold.mask), {saved(x)}, backward, Saves::kResult),
                     x.dtype);
}

}  // namespace

Fold::Fold(const Dims& shape, Axes axes, bool keepdims)
    : mask(axes ? to_axis_mask(*axes, shape.size()) : (1U << shape.size()) - 1) {
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (has_axis(mask, axis)) count *= shape[axis];
    if (!has_axis(mask, axis) || keepdims)
      result_shape.push_back(has_axis(mask, axis) ? 1 : shape[axis]);
  }
}

Value Fold::finish(const Value& kept, DType dtype) const {
  return reshape_to(astype(kept, dtype), result_shape);
}

Dims axes_in(uint32_t mask, int rank) {
  Dims axes;
  for (int axis = 0; axis < rank; ++axis) {
    if (has_axis(mask, axis)) axes.push_back(axis);
  }
  return axes;
}

Value as_lines(const Value& x, uint32_t mask) {
  Dims order;
  Dims shape;
  int64_t length = 1;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (has_axis(mask, axis)) continue;
    order.push_back(axis);
    shape.push_back(x.shape[axis]);
  }
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!has_axis(mask, axis)) continue;
    order.push_back(axis);
    length *= x.shape[axis];
  }
  shape.push_back(length);
  return reshape_to(permute(x, order), shape);
}

Value sum(const Value& x, Axes axes, bool keepdims) {
  const Fold fold(x.shape, axes, keepdims);
  return fold.finish(kept_sum(x, fold.mask), total_dtype(x.dtype));
}

Value mean(const Value& x, Axes axes, bool keepdims) {
  const Fold fold(x.shape, axes, keepdims);
  const bool could_wrap = x.dtype == DType::kInt64 || x.dtype == DType::kUint64;
  const Value total = kept_sum(could_wrap ? astype(x, DType::kFloat64) : x, fold.mask);
  return fold.finish(total / static_cast<double>(fold.count),
                     is_inexact(x.dtype) ? x.dtype : DType::kFloat32);
}

Value maximum_over(const Value& x, Axes axes, bool keepdims) {
  return extreme(Reduction::kMax, x, {x.shape, axes, keepdims});
}

Value minimum_over(const Value& x, Axes axes, bool keepdims) {
  return extreme(Reduction::kMin, x, {x.shape, axes, keepdims});
}

namespace {

// Multiplies the two halves of each line until one element is left. Nothing is divided, so the
// derivatives of every order are right at a zero too.
Value product_by_halves(const Value& x, uint32_t mask) {
  Value lines = as_lines(astype(x, compute_type(x.dtype)), mask);
  const int last = lines.rank() - 1;
  while (lines.shape[last] != 1) {
    const int64_t half = std::max<int64_t>(divide_up(lines.shape[last], 2), 1);
    lines = pad_with(lines, last, 0, 2 * half - lines.shape[last], 1);
    lines = narrow(lines, last, 0, half) * narrow(lines, last, half, half);
  }
  return reshape_to(lines, Fold(x.shape, axes_in(mask, x.rank()), true).result_shape);
}

// For each element the product of the others, found without dividing by zero.
Value other_factors(const Tensor& x, uint32_t mask) {
  const Value is_zero = apply<math::Equal>(x, 0);
  const Value nonzero = where(is_zero, 1, x);
  const Value other_zeros = reduce(Reduction::kSum, is_zero, mask) - is_zero;
  return where(other_zeros, 0, reduce(Reduction::kProduct, nonzero, mask) / nonzero);
}

Value prod(const Value& x, Axes axes, bool keepdims) {
  const Fold fold(x.shape, axes, keepdims);
  const uint32_t mask = fold.mask;
  const auto backward = fused_or_composite(
      [mask](Backward& back) { back.set(0, back.grad * other_factors(back.input(0), mask)); },
      [mask](Values inputs) { return product_by_halves(inputs[0], mask); });
  return fold.finish(record(reduce(Reduction::kProduct, x, mask), {saved(x)}, backward),
                     total_dtype(x.dtype));
}

// A product of truths is their conjunction, and a sum their disjunction.
template <Reduction kReduction>
Value quantify(const Value& x, Axes axes, bool keepdims) {
  const Fold fold(x.shape, axes, keepdims);
  return fold.finish(reduce(kReduction, cast(x, DType::kBool), fold.mask), DType::kBool);
}

template <Reduction kReduction>
Value arg_extreme(const Value& x, std::optional<int64_t> axis, bool keepdims) {
  const Fold fold(x.shape, axis ? Axes(Ints(&*axis, 1)) : std::nullopt, keepdims);
  require(fold.count > 0, "x is ", x.shape, ", and an empty axis has no maximum or minimum");
  if (x.size() == 0) return empty(fold.result_shape, DType::kInt64, x.backend());
  const Tensor source = axis ? x.untracked() : reshaped(x, {x.size()});
  return fold.finish(arg_reduce(kReduction, source, to_axis(axis.value_or(0), source.rank())),
                     DType::kInt64);
}

const OpDefinitions kReductionsOps([](Registry& registry) {
  registry.define(
      "sum(x, axes=none, keepdims=false)", sum, kDifferentiable | kTakesComplex,
      "The sum over the axes, or else over all. Integers and bools give int64, but uint64 stays.");
  registry.define("mean(x, axes=none, keepdims=false)", mean, kDifferentiable | kTakesComplex,
                  "The mean over the axes, or else over all. Integers and bools give float32.");
  registry.define("prod(x, axes=none, keepdims=false)", prod, kDifferentiable,
                  "The product over the axes, or else over all. Integers and bools give int64, but "
                  "uint64 stays.");
  registry.define(
      "max(x, axes=none, keepdims=false)", maximum_over, kDifferentiable,
      "The maximum over the axes, or else over all. NaN propagates, and ties share the gradient.");
  registry.define(
      "min(x, axes=none, keepdims=false)", minimum_over, kDifferentiable,
      "The minimum over the axes, or else over all. NaN propagates, and ties share the gradient.");
  registry.define("all(x, axes=none, keepdims=false)", quantify<Reduction::kProduct>, kNoGradient,
                  "Whether every element is non-zero.");
  registry.define("any(x, axes=none, keepdims=false)", quantify<Reduction::kSum>, kNoGradient,
                  "Whether some element is non-zero.");
  registry.define("argmax(x, axis=none, keepdims=false)", arg_extreme<Reduction::kMax>, kNoGradient,
                  "The index of the first maximum or NaN along an axis, or else in flattened x.");
  registry.define("argmin(x, axis=none, keepdims=false)", arg_extreme<Reduction::kMin>, kNoGradient,
                  "The index of the first minimum or NaN along an axis, or else in flattened x.");
});

}  // namespace
}  // namespace tn
