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
  if (epilogue.bias.defined()) {
    Tensor bias = epilogue.bias;
    while (bias.rank() < y.rank() - bias_axis) bias = view::insert_axis(bias, 1);
    apply(math::kNumberOf<math::Add>, {{&y}, {&bias}});
  }
  if (epilogue.residual.defined()) apply(math::kNumberOf<math::Add>, {{&y}, {&*epilogue.residual}});
  if (epilogue.activation != Epilogue::kNoActivation) apply(epilogue.activation, {{&y}});
}

}  // namespace tn
