// Layer normalisation.
#include "array/compute.h"
#include "autograd/composite.h"
#include "autograd/conversions.h"
#include "dispatch/registry.h"
#include "ops/core/pointwise.h"
#include "ops/core/promotion.h"
#include "ops/core/shapes.h"
#include "ops/nn/batch_norm.h"

namespace tn {
namespace {

Value layer_norm(const Value& x, Ints shape, const Value& gamma, const Value& beta,
                 double epsilon) {
  const DType dtype = floating_dtype({&x, &gamma, &beta});
  require(!shape.empty() && std::ssize(shape) <= x.rank() &&
              std::ranges::equal(shape, Ints(x.shape).last(shape.size())),
          "shape ", shape, " must be the last axes of x, which is ", x.shape);
  const auto check = [&](const char* name, const Value& factor) {
    require(!factor.defined() || factor.shape == Dims(shape), name, " is ", factor.shape,
            ", but must have the normalised shape ", shape);
  };
  check("gamma", gamma);
  check("beta", beta);

  // Each line of x is a channel of a batch norm.
  const Dims lines{element_count(Ints(x.shape).first(x.rank() - shape.size())),
                   element_count(shape)};
  return saving_narrow({x, gamma, beta}, [dtype, lines, epsilon](Values inputs) {
    const Value matrix = reshape_to(astype(inputs[0], compute_type(dtype)), lines);
    const Value normalized = standardize(matrix, 0, epsilon);
    Value y = reshape_to(record_conversion(row_major(normalized), normalized), inputs[0].shape);
    if (inputs[1].defined()) y = y * inputs[1];
    if (inputs[2].defined()) y = y + inputs[2];
    return astype(y, dtype);
  });
}

const OpDefinitions kLayerNormOps([](Registry& registry) {
  registry.define("layer_norm(x, shape, gamma=none, beta=none, epsilon=1e-5)", layer_norm,
                  kDifferentiable,
                  "(x - mean) / sqrt(variance + epsilon) * gamma + beta, with the mean and biased "
                  "variance over x's last axes. Those axes, gamma and beta have the given shape.");
});

}  // namespace
}  // namespace tn
