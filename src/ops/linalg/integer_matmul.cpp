// The exact product of 8-bit matrices. Without a kernel for it, the float32 product serves.
#include "array/families/integer_matmul.h"

#include "array/compute.h"
#include "array/view.h"
#include "dispatch/registry.h"
#include "ops/core/pointwise.h"
#include "ops/core/shapes.h"
#include "ops/linalg/matmul.h"

namespace tn {
namespace {

// Up to here float32 holds every whole number, so the order of a sum does not matter. The factors
// have 8 bits and a sign, which even TF32 keeps.
constexpr int64_t kExactInFloat32 = 1 << 24;

void check_operand(const char* name, const Tensor& x, const Tensor& zero) {
  require(x.dtype == DType::kInt8 || x.dtype == DType::kUint8, name,
          " must be int8 or uint8, but is ", x);
  require(!zero.defined() || zero.dtype == x.dtype, name, "_zero must have the dtype of ", name,
          ", but is ", zero, " beside ", x);
}

int64_t largest_factor(const Tensor& x, const Tensor& zero) {
  return x.dtype == DType::kInt8 && !zero.defined() ? 128 : 255;
}

// In a shape that broadcasts to x. `inner` is the axis along which the zero point cannot vary.
Tensor lined_up_zero(const char* name, const Tensor& x, const Tensor& given, int inner) {
  if (!given.defined()) return given;
  const bool is_per_row = given.rank() == 1 && inner > 0 && inner == x.rank() - 1;
  const Tensor zero = is_per_row ? view::insert_axis(given, 1) : given;
  const Dims lines = with_size(x.shape, inner, 1);
  require(broadcasts_to(zero.shape, lines), name, "_zero is ", given.shape,
          ", but must be one value, or one for each row of a or column of b; ", name, " is ",
          x.shape);
  return view::broadcast(zero, lines);
}

Tensor centred(const Tensor& x, const Tensor& zero) {
  if (!zero.defined()) return cast(x, DType::kFloat32);
  return x - cast(zero, DType::kFloat32);
}

// Undefined if the back end has no kernel for it.
Tensor integer_rows_product(const Tensor& a, const Tensor& b, const Tensor& a_zero,
                            const Tensor& b_zero) {
  if (b.rank() != 2 || a.size() == 0 || b.size() == 0) return {};
  const auto vector = [](const Tensor& x) { return x.defined() ? reshaped(x, {x.size()}) : x; };
  const Tensor rows = reshaped(a, {a.size() / b.shape[0], b.shape[0]});
  const Tensor row_zeros = vector(a_zero);
  const Tensor column_zeros = vector(b_zero);
  const family::IntegerMatmul call{rows, b, row_zeros, column_zeros};
  if (!a.backend().offers(call)) return {};
  return reshaped(a.backend().run(call), with_size(a.shape, a.rank() - 1, b.shape[1]));
}

Value integer_matmul(const Value& a, const Value& b, const Value& a_zero, const Value& b_zero) {
  check_operand("a", a, a_zero);
  check_operand("b", b, b_zero);
  const int a_inner = a.rank() - 1;
  const int b_inner = std::max(b.rank() - 2, 0);
  require(a.rank() > 0 && b.rank() > 0 && a.shape[a_inner] == b.shape[b_inner],
          "inner sizes differ: a is ", a.shape, ", b is ", b.shape);
  const Tensor left_zero = lined_up_zero("a", a, a_zero, a_inner);
  const Tensor right_zero = lined_up_zero("b", b, b_zero, b_inner);
  if (Tensor c = integer_rows_product(a, b, left_zero, right_zero); c.defined()) return c;
  const Tensor left = centred(a, left_zero);
  const Tensor right = centred(b, right_zero);

  const int64_t depth = a.shape[a_inner];
  const int64_t chunk = kExactInFloat32 / (largest_factor(a, a_zero) * largest_factor(b, b_zero));
  if (depth <= chunk || a.size() == 0 || b.size() == 0) {
    return cast(matmul(left, right), DType::kInt32);
  }
  Tensor total;
  for (int64_t first = 0; first < depth; first += chunk) {
    const int64_t count = std::min(chunk, depth - first);
    Tensor part = cast(matmul(view::narrow(left, a_inner, first, count),
                              view::narrow(right, b_inner, first, count)),
                       DType::kFloat64);
    total = first == 0 ? std::move(part) : add_reusing(std::move(total), std::move(part));
  }
  return cast(total, DType::kInt32);
}

const OpDefinitions kIntegerMatmulOps([](Registry& registry) {
  registry.define(
      "integer_matmul(a, b, a_zero=none, b_zero=none)", integer_matmul, kNoGradient,
      "matmul(a - a_zero, b - b_zero) for int8 or uint8 arrays, exactly, in int32, which wraps. A "
      "zero point has its array's dtype, and is one value, or one for each row of a or column of "
      "b.");
});

}  // namespace
}  // namespace tn
