// The optimisers' fused updates. Their formulas are in math/updates-inl.h.
#include <cmath>

#include "array/compute.h"
#include "array/families/update.h"
#include "dispatch/registry.h"

namespace tn {
namespace {

using math::UpdateKind;
using math::UpdateSettings;

struct State {
  const char* name;
  Written tensor;
};

void check_matches(const char* name, const Tensor& tensor, const Tensor& weight) {
  require(tensor.shape == weight.shape && tensor.dtype == weight.dtype, name, " is ", tensor,
          ", but weight is ", weight);
}

void check_finite(const char* name, double value) {
  require(std::isfinite(value), name, " is ", value, ", but must be finite");
}

void check_share(const char* name, double value) {
  require(value >= 0 && value <= 1, name, " is ", value, ", but must be from 0 to 1");
}

void update(UpdateKind kind, const UpdateSettings& settings, Tensor& weight, const Tensor& grad,
            const Tensor& skip, std::initializer_list<State> states) {
  require(!skip.defined() || (skip.dtype == DType::kBool && skip.size() == 1),
          "skip must be one bool, but is ", skip);
  require(is_floating(weight.dtype), "weight must be floating, but is ", weight);
  check_matches("grad", grad, weight);
  for (const State& state : states) check_matches(state.name, *state.tensor, weight);
  check_finite("weight_decay", settings.weight_decay);
  check_finite("rescale", settings.rescale);
  require(!std::isnan(settings.clip), "clip is nan");

  // What is written takes the weight's layout for good, so that only the first step copies it.
  const Dims order = stride_order(weight);
  weight = in_order(weight, order);
  const Tensor ordered_grad = in_order(grad, order);
  family::Update call{kind, settings, weight, ordered_grad, {}, skip};
  for (const State& state : states)
    call.state.push_back(*state.tensor = in_order(*state.tensor, order));
  weight.backend().run(call);
}

void sgd_update(Written weight, const Value& grad, Written velocity, double learning_rate,
                double momentum, double weight_decay, double rescale, double clip,
                const Value& skip) {
  check_finite("learning_rate", learning_rate);
  check_finite("momentum", momentum);
  const UpdateSettings settings{.rate = learning_rate,
                                .rescale = rescale,
                                .clip = clip,
                                .weight_decay = weight_decay,
                                .beta1 = momentum};
  if (velocity != nullptr) {
    return update(UpdateKind::kMomentum, settings, *weight, grad, skip, {{"velocity", velocity}});
  }
  require(momentum == 0, "momentum is ", momentum, ", which needs a velocity array");
  update(UpdateKind::kSgd, settings, *weight, grad, skip, {});
}

void adam_update(Written weight, const Value& grad, Written mean, Written variance,
                 double step_size, double beta1, double beta2, double epsilon, double weight_decay,
                 double rescale, double clip, double shrink, const Value& skip) {
  check_finite("step_size", step_size);
  check_share("beta1", beta1);
  check_share("beta2", beta2);
  check_finite("epsilon", epsilon);
  check_finite("shrink", shrink);
  update(UpdateKind::kAdam, {step_size, rescale, clip, weight_decay, shrink, beta1, beta2, epsilon},
         *weight, grad, skip, {{"mean", mean}, {"variance", variance}});
}

void nag_update(Written weight, const Value& grad, Written velocity, double learning_rate,
                double momentum, double weight_decay, double rescale, double clip,
                const Value& skip) {
  if (velocity == nullptr) {
    return sgd_update(weight, grad, velocity, learning_rate, momentum, weight_decay, rescale, clip,
                      skip);
  }
  check_finite("learning_rate", learning_rate);
  check_finite("momentum", momentum);
  update(UpdateKind::kNesterov, {learning_rate, rescale, clip, weight_decay, 0, momentum}, *weight,
         grad, skip, {{"velocity", velocity}});
}

void adagrad_update(Written weight, const Value& grad, Written history, double learning_rate,
                    double epsilon, double weight_decay, double rescale, double clip,
                    const Value& skip) {
  check_finite("learning_rate", learning_rate);
  check_finite("epsilon", epsilon);
  update(UpdateKind::kAdagrad, {learning_rate, rescale, clip, weight_decay, 0, 0, 0, epsilon},
         *weight, grad, skip, {{"history", history}});
}

void adadelta_update(Written weight, const Value& grad, Written mean_square,
                     Written mean_square_step, double rho, double epsilon, double weight_decay,
                     double rescale, double clip, const Value& skip) {
  check_share("rho", rho);
  check_finite("epsilon", epsilon);
  update(UpdateKind::kAdadelta, {0, rescale, clip, weight_decay, 0, 0, rho, epsilon}, *weight, grad,
         skip, {{"mean_square", mean_square}, {"mean_square_step", mean_square_step}});
}

void rmsprop_update(Written weight, const Value& grad, Written mean_square, Written mean,
                    Written velocity, double learning_rate, double rho, double momentum,
                    double epsilon, double weight_decay, double rescale, double clip,
                    const Value& skip) {
  check_finite("learning_rate", learning_rate);
  check_share("rho", rho);
  check_finite("momentum", momentum);
  check_finite("epsilon", epsilon);
  require((mean == nullptr) == (velocity == nullptr),
          "the centred form needs both mean and velocity, but only one was given");
  const UpdateSettings settings{learning_rate, rescale, clip,   weight_decay, 0,
                                momentum,      rho,     epsilon};
  if (mean != nullptr) {
    return update(UpdateKind::kCentredRmsProp, settings, *weight, grad, skip,
                  {{"mean_square", mean_square}, {"mean", mean}, {"velocity", velocity}});
  }
  require(momentum == 0, "momentum is ", momentum, ", which needs the mean and velocity arrays");
  update(UpdateKind::kRmsProp, settings, *weight, grad, skip, {{"mean_square", mean_square}});
}

const OpDefinitions kUpdatesOps([](Registry& registry) {
  registry.define(
      "sgd_update(weight, grad, velocity=none, learning_rate, momentum=0, weight_decay=0, "
      "rescale=1, clip=-1, skip=none)",
      sgd_update, kNoGradient,
      "velocity = momentum * velocity + learning_rate * g, and weight -= velocity. g is grad * "
      "rescale, kept within +-clip unless clip is negative, plus weight_decay * weight. "
      "If skip, an array of one bool, is true, this and every other update changes nothing.");
  registry.define(
      "adam_update(weight, grad, mean, variance, step_size, beta1=0.9, beta2=0.999, epsilon=1e-8, "
      "weight_decay=0, rescale=1, clip=-1, shrink=0, skip=none)",
      adam_update, kNoGradient,
      "Moves mean and variance toward g and g * g, with g as in sgd_update. Then weight = weight * "
      "(1 - shrink) - step_size * mean / (sqrt(variance) + epsilon). At step t, step_size is rate "
      "* sqrt(1 - beta2^t) / (1 - beta1^t); AdamW's shrink is rate * decay.");
  registry.define(
      "nag_update(weight, grad, velocity=none, learning_rate, momentum=0, weight_decay=0, "
      "rescale=1, clip=-1, skip=none)",
      nag_update, kNoGradient,
      "Nesterov's step, with g as in sgd_update: velocity = momentum * velocity + g, and weight -= "
      "learning_rate * (g + momentum * velocity).");
  registry.define(
      "adagrad_update(weight, grad, history, learning_rate, epsilon=1e-8, weight_decay=0, "
      "rescale=1, clip=-1, skip=none)",
      adagrad_update, kNoGradient,
      "history += g * g, with g as in sgd_update, and weight -= learning_rate * g / sqrt(history + "
      "epsilon).");
  registry.define(
      "adadelta_update(weight, grad, mean_square, mean_square_step, rho=0.9, epsilon=1e-8, "
      "weight_decay=0, rescale=1, clip=-1, skip=none)",
      adadelta_update, kNoGradient,
      "Moves mean_square toward g * g, with g as in sgd_update, keeping the share rho. Takes from "
      "weight the step g * sqrt((mean_square_step + epsilon) / (mean_square + epsilon)), and moves "
      "mean_square_step toward its square.");
  registry.define(
      "rmsprop_update(weight, grad, mean_square, mean=none, velocity=none, learning_rate, rho=0.9, "
      "momentum=0, epsilon=1e-8, weight_decay=0, rescale=1, clip=-1, skip=none)",
      rmsprop_update, kNoGradient,
      "Moves mean_square toward g * g, with g as in sgd_update, keeping the share rho, and takes "
      "learning_rate * g / sqrt(mean_square + epsilon) from weight. With mean and velocity it is "
      "centred: mean moves toward g, its square comes off mean_square under the root, and the step "
      "has momentum.");
});

}  // namespace
}  // namespace tn
