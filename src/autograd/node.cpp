#include "autograd/node.h"

#include <atomic>

namespace tn {
namespace {

// Recipes whose destruction was put off by a destructor further up this thread's stack.
struct Postponed {
  std::shared_ptr<Recipe> recipe;
  Postponed* next;
};
thread_local Postponed** postponed = nullptr;

thread_local Origin current_origin;

}  // namespace

OriginScope::OriginScope(Origin origin) : outer_(std::exchange(current_origin, origin)) {}
OriginScope::~OriginScope() { current_origin = outer_; }

uint64_t Node::next_serial() {
  static std::atomic<uint64_t> made{0};
  return made.fetch_add(1, std::memory_order_relaxed);
}

Node::Node(const Tensor& value, Recipe recipe, int place)
    : shape_(value.shape),
      dtype_(value.dtype),
      backend_(&value.backend()),
      place_(place),
      origin_(current_origin),
      recipe_(std::make_shared<Recipe>(std::move(recipe))) {}

Node::Node(int result_count, Recipe recipe)
    : joint_results_(result_count),
      origin_(current_origin),
      recipe_(std::make_shared<Recipe>(std::move(recipe))) {}

Node::Node(const Tensor& value, const std::shared_ptr<Variable>& gradient)
    : shape_(value.shape),
      dtype_(value.dtype),
      backend_(&value.backend()),
      is_leaf_(true),
      gradient_(gradient) {}

// Freeing a recipe frees the nodes of its inputs, and so on down a chain of any length. The
// outermost destructor does that in a loop, and those it sets off only hand it their recipes.
Node::~Node() {
  if (recipe_ == nullptr) return;
  if (postponed != nullptr) {
    auto* entry = new (std::nothrow) Postponed{std::move(recipe_), *postponed};
    if (entry != nullptr) *postponed = entry;
    return;
  }
  Postponed* waiting = nullptr;
  postponed = &waiting;
  recipe_.reset();
  while (waiting != nullptr) delete std::exchange(waiting, waiting->next);
  postponed = nullptr;
}

std::shared_ptr<Recipe> Node::recipe() const {
  const std::lock_guard lock(mutex_);
  return recipe_;
}

void Node::release() {
  std::shared_ptr<Recipe> dropped;
  const std::lock_guard lock(mutex_);
  dropped.swap(recipe_);
  mark_spent();
}

void Node::retire() {
  is_retired_ = true;
  release();
}

Value joint_result(const Tensor& result, const NodePtr& joint, int place) {
  if (!is_inexact(result.dtype)) return result;
  return {result, std::make_shared<Node>(result, Recipe{.inputs = {{joint}}}, place)};
}

}  // namespace tn
