// Complex numbers, as work on their float32 parts. The gradient of a complex value is the gradient
// of its real part plus i times that of its imaginary part, as in PyTorch.
#include "ops/core/complex.h"

#include "array/compute.h"
#include "array/families/complex_product.h"
#include "array/view.h"
#include "autograd/conversions.h"
#include "autograd/record.h"
#include "dispatch/registry.h"
#include "ops/core/pointwise.h"
#include "ops/core/shapes.h"
#include "ops/linalg/vector_norm.h"

namespace tn {
namespace {

Value view_as_complex(const Value& x);

Value view_as_real(const Value& x) {
  require(is_complex(x.dtype), "needs a complex64 array, but x is ", x);
  return record_linear(view::as_real(x), x, view_as_complex);
}

Value view_as_complex(const Value& x) {
  require(is_floating(x.dtype) && x.rank() >= 1 && x.shape.back() == 2,
          "needs a floating array whose last axis has size 2, but x is ", x);
  return record_linear(to_complex(x), x, view_as_real);
}

enum Part { kRealPart, kImaginaryPart };

Tensor part_view(const Tensor& z, Part part) {
  return view::remove_axis(view::narrow(view::as_real(z), z.rank(), part, 1), z.rank());
}

Value from_parts(const Value& re, const Value& im);

Value part_of(const Value& z, Part part) {
  return record_linear(part_view(z, part), z, [part](const Value& grad) {
    const Value zero = full({}, 0, grad.dtype, grad.backend());
    return part == kRealPart ? from_parts(grad, zero) : from_parts(zero, grad);
  });
}

// The parts broadcast, and are rounded to float32.
Value from_parts(const Value& re, const Value& im) {
  Tensor z = empty(broadcast_shapes(re.shape, im.shape), DType::kComplex64, re.backend());
  z.backend().copy(part_view(z, kRealPart), re);
  z.backend().copy(part_view(z, kImaginaryPart), im);
  return record(std::move(z), {re, im}, [](Backward& back) {
    back.set(0, part_of(back.grad, kRealPart));
    back.set(1, part_of(back.grad, kImaginaryPart));
  });
}

// An operand's parts. A real one has no imaginary part to multiply, so infinities stay as they are.
struct Parts {
  explicit Parts(const Operand& x, DType compute = DType::kFloat32)
      : is_real(!x.defined() || !is_complex(x.dtype)), re(x.scalar), im(0.0) {
    if (x.defined()) re = astype(is_real ? Value(x) : part_of(x, kRealPart), compute);
    if (!is_real) im = astype(part_of(x, kImaginaryPart), compute);
  }

