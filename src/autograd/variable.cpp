#include "autograd/variable.h"

#include "array/compute.h"
#include "autograd/backward.h"

namespace tn {
namespace {

Tensor zeros_like(const Tensor& tensor) {
  return constant(tensor.shape, 0, tensor.dtype, tensor.backend());
}

}  // namespace

// A leaf that a recorded op wrote to is a plain leaf again once backward has been through that op.
// A result that retains its gradient keeps its history for as long as another pass could use it.
NodePtr Variable::current_node() const {
  if (history_ == nullptr) return leaf_;
  if (leaf_ == nullptr) return history_->is_retired() ? nullptr : history_;
  const bool is_over = retains_ ? history_->is_released() : history_->is_spent();
  return is_over ? leaf_ : history_;
}

Value Variable::snapshot(bool record) const {
  Value value;
  snapshot_into(value, record);
  return value;
}

void Variable::snapshot_into(Value& value, bool record) const {
  const std::lock_guard lock(mutex_);
  static_cast<Tensor&>(value) = tensor_;
  if (record) value.node = current_node();
}

Variable::Description Variable::describe() const {
  const std::lock_guard lock(mutex_);
  return {tensor_.dtype, tensor_.device(), tensor_.shape, leaf_ != nullptr,
          history_ != nullptr && current_node() != leaf_};
}

void Variable::set_requires_grad(bool on) {
  const std::lock_guard lock(mutex_);
  if (!on) {
    leaf_ = nullptr;
    gradient_ = nullptr;
  } else if (leaf_ == nullptr) {
    become_leaf(nullptr);
  }
  retains_ = false;
  history_ = nullptr;
}

void Variable::retain_grad() {
  const std::lock_guard lock(mutex_);
  if (leaf_ == nullptr) {
    become_leaf(history_ != nullptr && !history_->is_released() ? history_ : nullptr);
  } else if (!retains_ || current_node() == leaf_) {
    retains_ = false;
    history_ = nullptr;
  }
}

void Variable::become_leaf(const NodePtr& kept_history) {
  require(is_inexact(tensor_.dtype),
          "only a floating or complex array can require a gradient, but this is ", tensor_);
  auto gradient = std::make_shared<Variable>(zeros_like(tensor_));
  auto leaf = std::make_shared<Node>(tensor_, gradient);
  NodePtr fork;
  if (kept_history != nullptr) {
    const auto to_both = [](Backward& back) {
      back.set(0, back.grad);
      back.set(1, back.grad);
    };
    fork = std::make_shared<Node>(tensor_, Recipe{{{kept_history}, {leaf}}, to_both});
  }
  retains_ = fork != nullptr;
  history_ = std::move(fork);
  leaf_ = std::move(leaf);
  gradient_ = std::move(gradient);
}

VariablePtr Variable::gradient() const {
  const std::lock_guard lock(mutex_);
  if (gradient_ == nullptr) {
    fail(ErrorKind::kState, "this array, ", tensor_,
         ", has no gradient: make it require one before recording the ops that use it");
  }
  return gradient_;
}

void Variable::deposit(Tensor grad, Round round) {
  const std::lock_guard lock(mutex_);
  const bool adds = round == kAddRound || (round != kReplaceRound && round == round_);
  // The old value is passed as a copy, so that it survives a failed allocation.
  tensor_ = adds ? add_reusing(std::move(grad), tensor_) : std::move(grad);
  history_ = nullptr;
  if (round != kAddRound) round_ = round;
}

void Variable::set_zeros() {
  tensor_ = zeros_like(tensor_);
  history_ = nullptr;
}

void Variable::zero() {
  const std::lock_guard lock(mutex_);
  set_zeros();
}

void Variable::zero_unless_reached_by(Round round) {
  const std::lock_guard lock(mutex_);
  if (round == kReplaceRound || round == kAddRound || round == round_) return;
  set_zeros();
  round_ = round;
}

}  // namespace tn
