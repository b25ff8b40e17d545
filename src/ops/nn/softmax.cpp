#include "ops/nn/softmax.h"

#include "array/backend.h"
#include "array/families/softmax.h"
#include "autograd/composite.h"
#include "autograd/conversions.h"
#include "dispatch/registry.h"
#include "ops/core/pointwise.h"
#include "ops/core/promotion.h"
#include "ops/core/reductions.h"

namespace tn {
namespace {

// The two composites work in the compute type, and leave their results in it.

Value softmax_in_ops(const Tensor& given, int axis, bool logarithm) {
  const Value x = astype(given, compute_type(given.dtype));
  const Value shifted = x - maximum_over(x, Dims{axis}, true);
  const Value powers = apply<math::Exp>(shifted);
  const Value total = sum(powers, Dims{axis}, true);
  return logarithm ? shifted - apply<math::Log>(total) : powers / total;
}

Value gradient_in_ops(const Value& given_grad, const Value& given_y, int axis, bool logarithm) {
  const Value grad = astype(given_grad, compute_type(given_y.dtype));
  const Value y = astype(given_y, grad.dtype);
  if (logarithm) return grad - apply<math::Exp>(y) * sum(grad, Dims{axis}, true);
  return y * (grad - sum(grad * y, Dims{axis}, true));
}

Value softmax_along(const Value& x, int axis, bool logarithm) {
  const family::Softmax call{x, axis, logarithm};
  Tensor y = x.backend().offers(call)
                 ? x.backend().run(call)
                 : astype(softmax_in_ops(x, axis, logarithm), x.dtype).untracked();
  const auto backward = [axis, logarithm](Backward& back) {
    const Value result = back.result();
    const family::SoftmaxGrad fused{back.grad, result, axis, logarithm};
    back.set(0, !back.is_recorded() && result.backend().offers(fused)
                    ? Value(result.backend().run(fused))
                    : gradient_in_ops(back.grad, result, axis, logarithm));
  };
  return record(std::move(y), {x}, backward, Saves::kResult);
}

}  // namespace

Value softmax(const Value& x, int64_t axis) {
  floating_dtype({&x});
  const int along = to_axis(axis, x.rank());
  return x.size() == 0 ? x : softmax_along(x, along, false);
}

Value log_softmax(const Value& x, int64_t axis) {
  const DType dtype = floating_dtype({&x});
  const int along = to_axis(axis, x.rank());
  if (x.size() == 0) return x;
  if (!records_16_bits({&x, 1})) return softmax_along(x, along, true);
  // The gradient takes exp() of the result, for which 16 bits of it are too coarse.
  return saving_narrow({x}, [dtype, along](Values inputs) {
    return astype(softmax_along(astype(inputs[0], compute_type(dtype)), along, true), dtype);
  });
}

namespace {

const OpDefinitions kSoftmaxOps([](Registry& registry) {
  registry.define("softmax(x, axis=-1)", softmax, kDifferentiable,
                  "exp(x) over its sum along the axis, without overflow.");
  registry.define("log_softmax(x, axis=-1)", log_softmax, kDifferentiable,
                  "The logarithm of softmax, accurate where softmax would underflow.");
});

}  // namespace
}  // namespace tn
