#include "autograd/walk.h"

#include <algorithm>
#include <optional>

#include "autograd/conversions.h"
#include "autograd/held.h"

namespace tn {
namespace {

std::string derivative_name(const Origin& origin) {
  if (origin.order == 0) return text("the gradient of ", origin.op);
  if (origin.order == 1) return text("the second derivative of ", origin.op);
  return text("the derivative of order ", origin.order + 1, " of ", origin.op);
}

}  // namespace

Walk::Walk(Values roots, Values targets, WalkOptions options)
    : roots_(roots), options_(options), ends_at_leaves_(targets.empty()) {
  uint64_t oldest_target = UINT64_MAX;
  for (const Value& target : targets)
    oldest_target = std::min(oldest_target, target.node->serial());
  explore(ends_at_leaves_ ? 0 : oldest_target);
  if (ends_at_leaves_) return;
  for (const Value& target : targets) {
    if (Visit* visit = find(target.node)) visit->is_target = true;
  }
  keep_paths_to_targets();
}

// Counts the uses of each node. Nothing behind the oldest target can lead to a target.
void Walk::explore(uint64_t oldest_target) {
  std::vector<std::pair<const Node*, Visit*>> unexplored;
  const auto reach = [&](const Node& node) -> Visit& {
    const auto [entry, is_new] = visits_.try_emplace(&node);
    if (is_new) unexplored.emplace_back(&node, &entry->second);
    return entry->second;
  };
  for (const Value& root : roots_) reach(*root.node);
  while (!unexplored.empty()) {
    const auto [node, visit] = unexplored.back();
    unexplored.pop_back();
    visit->is_target = ends_at_leaves_ && node->is_leaf();
    if (node->is_leaf() || (!ends_at_leaves_ && node->serial() <= oldest_target)) continue;
    visit->grads.resize(node->joint_results());
    visit->recipe = node->recipe();
    if (visit->recipe == nullptr && node->is_retired()) continue;
    if (visit->recipe == nullptr) {
      fail(ErrorKind::kState,
           "an earlier backward pass has released part of this graph; keep the graph in that pass "
           "(TN_KEEP_GRAPH), or cut the history of values that carry over (stop_gradient)");
    }
    for (const Recipe::Input& input : visit->recipe->inputs) {
      if (input.node != nullptr) ++reach(*input.node).awaited;
    }
  }
}

// Inputs are older than their users, so they are settled first. Every user of a node that stays
// also stays, which leaves its count of uses right.
void Walk::keep_paths_to_targets() {
  std::vector<std::pair<uint64_t, const Node*>> by_age;
  by_age.reserve(visits_.size());
  for (const auto& [node, visit] : visits_) by_age.emplace_back(node->serial(), node);
  std::ranges::sort(by_age);
  const auto stays = [&](const Recipe::Input& input) { return find(input.node) != nullptr; };
  for (const auto& [serial, node] : by_age) {
    Visit& visit = visits_.at(node);
    if (visit.recipe != nullptr && std::ranges::any_of(visit.recipe->inputs, stays)) continue;
    visit.recipe = nullptr;
    if (!visit.is_target) visits_.erase(node);
  }
}

Walk::Visit* Walk::find(const NodePtr& node) {
  if (node == nullptr) return nullptr;
  const auto found = visits_.find(node.get());
  return found == visits_.end() ? nullptr : &found->second;
}

GradientObserver* Walk::observer() const {
  return options_.is_inner ? nullptr : watching_gradient_observer();
}

void Walk::run(std::span<Value> seeds, FunctionRef<void(const Node&, Value)> arrive) {
  for (size_t i = 0; i < roots_.size(); ++i) {
    const NodePtr& root = roots_[i].node;
    Visit* visit = find(root);
    if (visit == nullptr) continue;
    if (visit->awaited == 0 && !visit->grad.defined()) ready_.push_back(root);
    add_to(visit->grad, conform(std::move(seeds[i]), *root));
  }
  while (!ready_.empty()) {
    const NodePtr node = std::move(ready_.back());
    ready_.pop_back();
    // Extracted, so that the saved values go as soon as this step is over.
    const auto entry = visits_.extract(node.get());
    Visit& visit = entry.mapped();
    GradientObserver* const watcher = visit.grad.defined() ? observer() : nullptr;
    if (watcher != nullptr) watcher->observe_arrival(*node, visit.grad);
    if (visit.is_target)
      arrive(*node, visit.recipe == nullptr ? std::move(visit.grad) : visit.grad);
    if (visit.recipe != nullptr) step(node, visit);
  }
}

void Walk::step(const NodePtr& node, Visit& visit) {
  const bool is_lasting = visit.recipe->is_lasting;
  if (options_.holds_graph && !is_lasting) {
    hold(node);
  } else if (!options_.keeps_graph && !options_.records && !is_lasting) {
    node->release();
  }
  const std::vector<Recipe::Input>& inputs = visit.recipe->inputs;
  if (node->place() != Node::kSoleResult) {
    add_to(find(inputs[0].node)->grads[node->place()], std::move(visit.grad));
  } else if (visit.grad.defined() || std::ranges::any_of(visit.grads, &Value::defined)) {
    try {
      GradientObserver* const watcher = observer();
      watcher == nullptr ? differentiate(node, visit)
                         : differentiate_observed(node, visit, *watcher);
    } catch (const Error& error) {
      if (options_.is_inner) throw;
      fail(error.kind(), derivative_name(node->origin()), ": ", error.what());
    }
  }
  // Inputs go on the stack in order, so weights, which come last, are finished first.
  for (const Recipe::Input& input : inputs) {
    Visit* const next = find(input.node);
    if (next != nullptr && --next->awaited == 0) ready_.push_back(input.node);
  }
}

void Walk::differentiate(const NodePtr& node, Visit& visit) {
  std::optional<OriginScope> scope;
  if (options_.records && !options_.is_inner) {
    Origin origin = node->origin();
    ++origin.order;
    scope.emplace(origin);
  }
  const std::vector<Recipe::Input>& inputs = visit.recipe->inputs;
  Backward back(node, *visit.recipe, options_.records);
  back.grad = std::move(visit.grad);
  back.grads = std::move(visit.grads);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (find(inputs[i].node) != nullptr) back.ask_for(i);
  }
  visit.recipe->backward(back);
  // An answer that is the gradient itself can be added to in place once this reference has gone.
  back.grad = {};
  back.grads.clear();
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!back.needs(i)) back.take(i);
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    Value answer = back.take(i);
    if (!answer.defined()) continue;
    add_to(find(inputs[i].node)->grad, conform(std::move(answer), *inputs[i].node));
  }
}

void Walk::differentiate_observed(const NodePtr& node, Visit& visit, GradientObserver& observer) {
  std::vector<const Value*> totals;
  for (const Recipe::Input& input : visit.recipe->inputs) {
    if (const Visit* next = find(input.node)) totals.push_back(&next->grad);
  }
  observer.observe_step(node->origin(), node->is_joint() ? visit.grads : Values(&visit.grad, 1),
                        totals, [&] { differentiate(node, visit); });
}

}  // namespace tn
