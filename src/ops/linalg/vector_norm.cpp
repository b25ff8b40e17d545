#include "ops/linalg/vector_norm.h"

#include <cmath>

#include "array/compute.h"
#include "array/families/line_sum.h"
#include "array/view.h"
#include "autograd/composite.h"
#include "autograd/conversions.h"
#include "dispatch/registry.h"
#include "ops/core/pointwise.h"
#include "ops/core/reductions.h"

namespace tn {
namespace {

// Squares of float32 values neither overflow nor underflow in it.
constexpr DType kWide = DType::kFloat64;

Value is_zero(const Tensor& x) { return apply<math::Equal>(x, 0); }

// The sums of sizes or of squares in one pass, if the folded axes lie together in memory.
std::optional<Tensor> sum_in_one_pass(family::LineSum::Terms terms, const Tensor& x,
                                      uint32_t mask) {
  Dims order;
  Dims lines_shape;
  Dims kept_shape = x.shape;
  for (const int64_t axis : axes_in(~mask, x.rank())) {
    order.push_back(axis);
    lines_shape.push_back(x.shape[axis]);
  }
  if (order.size() == x.rank()) return std::nullopt;
  lines_shape.push_back(1);
  for (const int64_t axis : stride_order(x)) {
    if (!has_axis(mask, static_cast<int>(axis))) continue;
    order.push_back(axis);
    lines_shape.back() *= std::exchange(kept_shape[axis], 1);
  }
  const std::optional<Tensor> lines = view::reshape(view::permute(x, order), lines_shape);
  if (!lines || !x.backend().offers(family::LineSum{terms, *lines})) return std::nullopt;
  return reshaped(x.backend().run(family::LineSum{terms, *lines}), kept_shape);
}

// For a finite order, and x that is not empty.
Tensor power_norm(const Tensor& x, double ord, uint32_t mask) {
  if (ord == 0) return cast(reduce(Reduction::kSum, cast(x, DType::kBool), mask), kWide);
  if (ord == 1 || ord == 2) {
    using Terms = family::LineSum::Terms;
    if (const auto total = sum_in_one_pass(ord == 1 ? Terms::kSizes : Terms::kSquares, x, mask)) {
      return ord == 1 ? *total : apply<math::Sqrt>(*total).untracked();
    }
  }
  const Tensor wide = cast(x, kWide);
  if (ord == 2) return apply<math::Sqrt>(reduce(Reduction::kSum, apply<math::Square>(wide), mask));
  const Value sizes = apply<math::Abs>(wide);
  if (ord == 1) return reduce(Reduction::kSum, sizes, mask);
  // In units of the term that counts most, so that a high power cannot overflow.
  const Tensor extreme = reduce(ord > 0 ? Reduction::kMax : Reduction::kMin, sizes, mask);
  const Value unit =
      where(apply<math::LogicalOr>(is_zero(extreme), apply<math::IsInf>(extreme)), 1, extreme);
  const Tensor total = reduce(Reduction::kSum, apply<math::Power>(sizes / unit, ord), mask);
  return unit * apply<math::Power>(total, 1 / ord);
}

// Where x or its norm is 0, the gradient is taken to be 0.
Value power_norm_gradient(const Value& grad, const Value& x, const Value& norm, double ord) {
  if (ord == 0) return {};
  if (ord == 1) return grad * apply<math::Sign>(x);
  const Value share = astype(x, kWide) / where(is_zero(norm), HUGE_VAL, norm);
  if (ord == 2) return grad * share;
  const Value sizes = where(is_zero(share), 1, apply<math::Abs>(share));
  return grad * (apply<math::Sign>(share) * apply<math::Power>(sizes, ord - 1));
}

}  // namespace

Value kept_norm(const Value& x, double ord, uint32_t mask) {
  require(!std::isnan(ord), "ord is nan, but it must be a number");
  const Dims axes = axes_in(mask, x.rank());
  if (x.size() == 0) return sum(astype(x, kWide), axes, true) + (ord < 0 ? HUGE_VAL : 0.0);
  if (std::isinf(ord)) {
    // The most negative integer has no absolute value in its own dtype.
    const Value sizes = apply<math::Abs>(is_floating(x.dtype) ? x : astype(x, kWide));
    return astype(ord > 0 ? maximum_over(sizes, axes, true) : minimum_over(sizes, axes, true),
                  kWide);
  }
  const auto backward = [ord](Backward& back) {
    back.set(0, power_norm_gradient(back.grad, back.input(0), back.result(), ord));
  };
  return record(power_norm(x, ord, mask), {saved(x)}, backward, Saves::kResult);
}

namespace {

Value vector_norm(const Value& x, double ord, Axes axes, bool keepdims) {
  const Fold fold(x.shape, axes, keepdims);
  const Value real = is_complex(x.dtype) ? apply<math::Abs>(x) : x;
  return fold.finish(kept_norm(real, ord, fold.mask), norm_dtype(x));
}

Value normalize(const Value& x, double ord, int64_t axis, double epsilon) {
  require(epsilon >= 0, "epsilon is ", epsilon, ", but it must be at least 0");
  const uint32_t mask = 1U << to_axis(axis, x.rank());
  return saving_narrow({x}, [ord, mask, epsilon](Values inputs) {
    const DType dtype = norm_dtype(inputs[0]);
    const Value real = astype(inputs[0], compute_type(dtype));
    const Value norm = apply<math::Maximum>(kept_norm(real, ord, mask), epsilon);
    return astype(real / astype(norm, real.dtype), dtype);
  });
}

const OpDefinitions kVectorNormOps([](Registry& registry) {
  registry.define("vector_norm(x, ord=2, axes=none, keepdims=false)", vector_norm,
                  kDifferentiable | kTakesComplex,
                  "sum(abs(x)^ord)^(1 / ord) over the axes, or else over all. ord may be infinite, "
                  "and 0 counts what is not zero. The gradient at zero is 0.");
  registry.define("normalize(x, ord=2, axis=1, epsilon=1e-12)", normalize, kDifferentiable,
                  "x divided by its vector norm along an axis, or by epsilon if that is greater.");
});

}  // namespace
}  // namespace tn
