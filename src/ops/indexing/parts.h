// Reading and replacing a part of an array, with gradients. A `View` is a function that picks the
// part from any tensor of the array's shape, without copying it.
#pragma once

#include "array/compute.h"
#include "array/sightlines.h"
#include "autograd/record.h"
#include "ops/core/assignment.h"

namespace tn {

template <class View>
Value take_part(const Value& x, const View& view);

// An array of `shape` that holds x as its part, and `filler` everywhere else.
template <class View>
Value embed_part(const Value& x, const Dims& shape, const Dims& order, Scalar filler,
                 const View& view) {
  Tensor whole = empty(shape, x.dtype, x.backend(), order);
  whole.backend().fill(whole, filler);
  whole.backend().copy(view(whole), x);
  return record_linear(std::move(whole), x,
                       [view](const Value& grad) -> Value { return take_part(grad, view); });
}

template <class View>
Value take_part(const Value& x, const View& view) {
  Tensor part = Sightlines::for_keeping(view(x));
  if (!x.tracked()) return part;
  return record_linear(
      std::move(part), x,
      [view, shape = x.shape, order = stride_order(x)](const Value& grad) -> Value {
        return embed_part(grad, shape, order, 0, view);
      });
}

// `elements` has the dtype of x, and broadcasts to the part.
template <class View>
Value replace_part(const Target& x, const Value& elements, const View& view) {
  Tensor result = writable(x, view(x));
  result.backend().copy(view(result), elements);
  return record(std::move(result), {x, elements}, [view](Backward& back) {
    const Value& grad = back.grad;
    if (back.needs(1)) back.set(1, take_part(grad, view));
    if (!back.needs(0)) return;
    back.set(0, replace_part(Target(grad), full({}, 0, grad.dtype, grad.backend()), view));
  });
}

}  // namespace tn
