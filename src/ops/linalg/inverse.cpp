// Linear systems, the inverse and the determinant, which all come from an LU factorisation.
#include "array/compute.h"
#include "autograd/conversions.h"
#include "dispatch/registry.h"
#include "ops/core/pointwise.h"
#include "ops/core/shapes.h"
#include "ops/linalg/host_matrices.h"
#include "ops/linalg/matmul.h"

namespace tn {
namespace {

Tensor factorized(Method method, const Tensor& a, const Dims& shape, const Tensor& b = {},
                  const Tensor& failed = {}) {
  Tensor result = result_for(a, shape);
  a.backend().run(family::Factorize{.method = method,
                                    .a = row_major(a),
                                    .first = result,
                                    .b = b.defined() ? row_major(b) : b,
                                    .failed = failed});
  return result;
}

Value invert(const Value& x) {
  const Tensor failed = result_for(x, {}, DType::kBool);
  Tensor inverse = factorized(Method::kSolve, x, {row_count(x), row_count(x)}, {}, failed);
  check_none_failed(failed, "x",
                    " is singular, or too nearly so for float64 to tell, and has no inverse");
  const auto backward = [](Backward& back) {
    const Value turned = transposed(back.result());
    back.set(0, matmul(matmul(turned, -back.grad), turned));
  };
  return record(std::move(inverse), {x}, backward, Saves::kResult);
}

// Gives each determinant as a matrix of one element.
Value determinants_of(const Value& matrices) {
  return record(
      factorized(Method::kDeterminant, matrices, {1, 1}), {saved(matrices)}, [](Backward& back) {
        const Value x = back.input(0);
        const int64_t n = row_count(x);
        back.set(
            0, back.grad * (back.is_recorded() ? determinants_of(x) * transposed(invert(x))
                                               : Value(factorized(Method::kCofactors, x, {n, n}))));
      });
}

Value det(const Value& x) {
  check_square("x", x);
  return on_host({x}, as_composite([](Values wide) {
                   return reshape_to(determinants_of(wide[0]), batch_shape(wide[0]));
                 }))[0];
}

Value inv(const Value& x) {
  check_square("x", x);
  return on_host({x}, as_composite([](Values wide) { return invert(wide[0]); }))[0];
}

Value solve_regular(const Value& a, const Value& b) {
  const Tensor failed = result_for(a, {}, DType::kBool);
  Value x = solve_on_host(a, b, failed);
  check_none_failed(failed, "a", " is singular, or too nearly so for float64 to tell");
  return x;
}

Value solve_broadcast(const Value& a, const Value& b) {
  const int64_t n = row_count(a);
  const int64_t columns = b.shape.back();
  Dims shape = broadcast_shapes(batch_shape(a), batch_shape(b));
  shape.push_back(n);
  shape.push_back(columns);
  check_shape(shape);
  if (element_count(shape) == 0) return broadcast(b, shape);
  if (a.size() == n * n) {
    // One matrix is factorised once, for the columns of the whole batch.
    const int64_t count = b.size() / (n * columns);
    const Value sides = swap_axes(reshape_to(b, {count, n, columns}), 0, 1);
    const Value x = solve_regular(reshape_to(a, {n, n}), reshape_to(sides, {n, count * columns}));
    return reshape_to(swap_axes(reshape_to(x, sides.shape), 0, 1), shape);
  }
  return solve_regular(broadcast(a, with_size(shape, shape.size() - 1, n)), broadcast(b, shape));
}

Value solve(const Value& a, const Value& b) {
  check_square("a", a);
  require(b.rank() >= 1 && b.shape[std::max(b.rank() - 2, 0)] == row_count(a),
          "b must have as many rows as a, but a is ", a.shape, " and b is ", b.shape);
  return on_host({a, b}, as_composite([](Values wide) {
                   if (wide[1].rank() > 1) return solve_broadcast(wide[0], wide[1]);
                   const Value x = solve_broadcast(wide[0], expand_dims(wide[1], 1));
                   return reshape_to(x, Dims(Ints(x.shape).first(x.rank() - 1)));
                 }))[0];
}

const OpDefinitions kInverseOps([](Registry& registry) {
  registry.define("inv(x)", inv, kDifferentiable,
                  "The inverse of each matrix in the last two axes, found in float64 on the host. "
                  "A singular matrix is an error, and one that is not finite gives NaN.");
  registry.define("det(x)", det, kDifferentiable,
                  "The determinant of each matrix in the last two axes, found in float64 on the "
                  "host. A matrix that is not finite gives NaN, and a singular one has no second "
                  "derivative.");
  registry.define("solve(a, b)", solve, kDifferentiable,
                  "The x for which matmul(a, x) is b, found in float64 on the host. b is one "
                  "vector, or matrices whose leading axes broadcast with a's. A singular matrix is "
                  "an error, and one that is not finite gives NaN.");
});

}  // namespace

Value solve_on_host(const Value& a, const Value& b, const Tensor& failed) {
  const auto backward = [](Backward& back) {
    const Value for_b = solve_on_host(transposed(back.input(0)), back.grad);
    if (back.needs(0)) back.set(0, matmul(-for_b, transposed(back.result())));
    back.set(1, for_b);
  };
  return record(factorized(Method::kSolve, a, {row_count(b), b.shape.back()}, b, failed),
                {saved(a), b}, backward, Saves::kResult);
}

}  // namespace tn
