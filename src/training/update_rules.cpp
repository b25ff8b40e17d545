#include "training/update_rules.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace tn::training {
namespace {

Numbers as_they_are(const Numbers& settings, int64_t /*step*/) {
  Numbers numbers = settings;
  std::erase_if(numbers, [](const Number& number) {
    return number.name == "max_norm" || number.name == "mixed_precision";
  });
  return numbers;
}

// The correction of both moments' bias, folded into the step size and epsilon.
template <bool kDecoupled>
Numbers adam(const Numbers& settings, int64_t step) {
  const double rate = value_of(settings, "learning_rate");
  const double decay = value_of(settings, "weight_decay");
  const double beta1 = value_of(settings, "beta1");
  const double beta2 = value_of(settings, "beta2");
  const double spread = std::sqrt(1 - std::pow(beta2, static_cast<double>(step)));
  return {{"step_size", rate * spread / (1 - std::pow(beta1, static_cast<double>(step)))},
          {"beta1", beta1},
          {"beta2", beta2},
          {"epsilon", value_of(settings, "epsilon") * spread},
          kDecoupled ? Number{"shrink", rate * decay} : Number{"weight_decay", decay}};
}

std::vector<UpdateRule> make_rules() {
  const Number fast{"learning_rate", 0.01};
  const Number slow{"learning_rate", 0.001};
  const Number momentum{"momentum", 0};
  const Number beta1{"beta1", 0.9};
  const Number beta2{"beta2", 0.999};
  const Number rho{"rho", 0.9};
  const Number epsilon{"epsilon", 1e-8};
  const Number no_decay{"weight_decay", 0};
  const Number decay{"weight_decay", 0.01};
  const std::vector<std::string_view> moments{"mean", "variance"};
  const std::vector<std::string_view> squares{"mean_square", "mean_square_step"};
  std::vector<UpdateRule> rules{
      {"sgd", "sgd_update", {"velocity"}, {fast, momentum, no_decay}, as_they_are},
      {"nag", "nag_update", {"velocity"}, {fast, momentum, no_decay}, as_they_are},
      {"adam", "adam_update", moments, {slow, beta1, beta2, epsilon, no_decay}, adam<false>},
      {"adamw", "adam_update", moments, {slow, beta1, beta2, epsilon, decay}, adam<true>},
      {"adagrad", "adagrad_update", {"history"}, {fast, epsilon, no_decay}, as_they_are},
      {"adadelta", "adadelta_update", squares, {rho, epsilon, no_decay}, as_they_are},
      {"rmsprop", "rmsprop_update", {"mean_square"}, {slow, rho, epsilon, no_decay}, as_they_are}};
  for (UpdateRule& rule : rules) {
    rule.settings.push_back({"max_norm", 0});
    rule.settings.push_back({"mixed_precision", 0});
  }
  return rules;
}

template <class Named>
std::string names_of(const std::vector<Named>& items) {
  std::string names;
  for (const Named& item : items) names += text(names.empty() ? "" : ", ", item.name);
  return names;
}

}  // namespace

const UpdateRule& update_rule(std::string_view name) {
  // Never destroyed: other threads may still train while the process exits.
  static const auto& rules = *new std::vector<UpdateRule>(make_rules());
  const auto found = std::ranges::find(rules, name, &UpdateRule::name);
  require(found != rules.end(), "there is no rule ", in_quotes(name), "; the rules are ",
          names_of(rules));
  return *found;
}

double value_of(const Numbers& numbers, std::string_view name) {
  const auto found = std::ranges::find(numbers, name, &Number::name);
  return found != numbers.end() ? found->value : 0;
}

void change_setting(const UpdateRule& rule, Numbers& settings, std::string_view name,
                    double value) {
  const auto found = std::ranges::find(settings, name, &Number::name);
  if (found == settings.end()) {
    fail(ErrorKind::kArgument, rule.name, " has no setting ", in_quotes(name),
         "; its settings are ", names_of(settings));
  }
  if (name == "momentum" || name == "beta1" || name == "beta2" || name == "rho") {
    require(value >= 0 && value < 1, name, " is ", value, ", but must be at least 0 and below 1");
  } else if (name == "mixed_precision") {
    require(value == 0 || value == 1, name, " is ", value, ", but must be 0 or 1");
  } else if (name == "epsilon") {
    require(value > 0 && std::isfinite(value), name, " is ", value,
            ", but must be positive and finite");
  } else {
    require(value >= 0 && std::isfinite(value), name, " is ", value,
            ", but must be finite and at least 0");
  }
  found->value = value;
}

}  // namespace tn::training
