// The one place from which debugging tools and tracers see every call of an op.
#pragma once

#include "base/function_ref.h"
#include "dispatch/op.h"

namespace tn {

// A call whose arguments have been checked, and whose written arrays are locked.
class ObservedCall {
 public:
  // One of the results, or an array that was written. `suffix` tells it from the others.
  struct Output {
    std::string suffix;
    Value value;
    const Variable* array;  // that holds it
  };

  virtual const Op& op() const = 0;
  // One for each parameter.
  virtual std::span<const Input> inputs() const = 0;
  // Calls `visit(parameter, array)` for each array among the inputs.
  virtual void for_each_input(FunctionRef<void(const Param&, const Tensor&)> visit) = 0;
  // What the op's nodes will be given. It may be changed until the op runs.
  virtual Origin& origin() = 0;
  // Only once the op has run.
  virtual std::vector<Output> outputs() = 0;

 protected:
  ~ObservedCall() = default;
};

class CallObserver {
 public:
  virtual ~CallObserver() = default;

  // Asked before every call, so it must be cheap.
  virtual bool is_watching() const = 0;
  // Calls `proceed` once, which runs the op.
  virtual void observe(ObservedCall& call, FunctionRef<void()> proceed) = 0;
};

// Called before any op runs. The observer lives as long as the process, and one that is added
// later runs inside those that came before it.
void add_call_observer(CallObserver& observer);

}  // namespace tn
