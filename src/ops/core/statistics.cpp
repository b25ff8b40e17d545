// Reductions that are made of several steps: variance, deviation and the log of a sum of powers.
#include <cmath>

#include "array/compute.h"
#include "autograd/composite.h"
#include "autograd/conversions.h"
#include "dispatch/registry.h"
#include "ops/core/pointwise.h"
#include "ops/core/promotion.h"
#include "ops/core/reductions.h"
#include "ops/linalg/vector_norm.h"

namespace tn {
namespace {

// Runs `kept(x, axes)` in the compute type. It keeps the folded axes, with size 1.
template <class Kept>
Value reduce_in_steps(const Value& x, const Fold& fold, Kept kept) {
  const DType dtype = floating_dtype({&x});
  return saving_narrow({x}, [dtype, fold, kept](Values inputs) {
    const Value wide = astype(inputs[0], compute_type(dtype));
    return fold.finish(kept(wide, axes_in(fold.mask, wide.rank())), dtype);
  });
}

// The second step takes out the rounding of the first mean, so that equal elements give zeros.
Value centered(const Value& x, const Dims& axes) {
  const Value rough = x - mean(x, axes, true);
  return rough - mean(rough.untracked(), axes, true);
}

double degrees_of_freedom(const Fold& fold, int64_t ddof) {
  require(ddof >= 0, "ddof is ", ddof, ", but it cannot be negative");
  return static_cast<double>(std::max<int64_t>(fold.count - ddof, 0));
}

Value variance(const Value& x, Axes axes, bool keepdims, int64_t ddof) {
  const Fold fold(x.shape, axes, keepdims);
  const double divisor = degrees_of_freedom(fold, ddof);
  return reduce_in_steps(x, fold, [divisor](const Value& wide, const Dims& folded) {
    return sum(apply<math::Square>(centered(wide, folded)), folded, true) / divisor;
  });
}

// Through the norm, whose slope at 0 is 0, where a square root's is infinite.
Value deviation(const Value& x, Axes axes, bool keepdims, int64_t ddof) {
  const Fold fold(x.shape, axes, keepdims);
  const double divisor = std::sqrt(degrees_of_freedom(fold, ddof));
  return reduce_in_steps(x, fold, [divisor, fold](const Value& wide, const Dims& folded) {
    return kept_norm(centered(wide, folded), 2, fold.mask) / divisor;
  });
}

Value logsumexp(const Value& x, Axes axes, bool keepdims) {
  const Fold fold(x.shape, axes, keepdims);
  return reduce_in_steps(x, fold, [count = fold.count](const Value& wide, const Dims& folded) {
    if (count == 0) return apply<math::Log>(sum(wide, folded, true));
    // The result does not depend on the shift, so no gradient goes through it.
    const Value peak = maximum_over(wide.untracked(), folded, true);
    const Value shift = where(apply<math::IsInf>(peak), 0, peak);
    return apply<math::Log>(sum(apply<math::Exp>(wide - shift), folded, true)) + shift;
  });
}

const OpDefinitions kStatisticsOps([](Registry& registry) {
  registry.define("var(x, axes=none, keepdims=false, ddof=0)", variance, kDifferentiable,
                  "The sum of the squared distances from the mean, over their number less ddof. "
                  "ddof = 1 gives the unbiased variance.");
  registry.define("std(x, axes=none, keepdims=false, ddof=0)", deviation, kDifferentiable,
                  "The square root of var. Its slope is 0 where it is 0.");
  registry.define("logsumexp(x, axes=none, keepdims=false)", logsumexp, kDifferentiable,
                  "log(sum(exp(x))), without overflow.");
});

}  // namespace
}  // namespace tn
