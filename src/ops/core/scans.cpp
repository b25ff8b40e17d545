// Running sums and products, and differences.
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

Value running_sum(const Value& x, int axis);

Value sums_from_end(const Value& terms, int axis) {
  return flip_axes(running_sum(flip_axes(terms, 1U << axis), axis), 1U << axis);
}

Value running_sum(const Value& x, int axis) {
  return record_linear(scan(Reduction::kSum, x, axis), x,
                       [axis](const Value& grad) { return sums_from_end(grad, axis); });
}

// Before a line's first zero, a factor can be divided out of each product. The zero's own gradient
// comes from the products with 1 in its place, and the factors after it have none.
Value product_gradient(const Tensor& grad, const Tensor& x, int axis) {
  const Value is_zero = apply<math::Equal>(x, 0);
  const Value zeros_before = scan(Reduction::kSum, is_zero, axis) - is_zero;
  const Value factors = where(where(zeros_before, Scalar(false), is_zero), 1, x);
  const Value terms = grad * scan(Reduction::kProduct, factors, axis);
  const Value early_terms = where(zeros_before + is_zero, 0, terms);
  return where(zeros_before, 0,
               where(is_zero, sums_from_end(terms, axis), sums_from_end(early_terms, axis) / x));
}

// Each round doubles the number of factors that a product reaches back over. Nothing is divided,
// so the derivatives of every order are right at a zero too. Every factor adds a rounding to each
// pass, which a long line would show in float32.
Value products_by_doubling(const Value& x, int axis) {
  Value products = astype(x, DType::kFloat64);
  for (int64_t reach = 1; reach < x.shape[axis]; reach *= 2) {
    products =
        products * pad_with(narrow(products, axis, 0, x.shape[axis] - reach), axis, reach, 0, 1);
  }
  return products;
}

Value running_product(const Value& x, int axis) {
  const auto backward = fused_or_composite(
      [axis](Backward& back) {
        back.set(0, product_gradient(back.grad, cast(back.input(0), back.grad.dtype), axis));
      },
      [axis](Values inputs) { return products_by_doubling(inputs[0], axis); });
  return record(scan(Reduction::kProduct, x, axis), {saved(x)}, backward);
}

template <Value (*kRun)(const Value&, int)>
Value accumulate(const Value& array, std::optional<int64_t> axis, std::optional<DType> dtype) {
  require(!dtype || !is_complex(*dtype), "dtype cannot be complex64");
  const Value x =
      astype(axis ? array : reshape_to(array, {array.size()}), dtype.value_or(array.dtype));
  return astype(kRun(x, to_axis(axis.value_or(0), x.rank())), dtype.value_or(total_dtype(x.dtype)));
}

Value diff(const Value& x, int64_t n, int64_t given_axis) {
  require(n >= 0, "n is ", n, ", but it cannot be negative");
  const int axis = to_axis(given_axis, x.rank());
  if (x.size() == 0 || n >= x.shape[axis])
    return narrow(x, axis, 0, std::max<int64_t>(x.shape[axis] - n, 0));
  Value result = n > 1 && is_floating(x.dtype) ? astype(x, compute_type(x.dtype)) : x;
  for (int64_t size = x.shape[axis]; size > x.shape[axis] - n; --size) {
    const Value later = narrow(result, axis, 1, size - 1);
    const Value earlier = narrow(result, axis, 0, size - 1);
    result = x.dtype == DType::kBool ? apply<math::NotEqual>(later, earlier) : later - earlier;
  }
  return astype(result, x.dtype);
}

const OpDefinitions kScansOps([](Registry& registry) {
  registry.define("cumsum(x, axis=none, dtype=none)", accumulate<running_sum>, kDifferentiable,
                  "The running sum along an axis, or else of flattened x. With a dtype, x is "
                  "converted first; without, the result's is that of sum.");
  registry.define("cumprod(x, axis=none, dtype=none)", accumulate<running_product>, kDifferentiable,
                  "The running product, with the arguments of cumsum.");
  registry.define(
      "diff(x, n=1, axis=-1)", diff, kDifferentiable,
      "Each element less the one before it, n times over. For bools, whether the two differ.");
});

}  // namespace
}  // namespace tn
