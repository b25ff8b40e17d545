// Runs the pointwise ops of src/math: promotion, broadcasting and gradients for all of them.
#pragma once

#include "dispatch/op.h"
#include "math/pointwise.h"

namespace tn {

Value pointwise(int op, std::span<const Operand* const> operands);

// For ops and gradients that are written in other ops: apply<math::Exp>(x).
template <class PointwiseOp, class... Operands>
Value apply(const Operands&... operands) {
  Operand converted[] = {Operand(operands)...};
  std::array<const Operand*, sizeof...(Operands)> pointers{};
  for (size_t i = 0; i < pointers.size(); ++i) {
    // The op that is being composed may need its input again.
    converted[i].expendable = false;
    pointers[i] = &converted[i];
  }
  return pointwise(math::kNumberOf<PointwiseOp>, pointers);
}

Value operator+(const Operand& a, const Operand& b);
Value operator-(const Operand& a, const Operand& b);
Value operator*(const Operand& a, const Operand& b);
Value operator/(const Operand& a, const Operand& b);
Value operator-(const Value& x);
Value where(const Operand& condition, const Operand& a, const Operand& b);

}  // namespace tn
