// The one place from which the debugging tools see a backward pass.
#pragma once

#include "autograd/variable.h"
#include "base/function_ref.h"

namespace tn {

// A method that is given `proceed` calls it once, to do the work that it observes.
class GradientObserver {
 public:
  virtual ~GradientObserver() = default;

  // Asked before each step. Nothing else is called while the answer is no.
  virtual bool is_watching() const = 0;

  // The whole gradient of a node's value has arrived.
  virtual void observe_arrival(const Node& node, const Tensor& grad) = 0;
  // An op's backward function runs on `grads`, which it consumes, and its answers are added to
  // `totals`. Any of those may be undefined.
  virtual void observe_step(const Origin& origin, Values grads,
                            std::span<const Value* const> totals, FunctionRef<void()> proceed) = 0;
  // A leaf's gradient is stored in `target`, which consumes it.
  virtual void observe_deposit(const Variable& target, const Tensor& grad,
                               FunctionRef<void()> proceed) = 0;
};

// Called once, before any pass runs. The observer lives as long as the process.
void set_gradient_observer(GradientObserver& observer);
// Null unless it is watching.
GradientObserver* watching_gradient_observer();

}  // namespace tn
