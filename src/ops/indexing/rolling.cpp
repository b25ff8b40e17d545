// Shifts the entries of axes round in a circle.
#include "array/backend.h"
#include "array/view.h"
#include "autograd/record.h"
#include "dispatch/registry.h"
#include "ops/core/shapes.h"

namespace tn {
namespace {

// Moves the last `shift` entries of an axis to its front.
Tensor rolled(const Tensor& x, int axis, int64_t shift) {
  const int64_t rest = x.shape[axis] - shift;
  Tensor result = empty_like(x);
  result.backend().copy(view::narrow(result, axis, 0, shift), view::narrow(x, axis, rest, shift));
  result.backend().copy(view::narrow(result, axis, shift, rest), view::narrow(x, axis, 0, rest));
  return result;
}

Value roll_axis(const Value& x, int axis, int64_t given_shift) {
  const int64_t size = x.shape[axis];
  if (x.size() == 0 || given_shift % size == 0) return x;
  const int64_t shift = (given_shift % size + size) % size;
  return record_linear(rolled(x, axis, shift), x,
                       [=](const Value& grad) { return roll_axis(grad, axis, -shift); });
}

Value roll(const Value& x, Ints shifts, std::optional<Ints> axes) {
  const size_t count = axes ? axes->size() : 1;
  require(shifts.size() == 1 || shifts.size() == count,
          "needs one shift, or one for each axis that is named, but shifts is ", shifts);
  if (!axes) return reshape_to(roll_axis(reshape_to(x, {x.size()}), 0, shifts[0]), x.shape);
  Value result = x;
  for (size_t i = 0; i < count; ++i) {
    result = roll_axis(result, to_axis((*axes)[i], x.rank()), shifts[i % shifts.size()]);
  }
  return result;
}

const OpDefinitions kRollingOps([](Registry& registry) {
  registry.define("roll(x, shifts, axes=none)", roll, kDifferentiable | kTakesComplex,
                  "x shifted along the axes, or else flattened and shifted. What leaves one end "
                  "comes back at the other.");
});

}  // namespace
}  // namespace tn
