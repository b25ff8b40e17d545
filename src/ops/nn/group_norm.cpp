// Normalisation over groups of each image's channels.
#include "array/families/group_norm.h"
#include "array/compute.h"
#include "autograd/composite.h"
#include "autograd/conversions.h"
#include "dispatch/registry.h"
#include "ops/core/pointwise.h"
#include "ops/core/promotion.h"
#include "ops/core/shapes.h"
#include "ops/nn/batch_norm.h"
#include "ops/nn/row_norms.h"

namespace tn {
namespace {

int64_t channels_of(const Tensor& x) {
  require(x.rank() >= 2, "x must be (batch, channels, ...), but is ", x.shape);
  return x.shape[1];
}

Value group_norm(const Value& x, int64_t groups, const Value& gamma, const Value& beta,
                 double epsilon) {
  const DType dtype = normalized_dtype(x, {&gamma, &beta});
  const int64_t channels = channels_of(x);
  require(groups > 0 && channels % groups == 0, "the ", channels, " channels of x, of shape ",
          x.shape, ", cannot be divided into ", groups, " groups");
  const auto check = [&](const char* name, const Value& factor) {
    require(!factor.defined() || factor.shape == Dims{channels}, name, " is ", factor.shape,
            ", but x, of shape ", x.shape, ", needs (", channels, ")");
  };
  check("gamma", gamma);
  check("beta", beta);

  // Each group of each image is a row.
  const int64_t count = x.size() == 0 ? 0 : x.shape[0] * groups;
  const Dims lines{count, count == 0 ? 0 : x.size() / count};
  const Dims per_channel = with_size(Dims(x.rank(), 1), 1, channels);
  const auto composite = [dtype, lines, per_channel, epsilon](Values inputs) {
    const Value matrix = reshape_to(astype(inputs[0], compute_type(dtype)), lines);
    Value y = reshape_to(standardize_rows(matrix, epsilon), inputs[0].shape);
    if (inputs[1].defined()) y = y * reshape_to(inputs[1], per_channel);
    if (inputs[2].defined()) y = y + reshape_to(inputs[2], per_channel);
    return astype(y, dtype);
  };
  const Value inputs[] = {x, gamma, beta};
  // The composite would first copy such images into rows.
  if (x.size() > 0 && !x.is_row_major() && has_order(x, channels_last_order(x.rank()))) {
    const family::GroupNorm call{x, gamma, beta, groups, checked_epsilon(epsilon, dtype), dtype};
    if (x.backend().offers(call))
      return record_composite({x.backend().run(call)}, inputs, as_composite(composite))[0];
  }
  return saving_narrow(inputs, composite);
}

Value instance_norm(const Value& x, const Value& gamma, const Value& beta, double epsilon) {
  return group_norm(x, std::max<int64_t>(channels_of(x), 1), gamma, beta, epsilon);
}

const OpDefinitions kGroupNormOps([](Registry& registry) {
  registry.define(
      "group_norm(x, groups, gamma=none, beta=none, epsilon=1e-5)", group_norm, kDifferentiable,
      "(x - mean) / sqrt(variance + epsilon) * gamma + beta for x of (batch, channels, ...), with "
      "the mean and biased variance of each group of channels of each image. gamma and beta have "
      "an element for each channel.");
  registry.define("instance_norm(x, gamma=none, beta=none, epsilon=1e-5)", instance_norm,
                  kDifferentiable, "group_norm with a group for each channel.");
});

}  // namespace
}  // namespace tn
