#include "graph/export/activations.h"

#include <numbers>

#include "graph/export/step.h"

namespace tn::graph::exporting {

// The nodes are in the order that runtimes recognise and fuse.
Term activated(std::string_view name, Term x) {
  const auto relu6 = [](Term y) { return node("Clip", {y, number_like(y, 0), number_like(y, 6)}); };
  if (name == "relu") return node("Relu", {x});
  if (name == "relu6") return relu6(x);
  if (name == "hard_swish") return x * relu6(x + 3) / 6;
  if (name == "sigmoid") return node("Sigmoid", {x});
  if (name == "silu") return x * node("Sigmoid", {x});
  if (name == "tanh") return node("Tanh", {x});
  if (name == "gelu") return x * (node("Erf", {x / std::numbers::sqrt2}) + 1) * 0.5;
  if (name != "gelu_tanh") fail(ErrorKind::kInternal, "no translation of the activation ", name);
  const Term inner =
      (x + power(x, 3) * 0.044715) * (std::numbers::sqrt2 * std::numbers::inv_sqrtpi);
  return x * (node("Tanh", {inner}) + 1) * 0.5;
}

namespace {

const TranslationDefinitions kActivationTranslations([](Translations& all) {
  for (const char* name : {"relu6", "hard_swish", "silu", "gelu", "gelu_tanh"}) {
    all.define(name, [](const Step& step) { return activated(step.op_name(), step.wide(0)); });
  }
});

}  // namespace
}  // namespace tn::graph::exporting
