#include "ops/core/promotion.h"

#include <algorithm>
#include <cmath>

#include <optional>
#include "dispatch/precision.h"

namespace tn {

DType common_dtype(std::span<const Operand* const> operands) {
  const auto matches_first = [&](const Operand* operand) {
    return operand->defined() && operand->dtype == operands[0]->dtype;
  };
  if (std::ranges::all_of(operands, matches_first)) return operands[0]->dtype;

  enum Priority { kScalars, kRankZero, kWithAxes, kPriorities };
  std::array<std::optional<DType>, kPriorities> by_priority;
  for (const Operand* operand : operands) {
    const Scalar scalar = operand->scalar;
    const DType of_scalar = scalar.is_floating() ? DType::kFloat32 : scalar.dtype();
    const DType dtype = operand->defined() ? operand->dtype : of_scalar;
    auto& common =
        by_priority[!operand->defined() ? kScalars
                                        : (operand->rank() == 0 ? kRankZero : kWithAxes)];
    common = common ? promote(*common, dtype) : dtype;
  }
  DType result = DType::kBool;
  for (const std::optional<DType>& dtype : by_priority) {
    if (dtype && kind_of(*dtype) >= kind_of(result)) result = *dtype;
  }
  const auto is_uint64 = [](const Operand* operand) { return operand->dtype == DType::kUint64; };
  if (kind_of(result) == NumberKind::kInteger && std::ranges::any_of(operands, is_uint64)) {
    for (const Operand* operand : operands) {
      if (operand->defined()) result = promote(result, operand->dtype);
    }
  }
  return result;
}

DType promoted_dtype(std::initializer_list<const Tensor*> tensors) {
  DType result = DType::kBool;
  for (const Tensor* tensor : tensors) {
    if (tensor->defined()) result = promote(result, tensor->dtype);
  }
  return result;
}

DType floating_dtype(std::initializer_list<const Tensor*> tensors) {
  for (const Tensor* tensor : tensors) {
    require(!tensor->defined() || is_floating(tensor->dtype), "needs floating arrays, but got ",
            *tensor, "; convert it with astype");
  }
  return promoted_dtype(tensors);
}

DType normalized_dtype(const Tensor& x, std::initializer_list<const Tensor*> parameters) {
  DType dtype = floating_dtype({&x});
  for (const Tensor* parameter : parameters)
    dtype = promote(dtype, floating_dtype({&x, parameter}));
  return dtype == DType::kFloat32 && MixedPrecisionScope::is_on() ? x.dtype : dtype;
}

void check_fits(Scalar value, DType dtype) {
  if (kind_of(dtype) != NumberKind::kInteger) return;
  const DTypeTraits& range = traits(dtype);
  const double whole = std::trunc(value.real());
  const double limit = dtype == DType::kUint64 ? 0x1p64 : static_cast<double>(range.highest) + 1;
  const bool fits = value.is_floating()
                        ? whole >= static_cast<double>(range.lowest) && whole < limit
                        : value.integer() >= range.lowest && value.integer() <= range.highest;
  require(fits, "the value ", value, " does not fit ", dtype);
}

}  // namespace tn
