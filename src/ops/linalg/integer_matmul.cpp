// The exact product of 8-bit matrices, by way of the float32 product.
#include "array/compute.h"
#include "array/view.h"
#include "dispatch/registry.h"
#include "ops/core/pointwise.h"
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

// x less its zero point, in float32. `inner` is the axis along which the zero point cannot vary.
Tensor centred(const char* name, const Tensor& x, const Tensor& given_zero, int inner) {
  if (!given_zero.defined()) return cast(x, DType::kFloat32);
  Tensor zero = cast(given_zero, DType::kFloat32);
  if (zero.rank() == 1 && inner > 0 && inner == x.rank() - 1) zero = view::insert_axis(zero, 1);
  Dims lines = x.shape;
  lines[inner] = 1;
  require(broadcasts_to(zero.shape, lines), name, "_zero is ", given_zero.shape,
          ", but must be one value, or one for each row of a or column of b; ", name, " is ",
          x.shape);
  return x - zero;
}

Value integer_matmul(const Value& a, const Value& b, const Value& a_zero, const Value& b_zero) {
  check_operand("a", a, a_zero);
  check_operand("b", b, b_zero);
  const int a_inner = a.rank() - 1;
  const int b_inner = std::max(b.rank() - 2, 0);
  require(a.rank() > 0 && b.rank() > 0 && a.shape[a_inner] == b.shape[b_inner],
          "inner sizes differ: a is ", a.shape, ", b is ", b.shape);
  const Tensor left = centred("a", a, a_zero, a_inner);
  const Tensor right = centred("b", b, b_zero, b_inner);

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
