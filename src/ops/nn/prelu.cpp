// A leaky ReLU whose slope is learnt.
#include "dispatch/registry.h"
#include "ops/core/pointwise.h"
#include "ops/core/promotion.h"
#include "ops/core/shapes.h"

namespace tn {
namespace {

Value prelu(const Value& x, const Value& alpha) {
  floating_dtype({&x, &alpha});
  const bool is_shared = alpha.size() == 1;
  require(is_shared || (x.rank() >= 2 && alpha.shape == Dims{x.shape[1]}), "alpha is ", alpha.shape,
          ", but needs one element, or one for each index of axis 1 of x, which is ", x.shape);
  // Even a shared alpha gets x's rank, so that its dtype counts as much as x's in the result's.
  Dims shape(x.rank(), 1);
  if (!is_shared) shape[1] = x.shape[1];
  return apply<math::LeakyRelu>(x, reshape_to(alpha, shape));
}

const OpDefinitions kPreluOps([](Registry& registry) {
  registry.define("prelu(x, alpha)", prelu, kDifferentiable,
                  "x if it is positive, else alpha * x. alpha has one element, or one for each "
                  "index of axis 1.");
});

}  // namespace
}  // namespace tn
