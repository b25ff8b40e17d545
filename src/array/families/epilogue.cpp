#include "array/families/epilogue.h"

#include "array/backend.h"
#include "array/families/map.h"
#include "array/view.h"
#include "math/pointwise.h"

namespace tn {

void apply_epilogue(const Tensor& y, const Epilogue& epilogue, int bias_axis) {
  const auto apply = [&](int op, const MapInputs& inputs) {
    y.backend().run(family::Map{{op, math::kValuePart}, y.dtype, y, inputs});
  };
  const auto apply_vector = [&](int op, Tensor vector) {
    if (!vector.defined()) return;
    while (vector.rank() < y.rank() - bias_axis) vector = view::insert_axis(vector, 1);
    apply(op, {{&y}, {&vector}});
  };
  apply_vector(math::kNumberOf<math::Add>, epilogue.bias);
  apply_vector(math::kNumberOf<math::Multiply>, epilogue.scale);
  apply_vector(math::kNumberOf<math::Add>, epilogue.shift);
  if (epilogue.residual.defined()) apply(math::kNumberOf<math::Add>, {{&y}, {&*epilogue.residual}});
  if (epilogue.activation != Epilogue::kNoActivation) apply(epilogue.activation, {{&y}});
}

}  // namespace tn
