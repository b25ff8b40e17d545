// The rotary position embedding of transformers.
#include <array>

#include "array/compute.h"
#include "autograd/composite.h"
#include "autograd/conversions.h"
#include "dispatch/registry.h"
#include "ops/core/pointwise.h"
#include "ops/core/promotion.h"
#include "ops/core/shapes.h"
#include "ops/indexing/joining.h"
#include "ops/indexing/slicing.h"

namespace tn {
namespace {

// The last axis of x holds exactly the pairs.
Value rotate(const Value& x, const Value& cos, const Value& sin, bool interleaved) {
  const int last = x.rank() - 1;
  const int64_t pairs = x.shape[last] / 2;
  Dims paired = with_size(x.shape, last, interleaved ? pairs : 2);
  paired.push_back(interleaved ? 2 : pairs);
  const int side = interleaved ? last + 1 : last;
  // Each feature is itself times the cosine, plus its partner times the sine or minus that.
  const int from_end = interleaved ? -1 : -2;
  const Value features = reshape_to(x, paired);
  Value own = features * stack(std::array{cos, cos}, from_end);
  Value partners = flip_axes(features, 1U << side) * stack(std::array{-sin, sin}, from_end);
  if (own.tracked() || partners.tracked()) return reshape_to(own + partners, x.shape);
  return reshaped(add_reusing(std::move(own), std::move(partners)), x.shape);
}

Value rotary_embedding(const Value& x, const Value& cos, const Value& sin, bool interleaved) {
  const DType dtype = floating_dtype({&x, &cos, &sin});
  require(x.rank() > 0 && x.rank() < kMaxRank, "x must have from 1 to ", kMaxRank - 1,
          " axes, but is ", x.shape);
  require(cos.rank() > 0 && cos.shape == sin.shape,
          "cos and sin must have one shape, with an axis of angles, but are ", cos.shape, " and ",
          sin.shape);
  const int last = x.rank() - 1;
  const int64_t pairs = cos.shape.back();
  require(pairs <= x.shape[last] / 2 && broadcasts_to(cos.shape, with_size(x.shape, last, pairs)),
          "cos is ", cos.shape, ", but must broadcast to x, of shape ", x.shape,
          ", with at most one angle for every two features");
  return saving_narrow({x, cos, sin}, [dtype, last, pairs, interleaved](Values inputs) {
    const Value wide = astype(inputs[0], compute_type(dtype));
    const int64_t rest = wide.shape[last] - 2 * pairs;
    const Value turned =
        rotate(narrow(wide, last, 0, 2 * pairs), inputs[1], inputs[2], interleaved);
    if (rest == 0) return astype(turned, dtype);
    return astype(concatenate(std::array{turned, narrow(wide, last, 2 * pairs, rest)}, last),
                  dtype);
  });
}

const OpDefinitions kRotaryOps([](Registry& registry) {
  registry.define(
      "rotary_embedding(x, cos, sin, interleaved=false)", rotary_embedding, kDifferentiable,
      "Turns n pairs of features of x's last axis through the n angles on the last axis of cos and "
      "sin, whose other axes broadcast. Pair i is (i, i + n), or (2 i, 2 i + 1) if interleaved. "
      "Further features stay as they are.");
});

}  // namespace
}  // namespace tn
