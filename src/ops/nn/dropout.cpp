#include "ops/nn/dropout.h"

#include "dispatch/registry.h"
#include "ops/core/pointwise.h"
#include "ops/core/promotion.h"
#include "ops/random/draws.h"

namespace tn {

Tensor draw_kept(const Dims& shape, double rate, Backend& device, Generator& generator) {
  if (rate == 0) return {};
  return apply<math::GreaterEqual>(unit_draws(shape, device, generator), rate);
}

Value keep_only(const Value& x, const Tensor& kept, double rate) {
  if (!kept.defined()) return x;
  return where(kept, x, 0) * (rate < 1 ? 1 / (1 - rate) : 1);
}

namespace {

Value dropout(const Value& x, double rate, Generator& generator) {
  floating_dtype({&x});
  check_probability("rate", rate);
  return keep_only(x, draw_kept(x.shape, rate, x.backend(), generator), rate);
}

const OpDefinitions kDropoutOps([](Registry& registry) {
  registry.define("dropout(x, rate=0.5, generator=none)", dropout, kDifferentiable,
                  "Makes each element 0 with probability `rate`, and divides the others by "
                  "1 - rate. For inference, leave the op out.");
});

}  // namespace
}  // namespace tn
