#include "ops/core/assignment.h"

#include "array/compute.h"
#include "array/sightlines.h"
#include "array/view.h"
#include "autograd/conversions.h"
#include "autograd/record.h"
#include "dispatch/registry.h"
#include "ops/core/promotion.h"
#include "ops/core/shapes.h"

namespace tn {

Tensor writable(const Target& x) { return x.expendable ? x.untracked() : clone(x); }

Tensor writable(const Target& x, const Tensor& part) {
  if (!x.expendable_where_unseen || !Sightlines::is_unseen(part)) return writable(x);
  x.storage.note_write();
  return x.untracked();
}

Value as_elements_of(const Tensor& model, const Operand& value, const Dims& shape) {
  if (!value.defined()) {
    check_fits(value.scalar, model.dtype);
    return full({}, value.scalar, model.dtype, model.backend());
  }
  // As in NumPy's assignment, leading axes of size 1 are no obstacle.
  Dims trimmed = value.shape;
  while (trimmed.size() > shape.size() && trimmed[0] == 1) trimmed.erase(0);
  require(broadcasts_to(trimmed, shape), "values of shape ", value.shape,
          " do not broadcast to shape ", shape);
  return to_device(astype(reshape_to(value, trimmed), model.dtype), model.backend());
}

namespace {

Value copy(const Value& x) { return x; }

Value stop_gradient(const Value& x) { return x.untracked(); }

Value assign(const Value& x, const Operand& value) {
  const Value elements = as_elements_of(x, value, x.shape);
  return record(view::broadcast(elements, x.shape), {x, elements},
                [](Backward& back) { back.set(1, back.grad); });
}

const OpDefinitions kAssignmentOps([](Registry& registry) {
  registry.define(
      "copy(x)", copy, kDifferentiable | kTakesComplex,
      "An independent array with x's value. Memory is copied only when one of them is written.");
  registry.define("stop_gradient(x)", stop_gradient, kNoGradient | kTakesComplex,
                  "x's value, without its history.");
  registry.define("astype(x, dtype)", astype, kDifferentiable | kTakesComplex,
                  "x in another dtype. A float becomes an integer by truncation, with NaN as 0, "
                  "and integers wrap. A complex array cannot become real.");
  registry.define("to_device(x, device)", to_device, kDifferentiable | kTakesComplex,
                  "x on another device.");
  registry.define("assign(x, value)", assign, kDifferentiable | kTakesComplex | kCrossesDevices,
                  "value in x's shape and dtype, on x's device. In place, this copies into x.");
});

}  // namespace
}  // namespace tn
