// Medians and percentiles.
#include "array/compute.h"
#include "array/view.h"
#include "autograd/conversions.h"
#include "dispatch/registry.h"
#include "ops/core/pointwise.h"
#include "ops/core/reductions.h"
#include "ops/core/sorting.h"
#include "ops/indexing/along_axis.h"

namespace tn {
namespace {

Value percentile(const Value& x, double q, Axes axes, bool keepdims) {
  require(q >= 0 && q <= 100, "q is ", q, ", but must be from 0 to 100");
  const Fold fold(x.shape, axes, keepdims);
  const Value lines = as_lines(x, fold.mask);
  const int last = lines.rank() - 1;
  const int64_t length = lines.shape[last];
  require(length > 0, "x is ", x.shape, ", and an empty axis has no median or percentile");

  const double place = q * static_cast<double>(length - 1) / 100;
  const auto below = static_cast<int64_t>(place);
  const double share = place - static_cast<double>(below);
  const Tensor places = places_by_rank(lines, last, false, below, share > 0 ? 2 : 1);
  const auto found_at = [&](const Tensor& at) {
    return astype(gather_along(lines, at, last), DType::kFloat64);
  };
  Value result = found_at(view::narrow(places, last, 0, 1));
  if (share > 0) {
    const Value above = found_at(view::narrow(places, last, 1, 1));
    result = where(apply<math::Equal>(result, above), result, result * (1 - share) + above * share);
  }
  if (is_floating(x.dtype)) {
    const Value greatest = found_at(places_by_rank(lines, last, true, 0, 1));
    result = where(apply<math::IsNan>(greatest), greatest, result);
  }
  return fold.finish(result, is_floating(x.dtype) ? x.dtype : DType::kFloat32);
}

Value median(const Value& x, Axes axes, bool keepdims) { return percentile(x, 50, axes, keepdims); }

const OpDefinitions kPercentilesOps([](Registry& registry) {
  registry.define(
      "percentile(x, q, axes=none, keepdims=false)", percentile, kDifferentiable,
      "The value q percent of the way through the sorted elements of the axes, or else of all, "
      "interpolated linearly. NaN propagates. Integers and bools give float32.");
  registry.define("median(x, axes=none, keepdims=false)", median, kDifferentiable,
                  "The 50th percentile: the middle element, or the mean of the middle two.");
});

}  // namespace
}  // namespace tn
