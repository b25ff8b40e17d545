// Clipping a step's gradients as a whole.
#include <cmath>

#include "array/compute.h"
#include "autograd/composite.h"
#include "autograd/conversions.h"
#include "dispatch/registry.h"
#include "ops/core/pointwise.h"
#include "ops/core/promotion.h"
#include "ops/core/shapes.h"
#include "ops/indexing/joining.h"
#include "ops/linalg/vector_norm.h"

namespace tn {
namespace {

Value whole_norm(const Value& x) { return reshape_to(kept_norm(x, 2, (1U << x.rank()) - 1), {}); }

std::vector<Value> clip_by_global_norm(Values arrays, double max_norm) {
  require(!arrays.empty(), "needs at least one array");
  require(max_norm > 0 && std::isfinite(max_norm), "max_norm is ", max_norm,
          ", but must be positive and finite");
  DType compute = DType::kFloat32;
  for (const Value& array : arrays) compute = promote(compute, floating_dtype({&array}));
  return saving_narrow(arrays, [compute, max_norm](Values inputs) {
    std::vector<Value> norms;
    for (const Value& input : inputs) norms.push_back(whole_norm(input));
    const Value norm = astype(whole_norm(stack(norms)), compute);
    const Value scale = max_norm / apply<math::Maximum>(norm, max_norm);
    std::vector<Value> results;
    for (const Value& input : inputs) {
      results.push_back(astype(astype(input, compute) * scale, input.dtype));
    }
    results.push_back(norm);
    return results;
  });
}

const OpDefinitions kClippingOps([](Registry& registry) {
  registry.define(
      "clip_by_global_norm(arrays, max_norm)", clip_by_global_norm, kDifferentiable,
      "The arrays, scaled by one factor so that the 2-norm of all their elements together is at "
      "most max_norm. A last result gives that norm as it was, in float32 or float64.");
});

}  // namespace
}  // namespace tn
