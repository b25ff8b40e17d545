#include "autograd/composite.h"

#include "autograd/gradients.h"

namespace tn {

void differentiate(Backward& back, const Composite& composite) {
  // Each needed input gets a new node. That tells apart two inputs that are one array, and keeps
  // the inner walk from going further back, since everything behind is older.
  std::vector<Value> inputs;
  std::vector<Value> targets;
  for (size_t i = 0; i < back.input_count(); ++i) {
    Value& input = inputs.emplace_back(back.input(i));
    if (!back.needs(i)) continue;
    input = tracked_anyway(record_conversion(input, input));
    targets.push_back(input);
  }

  std::vector<Value> roots;
  std::vector<Value> seeds;
  std::vector<Value> results = composite(inputs);
  for (size_t i = 0; i < results.size(); ++i) {
    Value& seed = back.grads.empty() ? back.grad : back.grads[i];
    if (!results[i].tracked() || !seed.defined()) continue;
    roots.push_back(std::move(results[i]));
    seeds.push_back(std::move(seed));
  }

  std::vector<Value> found =
      sparse_gradients(roots, seeds, targets, {.records = back.is_recorded(), .is_inner = true});
  for (size_t i = 0, next = 0; i < back.input_count(); ++i) {
    if (back.needs(i)) back.set(i, std::move(found[next++]));
  }
}

std::vector<Value> record_composite(std::vector<Value> results, Values inputs,
                                    Composite composite) {
  const std::vector<Source> sources = sources_of(inputs, true);
  auto backward = [composite = std::move(composite)](Backward& back) {
    differentiate(back, composite);
  };
  if (results.size() != 1) return record_jointly(std::move(results), sources, std::move(backward));
  results[0] = record(results[0], sources, std::move(backward));
  return results;
}

bool records_16_bits(Values inputs) {
  const auto is_narrow = [](const Value& input) {
    return input.defined() && is_floating(input.dtype) && input.dtype != compute_type(input.dtype);
  };
  return std::ranges::any_of(inputs, &Value::tracked) && std::ranges::any_of(inputs, is_narrow);
}

std::vector<Value> record_for_recomputing(Values inputs, const Composite& composite) {
  std::vector<Value> plain;
  plain.reserve(inputs.size());
  for (const Value& input : inputs) plain.emplace_back(input.untracked());
  return record_composite(composite(plain), inputs, composite);
}

}  // namespace tn
