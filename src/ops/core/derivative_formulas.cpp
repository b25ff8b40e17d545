#include "ops/core/derivative_formulas.h"

#include <cmath>

#include "array/compute.h"
#include "autograd/conversions.h"
#include "autograd/record.h"
#include "base/function_ref.h"
#include "ops/core/pointwise.h"

// The formulas look their constants up in tn::math.
namespace tn::math {
namespace {
namespace in_ops {

// Where an expression is evaluated.
struct Point {
  FunctionRef<Value(int)> input;
  DType dtype;
  Backend& backend;
};

// The number type of the formulas, and their mask type too. It is evaluated only once the whole
// formula is known, so that select() can choose what each branch sees.
class Expression {
 public:
  using Function = std::function<Value(const Point&)>;

  explicit Expression(Function function) : function_(std::move(function)) {}
  explicit Expression(double constant)
      : function_(
            [constant](const Point& at) { return full({}, constant, at.dtype, at.backend); }) {}

  static Expression nan() { return Expression(NAN); }
  static Expression input(int index) {
    return Expression([index](const Point& at) { return at.input(index); });
  }

  Value operator()(const Point& at) const { return function_(at); }

 private:
  Function function_;
};
using E = Expression;

template <class Op, class... Operands>
E call(const Operands&... operands) {
  return E([=](const Point& at) { return apply<Op>(operands(at)...); });
}

E operator-(const E& x) { return call<math::Negative>(x); }
E operator+(const E& a, const E& b) { return call<math::Add>(a, b); }
E operator-(const E& a, const E& b) { return call<math::Subtract>(a, b); }
E operator*(const E& a, const E& b) { return call<math::Multiply>(a, b); }
E operator/(const E& a, const E& b) { return call<math::Divide>(a, b); }
E operator==(const E& a, const E& b) { return call<math::Equal>(a, b); }
E operator<(const E& a, const E& b) { return call<math::Less>(a, b); }
E operator<=(const E& a, const E& b) { return call<math::LessEqual>(a, b); }
E operator>(const E& a, const E& b) { return b < a; }
E operator>=(const E& a, const E& b) { return b <= a; }
E operator&(const E& a, const E& b) { return call<math::LogicalAnd>(a, b); }
E operator|(const E& a, const E& b) { return call<math::LogicalOr>(a, b); }

// A branch that was not chosen may have an infinite slope, which a gradient of 0 would turn into
// NaN. So a branch sees inputs whose history is cut wherever it was not chosen.
E select(const E& mask, const E& if_true, const E& if_false) {
  return E([=](const Point& at) {
    const Value truth = mask(at);
    const auto branch = [&](const E& expression, bool side) {
      const auto guarded = [&](int index) {
        Value x = at.input(index);
        if (!x.tracked()) return x;
        return side ? where(truth, x, x.untracked()) : where(truth, x.untracked(), x);
      };
      return expression({guarded, at.dtype, at.backend});
    };
    return where(truth, branch(if_true, true), branch(if_false, false));
  });
}

// Its slope at 0 is 1, so that a smooth function written in two halves stays smooth there.
E abs(const E& x) { return select(x < E(0), -x, x); }
E fma(const E& a, const E& b, const E& c) { return a * b + c; }
E round(const E& x) { return call<math::Round>(x); }
E sqrt(const E& x) { return call<math::Sqrt>(x); }
E hypot(const E& a, const E& b) { return sqrt(a * a + b * b); }
E pow(const E& a, const E& b) { return call<math::Power>(a, b); }
E exp(const E& x) { return call<math::Exp>(x); }
E expm1(const E& x) { return call<math::Expm1>(x); }
E log(const E& x) { return call<math::Log>(x); }
E sin(const E& x) { return call<math::Sin>(x); }
E cos(const E& x) { return call<math::Cos>(x); }
E sinh(const E& x) { return call<math::Sinh>(x); }
E cosh(const E& x) { return call<math::Cosh>(x); }
E erfc(const E& x) { return E(1) - call<math::Erf>(x); }
E erfinv(const E& x) { return call<math::Erfinv>(x); }
E digamma(const E& /*x*/) { fail(ErrorKind::kUnsupported, kNoSecondDerivative); }

#include "math/formulas-inl.h"

// The formula's abs() would give this a slope at 0.
template <>
E Sign::value(E x) {  // NOLINT(performance-unnecessary-value-param): as the template has it
  return call<math::Sign>(x);
}

template <class Op, int kPart = 0>
E derivative_of(int part, const E* inputs) {
  if constexpr (Op::kRule.has_gradient_formula(kPart)) {
    if (part == kPart) return in_ops::evaluate<Op, kPart>(inputs);
  }
  if constexpr (kPart + 1 < Op::kRule.arity()) return derivative_of<Op, kPart + 1>(part, inputs);
  fail(ErrorKind::kInternal, Op::kRule.name, " has no formula for operand ", part);
}

template <class... Ops>
E derivative(Formula formula, List<Ops...> /*ops*/) {
  constexpr E (*kByOp[])(int, const E*) = {derivative_of<Ops>...};
  std::vector<E> inputs;
  inputs.reserve(kMaxInputs);
  for (int index = 0; index < kMaxInputs; ++index) inputs.push_back(E::input(index));
  return kByOp[formula.op](formula.part, inputs.data());
}

}  // namespace in_ops
}  // namespace
}  // namespace tn::math

namespace tn {

Value derivative_in_ops(Formula formula, Values inputs) {
  const DType compute = compute_type(inputs[0].dtype);
  std::vector<Value> wide;
  wide.reserve(inputs.size());
  for (const Value& input : inputs) wide.push_back(astype(input, compute));
  const auto input = [&](int index) { return wide[index]; };
  return math::in_ops::derivative(
      formula, math::in_ops::kPointwiseOps)({input, compute, inputs[0].backend()});
}

}  // namespace tn
