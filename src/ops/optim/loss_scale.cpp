// Dynamic loss scaling, which keeps float16 gradients within range. Nothing here reads an array on
// the host, so a step never waits for its device.
#include "array/compute.h"
#include "array/families/overflow.h"
#include "autograd/conversions.h"
#include "dispatch/registry.h"
#include "ops/core/pointwise.h"
#include "ops/core/promotion.h"
#include "ops/core/reductions.h"
#include "ops/indexing/joining.h"

namespace tn {
namespace {

// A sum is finite only if all of its terms are, and one that overflows is as bad as they are.
Value overflow_in_ops(Values gradients, Backend& device) {
  std::vector<Value> sums;
  sums.reserve(gradients.size());
  for (const Value& gradient : gradients) {
    const DType compute = compute_type(floating_dtype({&gradient}));
    sums.push_back(to_device(sum(astype(gradient, compute)), device));
  }
  return apply<math::NotEqual>(sum(stack(sums)) * 0, 0);
}

Value any_overflow(Values gradients, Backend& device) {
  family::FindOverflow call;
  for (const Value& gradient : gradients) {
    if (&gradient.backend() != &device || !is_floating(gradient.dtype)) {
      return overflow_in_ops(gradients, device);
    }
    call.gradients.emplace_back(gradient);
  }
  return device.offers(call) ? Value(device.run(call)) : overflow_in_ops(gradients, device);
}

Value update_loss_scale(Written scale, Written good_steps, Values gradients, int64_t interval) {
  constexpr double kMostScale = 0x1p24;
  constexpr double kLeastScale = 0x1p-24;
  require(scale->dtype == DType::kFloat32 && scale->rank() == 0,
          "scale must be float32 (), but is ", *scale);
  require(good_steps->dtype == DType::kInt64 && good_steps->rank() == 0,
          "good_steps must be int64 (), but is ", *good_steps);
  require(good_steps->device() == scale->device(), "scale is on ", scale->device(),
          ", but good_steps is on ", good_steps->device());
  require(!gradients.empty(), "needs at least one gradient");
  require(interval >= 1, "interval is ", interval, ", but must be at least 1");
  Value overflowed = any_overflow(gradients, scale->backend());
  const Value count = where(overflowed, 0, *good_steps + 1);
  const Value grows = apply<math::GreaterEqual>(count, Scalar(interval));
  const Value changed = where(overflowed, *scale * 0.5, where(grows, *scale * 2, *scale));
  const Tensor next_scale = apply<math::Clip>(changed, kLeastScale, kMostScale);
  *good_steps = where(grows, 0, count).untracked();
  *scale = next_scale;
  return overflowed;
}

const OpDefinitions kLossScaleOps([](Registry& registry) {
  registry.define(
      "update_loss_scale(scale, good_steps, gradients, interval=2000)", update_loss_scale,
      kNoGradient | kCrossesDevices,
      "Whether any gradient holds a NaN or an infinity, as a bool on the device of scale. Give "
      "that to the updates as their skip. If so, scale is halved. After `interval` calls in a row "
      "without one, which good_steps counts, it is doubled. It stays from 2^-24 to 2^24. scale is "
      "float32 and good_steps is int64, and neither has an axis.");
});

}  // namespace
}  // namespace tn
