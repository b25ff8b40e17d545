#include "ops/nn/dropout.h"

#include "array/families/dropout.h"
#include "autograd/record.h"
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
  return where(kept, x, 0) * dropout_factor(rate);
}

namespace {

// Nothing is saved, as the gradient draws the mask again.
Value drop_as_drawn(const Value& x, double rate, Generator::State draws) {
  return record_linear(x.backend().run(family::Dropout{x, rate, draws}), x,
                       [=](const Value& grad) { return drop_as_drawn(grad, rate, draws); });
}

Value dropout(const Value& x, double rate, Generator& generator) {
  floating_dtype({&x});
  check_probability("rate", rate);
  if (rate > 0 && x.size() > 0 && x.backend().offers(family::Dropout{x, rate, {}})) {
    return drop_as_drawn(x, rate, generator.advance(divide_up(x.size(), 2)));
  }
  return keep_only(x, draw_kept(x.shape, rate, x.backend(), generator), rate);
}

const OpDefinitions kDropoutOps([](Registry& registry) {
  registry.define("dropout(x, rate=0.5, generator=none)", dropout, kDifferentiable,
                  "Makes each element 0 with probability `rate`, and divides the others by "
                  "1 - rate. For inference, leave the op out.");
});

}  // namespace
}  // namespace tn
