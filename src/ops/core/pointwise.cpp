#include "ops/core/pointwise.h"

#include "array/compute.h"
#include "dispatch/registry.h"
#include "math/convert.h"
#include "ops/core/complex.h"
#include "ops/core/pointwise_gradient.h"
#include "ops/core/promotion.h"

namespace tn {
namespace {

using math::Typing;

// So that a float16 array equals the scalar that it was filled with.
Scalar rounded_to(Scalar value, DType dtype) {
  if (!is_floating(dtype) || size_of(dtype) != 2) return value;
  const float narrow = math::narrow_to_odd(value.real());
  return dtype == DType::kFloat16 ? math::from_float16(math::to_float16(narrow))
                                  : math::from_bfloat16(math::to_bfloat16(narrow));
}

// Arithmetic wraps around, but an op that chooses among its operands must not choose a scalar that
// its result cannot hold. A bound that is never reached, as in minimum(bytes, 300), does no harm.
void check_choosable(int op, int place, Scalar value, DType dtype) {
  using math::kNumberOf;
  const bool clips = op == kNumberOf<math::Clip>;
  const bool is_floor = op == kNumberOf<math::Maximum> || (clips && place == 1);
  const bool is_ceiling = op == kNumberOf<math::Minimum> || (clips && place == 2);
  const bool is_branch = op == kNumberOf<math::Where> && place > 0;
  if (is_branch || (value.real() > 0 ? is_floor : is_ceiling)) check_fits(value, dtype);
}

}  // namespace

Value pointwise(int op, std::span<const Operand* const> operands) {
  const math::Rule& rule = math::kPointwise.rules[op];
  for (const Operand* operand : operands) {
    if (operand->dtype == DType::kComplex64) return complex_pointwise(op, operands);
  }
  DType common = common_dtype(operands.subspan(rule.typing == Typing::kSelect ? 1 : 0));
  if (rule.typing == Typing::kFloating && !is_floating(common)) common = DType::kFloat32;
  require(rule.typing != Typing::kNumeric || common != DType::kBool,
          "is not defined for bool; use logical_xor or logical_not, or convert with astype");
  if (rule.typing == Typing::kBitwise) {
    require(!is_floating(common), "needs integers or bools, but the operands meet in ", common);
    // A bool has one bit, however many it is computed in.
    if (common == DType::kBool && op == math::kNumberOf<math::BitwiseNot>) {
      return pointwise(math::kNumberOf<math::LogicalNot>, operands);
    }
  }
  const bool is_predicate = rule.typing == Typing::kPredicate;
  const DType dtype = is_predicate ? DType::kBool : common;

  MapInputs inputs;
  const Operand* first_array = nullptr;
  Dims shape;
  for (const Operand* operand : operands) {
    if (!operand->defined()) {
      const bool is_condition = rule.typing == Typing::kSelect && inputs.empty();
      if (common == DType::kUint64 && !is_condition) check_fits(operand->scalar, common);
      if (kind_of(common) == NumberKind::kInteger) {
        check_choosable(op, inputs.size(), operand->scalar, common);
      }
      inputs.push_back(
          {nullptr, is_predicate ? rounded_to(operand->scalar, common) : operand->scalar});
      continue;
    }
    inputs.push_back({operand});
    if (first_array == nullptr) {
      first_array = operand;
      shape = operand->shape;
    } else if (operand->shape != shape) {
      shape = broadcast_shapes(shape, operand->shape);
    }
  }
  require(first_array != nullptr, "needs an array, but every argument is a scalar");

  // A condition of 0.5 is true, but would be 0 in an integer compute type.
  Tensor condition;
  if (rule.typing == Typing::kSelect) {
    if (operands[0]->defined()) condition = cast(*operands[0], DType::kBool);
    inputs[0] = {condition.defined() ? &condition : nullptr, operands[0]->scalar.real() != 0};
  }

  const bool overwrites =
      first_array->expendable && first_array->dtype == dtype && first_array->shape == shape;
  Tensor result = overwrites ? first_array->untracked()
                             : empty_after(inputs, shape, dtype, first_array->backend());
  const DType compute = common == DType::kUint64 ? common : compute_type(common);
  result.backend().run(family::Map{{op, math::kValuePart}, compute, result, inputs});
  return record_pointwise(op, operands, inputs, std::move(result));
}

Value operator+(const Operand& a, const Operand& b) { return apply<math::Add>(a, b); }
Value operator-(const Operand& a, const Operand& b) { return apply<math::Subtract>(a, b); }
Value operator*(const Operand& a, const Operand& b) { return apply<math::Multiply>(a, b); }
Value operator/(const Operand& a, const Operand& b) { return apply<math::Divide>(a, b); }

Value operator-(const Value& x) { return apply<math::Negative>(x); }

Value where(const Operand& condition, const Operand& a, const Operand& b) {
  return apply<math::Where>(condition, a, b);
}

namespace {

const OpDefinitions kPointwiseOps([](Registry& registry) {
  for (int op = 0; op < math::kPointwise.count; ++op) {
    const math::Rule& rule = math::kPointwise.rules[op];
    const size_t arity = rule.arity();
    const std::vector<Registry::ParamType> types(arity, {Kind::kOperand, false});
    const bool is_discrete = rule.typing == Typing::kPredicate || rule.typing == Typing::kBitwise;
    registry.define(text(rule.name, "(", rule.operands, ")"), types, 1,
                    (is_discrete ? kNoGradient : kDifferentiable) | kTakesComplex, rule.summary,
                    [op, arity](const Input* inputs, Results& results) {
                      std::array<const Operand*, math::kMaxOperands> operands{};
                      for (size_t i = 0; i < arity; ++i) operands[i] = &inputs[i].operand;
                      results.add(pointwise(op, {operands.data(), arity}));
                    });
  }
});

}  // namespace
}  // namespace tn
