#include "ops/nn/finish.h"

#include "autograd/composite.h"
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

FinishedLayer::FinishedLayer(Arrays arrays, std::optional<std::string_view> activation,
                             const Dims& shape, int channel_axis)
    : arrays_(std::move(arrays)), shape_(shape), channel_axis_(channel_axis) {
  if (activation) activation_ = activation_named(*activation);
  const Value& scale = arrays_[kScale];
  const Value& shift = arrays_[kShift];
  require(scale.defined() == shift.defined(), "needs both scale and shift, or neither");
  const Dims vector{shape[channel_axis]};
  require(!scale.defined() || (scale.shape == vector && shift.shape == vector), "scale is ",
          scale.shape, " and shift is ", shift.shape, ", but both must be ", vector);
}

bool FinishedLayer::suits_kernel() const {
  const auto is_plain = [&](const Value& x) {
    return !x.defined() || (!x.tracked() && x.dtype == arrays_[kX].dtype && x.size() > 0);
  };
  return std::ranges::all_of(arrays_, is_plain) &&
         (!arrays_[kResidual].defined() || broadcasts_to(arrays_[kResidual].shape, shape_));
}

Epilogue FinishedLayer::epilogue() const {
  return {arrays_[kBias], arrays_[kResidual], activation_, arrays_[kScale], arrays_[kShift]};
}

Value FinishedLayer::in_ops(const std::function<Value(Values)>& product) const {
  const DType dtype = floating_dtype({&arrays_[kX], &arrays_[kWeight], &arrays_[kBias],
                                      &arrays_[kScale], &arrays_[kShift], &arrays_[kResidual]});
  const Dims along = with_size(Dims(shape_.size(), 1), channel_axis_, shape_[channel_axis_]);
  return saving_narrow(arrays_, [product, dtype, along, activation = activation_](Values given) {
    Arrays wide;
    for (size_t i = 0; i < wide.size(); ++i) wide[i] = astype(given[i], compute_type(dtype));
    Value y = product(wide);
    if (wide[kScale].defined()) {
      y = y * reshape_to(wide[kScale], along) + reshape_to(wide[kShift], along);
    }
    if (wide[kResidual].defined()) y = y + wide[kResidual];
    if (activation == Epilogue::kNoActivation) return astype(y, dtype);
    const Operand operand(y);
    const Operand* const operands[] = {&operand};
    return astype(pointwise(activation, operands), dtype);
  });
}

}  // namespace tn
