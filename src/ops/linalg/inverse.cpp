// The inverse and the determinant of a matrix.
#include <limits>

#include "array/compute.h"
#include "array/view.h"
#include "autograd/composite.h"
#include "autograd/conversions.h"
#include "dispatch/registry.h"
#include "ops/core/pointwise.h"
#include "ops/core/read_number.h"
#include "ops/core/reductions.h"
#include "ops/core/shapes.h"
#include "ops/linalg/elimination.h"
#include "ops/linalg/matmul.h"

namespace tn {
namespace {

constexpr uint32_t kMatrixAxes = 0b110;

// Rounding seldom leaves a singular matrix a pivot of exactly 0. So this asks whether changing each
// element in its last few bits could make the determinant 0, which no scaling of rows or columns
// affects: the sum of |a(i, j) inverse(j, i)| is the determinant's condition number.
void check_regular(const Tensor& matrices, const Tensor& inverses, const Tensor& is_exempt) {
  constexpr double kLimit = 1 / (16 * std::numeric_limits<double>::epsilon());
  const Tensor condition = reduce(
      Reduction::kSum, apply<math::Abs>(matrices * view::swap_axes(inverses, 1, 2)), kMatrixAxes);
  const Tensor is_fine = apply<math::LogicalOr>(apply<math::Less>(condition, kLimit), is_exempt);
  if (read_number(reduce(Reduction::kMin, is_fine, 1)) != 0) return;
  const auto index = static_cast<int64_t>(read_number(arg_reduce(Reduction::kMin, is_fine, 0)));
  fail(ErrorKind::kArgument, matrices.shape[0] == 1 ? "x" : text("matrix ", index, " of x"),
       " is singular, or too nearly so for float64 to tell, and has no inverse");
}

// Takes (batch, n, n), and gives float64.
Value invert(const Value& stack) {
  const Tensor matrices = cast(stack, DType::kFloat64);
  const Tensor found = eliminate(matrices).inverses;
  const Tensor nan_unless_finite = reduce(Reduction::kSum, matrices * 0, kMatrixAxes);
  check_regular(matrices, found, apply<math::IsNan>(nan_unless_finite));
  const auto backward = [](Backward& back) {
    const Value turned = transposed(back.result());
    back.set(0, matmul(matmul(turned, -back.grad), turned));
  };
  return record(found + nan_unless_finite, {stack}, backward, Saves::kResult);
}

// The determinant's gradient. That of a singular matrix is the limit of its regular neighbours'.
Tensor cofactors_of(const Tensor& matrices) {
  constexpr double kNextToZero = 0x1p-170;
  const Elimination found = eliminate(matrices, kNextToZero);
  return found.determinants() * view::swap_axes(found.inverses, 1, 2);
}

// Takes (batch, n, n), and gives float64 (batch, 1, 1).
Value determinants_of(const Value& stack) {
  const Tensor matrices = cast(stack, DType::kFloat64);
  const Elimination found = eliminate(matrices);
  // The steps after a pivot of 0 are NaN.
  const Tensor is_singular =
      reduce(Reduction::kMax, apply<math::Equal>(found.pivots, 0), kMatrixAxes);
  const Tensor nan_unless_finite = reduce(Reduction::kSum, matrices * 0, kMatrixAxes);
  return record(where(is_singular, 0, found.determinants()) + nan_unless_finite, {saved(stack)},
                [](Backward& back) {
                  const Value x = back.input(0);
                  back.set(0, back.grad * (back.is_recorded()
                                               ? determinants_of(x) * transposed(invert(x))
                                               : Value(cofactors_of(cast(x, DType::kFloat64)))));
                });
}

void check_square(const Tensor& x) {
  require(x.rank() >= 2 && x.shape.back() == x.shape[x.rank() - 2],
          "needs square matrices in the last two axes, but x is ", x.shape);
}

Value det(const Value& x) {
  check_square(x);
  const DType dtype = is_floating(x.dtype) ? x.dtype : DType::kFloat32;
  if (x.size() == 0) return sum(astype(x, dtype), Dims{-2, -1}) + 1;
  const int64_t n = x.shape.back();
  const Value found = determinants_of(reshape_to(x, {x.size() / (n * n), n, n}));
  return reshape_to(astype(found, dtype), Dims(Ints(x.shape).first(x.rank() - 2)));
}

Value inv(const Value& x) {
  check_square(x);
  const DType dtype = is_floating(x.dtype) ? x.dtype : DType::kFloat32;
  if (x.size() == 0) return astype(x, dtype);
  const int64_t n = x.shape.back();
  const Value inverses =
      saving_narrow({reshape_to(x, {x.size() / (n * n), n, n})},
                    [dtype](Values inputs) { return astype(invert(inputs[0]), dtype); });
  return reshape_to(inverses, x.shape);
}

const OpDefinitions kInverseOps([](Registry& registry) {
  registry.define("inv(x)", inv, kDifferentiable,
                  "The inverse of each matrix in the last two axes, found in float64. A singular "
                  "matrix is an error, and one that is not finite gives NaN.");
  registry.define("det(x)", det, kDifferentiable,
                  "The determinant of each matrix in the last two axes, found in float64. A matrix "
                  "that is not finite gives NaN, and a singular one has no second derivative.");
});

}  // namespace
}  // namespace tn