  bool is_real;
  Operand re;
  Operand im;
};

Value product(const Parts& a, const Parts& b) {
  if (a.is_real) return from_parts(a.re * b.re, a.re * b.im);
  if (b.is_real) return from_parts(a.re * b.re, a.im * b.re);
  return from_parts(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}

bool are_complex(const Operand& a, const Operand& b) {
  return a.defined() && b.defined() && is_complex(a.dtype) && is_complex(b.dtype);
}

Value conj(const Value& x);

Value multiplied(const Operand& a, const Operand& b) {
  if (!are_complex(a, b) || !a.backend().offers(family::ComplexProduct{}))
    return product(Parts(a), Parts(b));
  Tensor z = empty(broadcast_shapes(a.shape, b.shape), DType::kComplex64, a.backend());
  z.backend().run(family::ComplexProduct{z, a, b});
  return record(std::move(z), {saved(a, b.tracked()), saved(b, a.tracked())}, [](Backward& back) {
    if (back.needs(0)) back.set(0, back.grad * conj(back.input(1)));
    if (back.needs(1)) back.set(1, back.grad * conj(back.input(0)));
  });
}

// In float64, where the divisor's squares stay in range.
Value quotient(const Operand& dividend, const Operand& divisor) {
  const Parts a(dividend, DType::kFloat64);
  const Parts b(divisor, DType::kFloat64);
  if (b.is_real) return from_parts(a.re / b.re, a.im / b.re);
  const Value squared = b.re * b.re + b.im * b.im;
  return from_parts((a.re * b.re + a.im * b.im) / squared, (a.im * b.re - a.re * b.im) / squared);
}

Value magnitude(const Value& z) {
  const Value kept = kept_norm(view_as_real(z), 2, 1U << z.rank());
  return reshape_to(astype(kept, DType::kFloat32), z.shape);
}

// An op of one or two operands, on the real parts and on the imaginary ones.
std::pair<Value, Value> on_each_part(int op, std::span<const Operand* const> operands) {
  const Parts a(*operands.front());
  const Parts b(*operands.back());
  const Operand* const reals[] = {&a.re, &b.re};
  const Operand* const imaginaries[] = {&a.im, &b.im};
  return {pointwise(op, {reals, operands.size()}), pointwise(op, {imaginaries, operands.size()})};
}

Value choose(const Operand& condition, const Operand& first, const Operand& second) {
  if (condition.defined() && is_complex(condition.dtype)) {
    return where(apply<math::NotEqual>(condition, 0), first, second);
  }
  const Parts a(first);
  const Parts b(second);
  return from_parts(where(condition, a.re, b.re), where(condition, a.im, b.im));
}

Value real(const Value& x) { return is_complex(x.dtype) ? part_of(x, kRealPart) : x; }

Value imag(const Value& x) {
  if (is_complex(x.dtype)) return part_of(x, kImaginaryPart);
  return record(constant(x.shape, 0, x.dtype, x.backend()), {x}, [](Backward& /*back*/) {});
}

Value conj(const Value& x) {
  if (!is_complex(x.dtype)) return x;
  if (!x.backend().offers(family::ComplexProduct{}))
    return from_parts(real(x), apply<math::Negative>(imag(x)));
  Tensor z = empty_like(x);
  z.backend().run(family::ComplexProduct{z, x});
  return record_linear(std::move(z), x, conj);
}

}  // namespace

Value complex_pointwise(int op, std::span<const Operand* const> operands) {
  using math::kNumberOf;
  switch (op) {
    case kNumberOf<math::Add>:
    case kNumberOf<math::Subtract>:
    case kNumberOf<math::Negative>: {
      if (are_complex(*operands.front(), *operands.back())) {
        const Operand a(view_as_real(*operands.front()));
        const Operand b(view_as_real(*operands.back()));
        const Operand* const pairs[] = {&a, &b};
        return view_as_complex(pointwise(op, {pairs, operands.size()}));
      }
      const auto [re, im] = on_each_part(op, operands);
      return from_parts(re, im);
    }
    case kNumberOf<math::Equal>: {
      const auto [re, im] = on_each_part(op, operands);
      return apply<math::LogicalAnd>(re, im);
    }
    case kNumberOf<math::NotEqual>:
    case kNumberOf<math::IsNan>:
    case kNumberOf<math::IsInf>: {
      const auto [re, im] = on_each_part(op, operands);
      return apply<math::LogicalOr>(re, im);
    }
    case kNumberOf<math::Multiply>:
    case kNumberOf<math::Square>:
      return multiplied(*operands.front(), *operands.back());
    case kNumberOf<math::Divide>:
      return quotient(*operands[0], *operands[1]);
    case kNumberOf<math::Abs>:
      return magnitude(*operands[0]);
    case kNumberOf<math::Where>:
      return choose(*operands[0], *operands[1], *operands[2]);
    default:
      fail(ErrorKind::kArgument,
           "is not defined for complex64; take the parts with real, imag or view_as_real");
  }
}

namespace {

const OpDefinitions kComplexOps([](Registry& registry) {
  constexpr uint32_t kFlags = kDifferentiable | kTakesComplex;
  registry.define("view_as_complex(x)", view_as_complex, kDifferentiable,
                  "The complex64 numbers whose real and imaginary parts are x's last axis.");
  registry.define("view_as_real(x)", view_as_real, kFlags,
                  "The real and imaginary parts of complex x, as a new last axis of float32.");
  registry.define("real(x)", real, kFlags, "The real part, which for real x is x.");
  registry.define("imag(x)", imag, kFlags, "The imaginary part, which for real x is 0.");
  registry.define("conj(x)", conj, kFlags, "x with its imaginary part negated.");
});

}  // namespace
}  // namespace tn
