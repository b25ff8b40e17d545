#include "autograd/record.h"

namespace tn {
namespace {

Recipe recipe_of(Sources inputs, BackwardFunction backward) {
  Recipe recipe{.backward = std::move(backward)};
  recipe.inputs.resize(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    recipe.inputs[i].node = inputs[i].value->node;
    if (inputs[i].is_saved) recipe.inputs[i].saved = inputs[i].value->untracked();
  }
  return recipe;
}

std::vector<Value> join(std::vector<Value> results, Recipe recipe) {
  const auto count = static_cast<int>(results.size());
  const auto joint = std::make_shared<Node>(count, std::move(recipe));
  for (int place = 0; place < count; ++place) {
    results[place] = joint_result(results[place], joint, place);
  }
  return results;
}

}  // namespace

std::vector<Source> sources_of(Values inputs, bool are_saved) {
  std::vector<Source> sources;
  sources.reserve(inputs.size());
  for (const Value& input : inputs) sources.emplace_back(input, are_saved);
  return sources;
}

Value make_node(Tensor result, Sources inputs, BackwardFunction backward, Saves saves) {
  Recipe recipe = recipe_of(inputs, std::move(backward));
  if (saves == Saves::kResult) recipe.saved_results.push_back(result);
  NodePtr node = std::make_shared<Node>(result, std::move(recipe));
  return {std::move(result), std::move(node)};
}

std::vector<Value> record_jointly(std::vector<Value> results, Sources inputs,
                                  BackwardFunction backward, Saves saves) {
  if (results.empty() || !any_tracked(inputs)) return results;
  Recipe recipe = recipe_of(inputs, std::move(backward));
  if (saves == Saves::kResult) recipe.saved_results.assign(results.begin(), results.end());
  return join(std::move(results), std::move(recipe));
}

std::vector<Value> record_pieces(std::vector<Value> pieces, const Value& whole,
                                 BackwardFunction backward) {
  if (pieces.empty() || !whole.tracked()) return pieces;
  return join(std::move(pieces),
              {.inputs = {{whole.node}}, .backward = std::move(backward), .is_lasting = true});
}

Value tracked_anyway(const Value& value) {
  if (value.tracked() || !is_inexact(value.dtype)) return value;
  return make_node(value, {}, [](Backward& /*back*/) {});
}

Value without_derivative(Tensor result, const std::vector<Source>& inputs, std::string reason) {
  return record(std::move(result), inputs, [reason = std::move(reason)](Backward& /*back*/) {
    fail(ErrorKind::kUnsupported, reason);
  });
}

}  // namespace tn
