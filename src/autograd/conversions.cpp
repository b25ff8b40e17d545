#include "autograd/conversions.h"

#include "array/compute.h"
#include "array/view.h"
#include "autograd/record.h"

namespace tn {

Value astype(const Value& x, DType dtype) {
  if (!x.defined() || x.dtype == dtype) return x;
  return record_conversion(cast(x, dtype), x);
}

Value to_device(const Value& x, Backend& device) {
  if (!x.defined() || &x.backend() == &device) return x;
  return record_conversion(transfer(x, device), x);
}

Value broadcast(const Value& x, const Dims& shape) {
  return record_conversion(view::broadcast(x, shape), x);
}

Value unbroadcast(const Value& x, const Dims& shape) {
  if (x.shape == shape) return x;
  return record_linear(sum_to(x, shape), x,
                       [whole = x.shape](const Value& grad) { return broadcast(grad, whole); });
}

Value conform(Value grad, const Node& node) {
  if (is_complex(grad.dtype) && !is_complex(node.dtype())) {
    grad = record_conversion(view::remove_axis(view::as_real(grad), grad.rank()), grad);
  }
  if (grad.shape != node.shape()) grad = unbroadcast(grad, node.shape());
  if (grad.dtype != node.dtype()) grad = astype(grad, node.dtype());
  if (&grad.backend() != &node.backend()) grad = to_device(grad, node.backend());
  return grad;
}

void add_to(Value& total, Value term) {
  if (!term.defined()) return;
  if (!total.defined()) {
    total = std::move(term);
    return;
  }
  // Only the tensors are moved, so the nodes are still there to be recorded.
  Tensor sum = add_reusing(static_cast<Tensor&&>(total), static_cast<Tensor&&>(term));
  total = record(std::move(sum), {total, term}, [](Backward& back) {
    back.set(0, back.grad);
    back.set(1, back.grad);
  });
}

}  // namespace tn
