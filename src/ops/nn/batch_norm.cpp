#include "ops/nn/batch_norm.h"

#include <algorithm>
#include <limits>

#include "array/compute.h"
#include "array/families/normalize.h"
#include "autograd/composite.h"
#include "autograd/conversions.h"
#include "dispatch/binding.h"
#include "dispatch/registry.h"
#include "ops/core/pointwise.h"
#include "ops/core/promotion.h"
#include "ops/core/reductions.h"
#include "ops/core/shapes.h"

namespace tn {
namespace {

// The order in which the arrays are recorded.
enum Role { kX, kGamma, kBeta, kMean, kVariance };

struct Settings {
  int axis;
  double epsilon;
  bool from_batch;  // whether the mean and the variance come from x
};

void check_per_channel(const char* name, const Tensor* vector, const Tensor& x, int axis) {
  if (vector == nullptr || !vector->defined()) return;
  require(vector->shape == Dims{x.shape[axis]}, name, " is ", vector->shape, ", but axis ", axis,
          " of x, of shape ", x.shape, ", needs (", x.shape[axis], ")");
  require(is_floating(vector->dtype), name, " must be floating, but is ", vector->dtype);
}

Value normalize_in_ops(Values inputs, Settings settings, DType compute) {
  Value y = astype(inputs[kX], compute);
  const Dims per_channel = with_size(Dims(y.rank(), 1), settings.axis, y.shape[settings.axis]);
  const auto vector = [&](Role role) {
    return reshape_to(astype(inputs[role], compute), per_channel);
  };
  const Dims others = axes_in(~(1U << settings.axis), y.rank());
  y = y - (settings.from_batch ? mean(y, others, true) : vector(kMean));
  const Value variance =
      settings.from_batch ? mean(apply<math::Square>(y), others, true) : vector(kVariance);
  y = y / apply<math::Sqrt>(variance + settings.epsilon);
  if (inputs[kGamma].defined()) y = y * vector(kGamma);
  return inputs[kBeta].defined() ? y + vector(kBeta) : y;
}

void fused_backward(Backward& back, Settings settings) {
  const Value x = back.input(kX);
  const Value gamma = back.input(kGamma);
  const Value variance = back.input(kVariance);
  auto [of_x, of_gamma, of_beta] = x.backend().run(
      family::NormalizeGrad{back.grad,
                            x,
                            {settings.axis, settings.epsilon, back.input(kMean), variance, gamma},
                            settings.from_batch,
                            back.needs(kX),
                            back.grad.dtype});
  if (back.needs(kMean) || back.needs(kVariance)) {
    const Operand scale = gamma.defined() ? Operand(gamma) : Operand(1);
    const Value spread = astype(variance, of_beta.dtype) + settings.epsilon;
    back.set(kMean, of_beta * scale / apply<math::Sqrt>(spread) * -1);
    back.set(kVariance, of_gamma * scale / spread * -0.5);
  }
  back.set(kX, Value(std::move(of_x)));
  back.set(kGamma, Value(std::move(of_gamma)));
  back.set(kBeta, Value(std::move(of_beta)));
}

// Without a mean and a variance, x's own are used, and `running` moves toward them.
Value normalize(const Value& x, const Value& gamma, const Value& beta, const Value& mean,
                const Value& variance, int axis, double epsilon, const RunningAverages& running) {
  const DType dtype = normalized_dtype(x, {&mean, &variance, &gamma, &beta});
  epsilon = checked_epsilon(epsilon, dtype);
  check_per_channel("mean", &mean, x, axis);
  check_per_channel("variance", &variance, x, axis);
  check_per_channel("gamma", &gamma, x, axis);
  check_per_channel("beta", &beta, x, axis);
  if (x.size() == 0) {
    return record(cast(x, dtype), {x, gamma, beta, mean, variance}, [](Backward& /*back*/) {});
  }

  const Settings settings{axis, epsilon, !mean.defined()};
  Normalized result = x.backend().run(
      family::Normalize{x, {axis, epsilon, mean, variance, gamma, beta}, running, dtype});
  const Value batch_mean = std::move(result.mean);
  const Value batch_variance = std::move(result.variance);
  const auto backward =
      fused_or_composite([settings](Backward& back) { fused_backward(back, settings); },
                         [settings, dtype](Values inputs) {
                           return normalize_in_ops(inputs, settings, compute_type(dtype));
                         });
  return record(
      std::move(result.y),
      {saved(x), saved(gamma), saved(beta), saved(settings.from_batch ? batch_mean : mean),
       saved(settings.from_batch ? batch_variance : variance)},
      backward);
}

}  // namespace

double checked_epsilon(double epsilon, DType dtype) {
  require(epsilon >= 0, "epsilon is ", epsilon, ", but it cannot be negative");
  if (epsilon == 0 || dtype == DType::kFloat64) return epsilon;
  return std::max<double>(epsilon, std::numeric_limits<float>::min());
}

Value standardize(const Value& x, int axis, double epsilon) {
  return normalize(x, {}, {}, {}, {}, axis, epsilon, {});
}

namespace {

Value batch_norm(const Value& x, const Value& mean, const Value& variance, const Value& gamma,
                 const Value& beta, double epsilon, int64_t axis) {
  return normalize(x, gamma, beta, mean, variance, to_axis(axis, x.rank()), epsilon, {});
}

Value batch_norm_train(const Value& x, Written running_mean, Written running_variance,
                       const Value& gamma, const Value& beta, double momentum, double epsilon,
                       int64_t given_axis) {
  require(momentum >= 0 && momentum <= 1, "momentum is ", momentum, ", but must be from 0 to 1");
  const DType dtype = normalized_dtype(x, {&gamma, &beta});
  const int axis = to_axis(given_axis, x.rank());
  check_per_channel("running_mean", running_mean, x, axis);
  check_per_channel("running_variance", running_variance, x, axis);
  // A 16-bit result is rounded after the kernel has run, and memory may run out then. The kernel
  // moves copies of the vectors in that case, so that a refused call changes nothing.
  const auto staged = [&](Written vector) {
    if (vector == nullptr) return Tensor();
    return compute_type(dtype) == dtype ? *vector : clone(*vector);
  };
  Tensor new_mean = staged(running_mean);
  Tensor new_variance = staged(running_variance);
  RunningAverages running{.momentum = momentum};
  if (running_mean != nullptr) running.mean = new_mean;
  if (running_variance != nullptr) running.variance = new_variance;
  Value y = normalize(x, gamma, beta, {}, {}, axis, epsilon, running);
  if (running_mean != nullptr) *running_mean = std::move(new_mean);
  if (running_variance != nullptr) *running_variance = std::move(new_variance);
  return y;
}

const OpDefinitions kBatchNormOps([](Registry& registry) {
  registry.define(
      "batch_norm(x, mean, variance, gamma=none, beta=none, epsilon=1e-5, axis=1)", batch_norm,
      kDifferentiable,
      "(x - mean) / sqrt(variance + epsilon) * gamma + beta, with vectors along the axis.");
  registry.define(
      "batch_norm_train(x, running_mean=none, running_variance=none, gamma=none, beta=none, "
      "momentum=0.9, epsilon=1e-5, axis=1)",
      batch_norm_train, kDifferentiable,
      "batch_norm with x's own mean and biased variance. The running vectors keep the share "
      "`momentum` of their value, and take the rest from the mean and the unbiased variance.");
});

}  // namespace
}  // namespace tn
