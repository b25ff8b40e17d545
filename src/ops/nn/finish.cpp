#include "ops/nn/finish.h"

#include "autograd/conversions.h"
#include "ops/core/pointwise.h"
#include "ops/core/promotion.h"
#include "ops/core/shapes.h"

namespace tn {
namespace {

int activation_named(std::string_view name) {
  using math::kNumberOf;
  std::string known;
  for (const int op : {kNumberOf<math::Relu>, kNumberOf<math::Relu6>, kNumberOf<math::HardSwish>,
                       kNumberOf<math::Gelu>, kNumberOf<math::GeluTanh>, kNumberOf<math::Silu>,
                       kNumberOf<math::Sigmoid>, kNumberOf<math::Tanh>}) {
    if (name == math::kPointwise.rules[op].name) return op;
    known += known.empty() ? "" : ", ";
    known += math::kPointwise.rules[op].name;
  }
  fail(ErrorKind::kArgument, "activation is ", in_quotes(name), ", but must be one of ", known);
}

}  // namespace

Finish::Finish(const Value& scale, const Value& shift, const Value& residual,
               std::optional<std::string_view> activation)
    : scale_(scale), shift_(shift), residual_(residual) {
  if (activation) activation_ = activation_named(*activation);
  require(scale.defined() == shift.defined(), "needs both scale and shift, or neither");
}

void Finish::check_channels(int64_t channels) const {
  if (!scale_.defined()) return;
  require(scale_.shape == Dims{channels} && shift_.shape == scale_.shape, "scale is ", scale_.shape,
          " and shift is ", shift_.shape, ", but both must be (", channels, ")");
}

bool Finish::suits_kernel(std::initializer_list<const Value*> factors, const Dims& shape) const {
  const DType dtype = (*factors.begin())->dtype;
  const auto is_plain = [&](const Value* x) {
    return !x->defined() || (!x->tracked() && x->dtype == dtype && x->size() > 0);
  };
  return is_floating(dtype) && std::ranges::all_of(factors, is_plain) && is_plain(&scale_) &&
         is_plain(&shift_) && is_plain(&residual_) &&
         (!residual_.defined() || broadcasts_to(residual_.shape, shape));
}

Value Finish::in_ops(Value y, int channel_axis) const {
  if (scale_.defined()) {
    const Dims along = with_size(Dims(y.rank(), 1), channel_axis, y.shape[channel_axis]);
    y = y * reshape_to(scale_, along) + reshape_to(shift_, along);
  }
  if (residual_.defined()) y = y + residual_;
  if (activation_ == Epilogue::kNoActivation) return y;
  const Operand operand(y);
  const Operand* const operands[] = {&operand};
  return pointwise(activation_, operands);
}

}  // namespace tn
