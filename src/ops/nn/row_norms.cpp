#include "ops/nn/row_norms.h"

#include "array/compute.h"
#include "array/families/row_norm.h"
#include "autograd/composite.h"
#include "autograd/conversions.h"
#include "dispatch/registry.h"
#include "ops/core/pointwise.h"
#include "ops/core/promotion.h"
#include "ops/core/reductions.h"
#include "ops/core/shapes.h"
#include "ops/nn/batch_norm.h"

namespace tn {
namespace {

struct RowNormSettings {
  bool centres;
  double epsilon;
  DType dtype;
};

// Takes the matrix, gamma and beta.
Value normalize_rows_in_ops(Values inputs, RowNormSettings settings) {
  Value y = astype(inputs[0], compute_type(settings.dtype));
  if (settings.centres) {
    // Each row is a channel of a batch norm.
    y = standardize(y, 0, settings.epsilon);
    y = record_conversion(row_major(y), y);
  } else if (y.size() > 0) {
    y = y * apply<math::Rsqrt>(mean(apply<math::Square>(y), Dims{1}, true) + settings.epsilon);
  }
  if (inputs[1].defined()) y = y * inputs[1];
  if (inputs[2].defined()) y = y + inputs[2];
  return astype(y, settings.dtype);
}

Value normalize_rows(const Value& matrix, const Value& gamma, const Value& beta,
                     RowNormSettings settings) {
  settings.epsilon = checked_epsilon(settings.epsilon, settings.dtype);
  const Value inputs[] = {matrix, gamma, beta};
  const auto composite = [settings](Values given) {
    return normalize_rows_in_ops(given, settings);
  };
  const family::RowNorm call{
      {matrix, gamma, settings.centres, settings.epsilon}, beta, settings.dtype};
  if (matrix.size() == 0 || !matrix.backend().offers(call)) return saving_narrow(inputs, composite);
  const auto backward = [settings](Backward& back) {
    const Value x = back.input(0);
    auto [of_x, of_gamma, of_beta] = x.backend().run(
        family::RowNormGrad{back.grad, {x, back.input(1), settings.centres, settings.epsilon}});
    back.set(0, Value(std::move(of_x)));
    back.set(1, Value(std::move(of_gamma)));
    back.set(2, Value(std::move(of_beta)));
  };
  return record(matrix.backend().run(call), sources_of(inputs, true),
                fused_or_composite(backward, composite));
}

Value normalize_last_axes(const Value& x, Ints shape, const Value& gamma, const Value& beta,
                          bool centres, double epsilon) {
  const DType dtype = normalized_dtype(x, {&gamma, &beta});
  require(!shape.empty() && std::ssize(shape) <= x.rank() &&
              std::ranges::equal(shape, Ints(x.shape).last(shape.size())),
          "shape ", shape, " must be the last axes of x, which is ", x.shape);
  const int64_t length = element_count(shape);
  const auto vector = [&](const char* name, const Value& factor) {
    if (!factor.defined()) return factor;
    require(factor.shape == Dims(shape), name, " is ", factor.shape,
            ", but must have the normalised shape ", shape);
    return reshape_to(factor, {length});
  };
  const Value scale = vector("gamma", gamma);
  const Value shift = vector("beta", beta);
  const int64_t rows = element_count(Ints(x.shape).first(x.rank() - shape.size()));
  return reshape_to(
      normalize_rows(reshape_to(x, {rows, length}), scale, shift, {centres, epsilon, dtype}),
      x.shape);
}

Value layer_norm(const Value& x, Ints shape, const Value& gamma, const Value& beta,
                 double epsilon) {
  return normalize_last_axes(x, shape, gamma, beta, true, epsilon);
}

Value rms_norm(const Value& x, Ints shape, const Value& gamma, double epsilon) {
  return normalize_last_axes(x, shape, gamma, {}, false, epsilon);
}

const OpDefinitions kRowNormOps([](Registry& registry) {
  registry.define("layer_norm(x, shape, gamma=none, beta=none, epsilon=1e-5)", layer_norm,
                  kDifferentiable,
                  "(x - mean) / sqrt(variance + epsilon) * gamma + beta, with the mean and biased "
                  "variance over x's last axes. Those axes, gamma and beta have the given shape.");
  registry.define("rms_norm(x, shape, gamma=none, epsilon=1e-5)", rms_norm, kDifferentiable,
                  "x / sqrt(mean(x^2) + epsilon) * gamma, with the mean over x's last axes. Those "
                  "axes and gamma have the given shape.");
});

}  // namespace

Value standardize_rows(const Value& matrix, double epsilon) {
  return normalize_rows(matrix, {}, {}, {true, epsilon, matrix.dtype});
}

}  // namespace tn
