// Cholesky's factorisation, and QR.
#include "array/compute.h"
#include "dispatch/registry.h"
#include "ops/core/pointwise.h"
#include "ops/indexing/joining.h"
#include "ops/indexing/slicing.h"
#include "ops/linalg/host_matrices.h"
#include "ops/linalg/matmul.h"

namespace tn {
namespace {

// x times the inverse of a.
Value divide_by(const Value& x, const Value& a) {
  return transposed(solve_on_host(transposed(a), transposed(x)));
}

// For symmetric x. The gradient is symmetric too.
Value lower_factor(const Value& x) {
  Tensor lower = result_for(x, {row_count(x), row_count(x)});
  const Tensor failed = result_for(x, {}, DType::kBool);
  x.backend().run(family::Factorize{
      .method = Method::kCholesky, .a = row_major(x), .first = lower, .failed = failed});
  check_none_failed(failed, "x", " is not positive definite");
  const auto backward = [](Backward& back) {
    const Value factor = back.result();
    const Value middle = from_lower_triangle(matmul(transposed(factor), back.grad)) * 0.5;
    back.set(0, divide_by(solve_on_host(transposed(factor), middle), factor));
  };
  return record(std::move(lower), {x}, backward, Saves::kResult);
}

Value cholesky(const Value& x) {
  check_square("x", x);
  return on_host(
      {x}, as_composite([](Values wide) { return lower_factor(from_lower_triangle(wide[0])); }))[0];
}

// Takes q and r with r square. Either gradient may be missing.
void qr_backward(Backward& back) {
  const Value q = back.result(0);
  const Value r = back.result(1);
  const auto grad_of = [&](int place, const Tensor& result) {
    return back.grads[place].defined()
               ? back.grads[place]
               : Value(constant(result.shape, 0, result.dtype, result.backend()));
  };
  const Value grad_q = grad_of(0, q);
  const Value mixed = matmul(r, transposed(grad_of(1, r))) - matmul(transposed(grad_q), q);
  back.set(0, divide_by(grad_q + matmul(q, from_lower_triangle(mixed)), transposed(r)));
}

// x is not wider than it is tall, unless it is empty.
std::vector<Value> orthogonal_factors(const Value& x, bool complete) {
  const int64_t rows = row_count(x);
  const int64_t columns = x.shape.back();
  const int64_t inner = complete ? rows : std::min(rows, columns);
  const Tensor q = result_for(x, {rows, inner});
  const Tensor r = result_for(x, {inner, columns});
  x.backend().run(family::Factorize{Method::kQr, row_major(x), q, r});
  if (x.size() == 0) return {q, r};
  return record_jointly(
      {q, r}, sources_of({&x, 1}, false),
      [](Backward& back) {
        const Value upper = back.result(1);
        if (row_count(upper) > upper.shape.back()) {
          fail(ErrorKind::kUnsupported,
               "the complete factors of a tall matrix are not unique, and have no derivative");
        }
        qr_backward(back);
      },
      Saves::kResult);
}

std::array<Value, 2> qr(const Value& x, bool complete) {
  check_matrices("x", x);
  const std::vector<Value> found = on_host({x}, [complete](Values wide) -> std::vector<Value> {
    const Value& a = wide[0];
    const int64_t rows = row_count(a);
    const int64_t extra = a.shape.back() - rows;
    if (extra <= 0 || a.size() == 0) return orthogonal_factors(a, complete);
    // The leading square of a wide matrix decides q. Adding 0 or NaN spreads a fault in the rest.
    const int last = a.rank() - 1;
    const Value rest = narrow(a, last, rows, extra);
    const Tensor fault = reduce(Reduction::kSum, rest.untracked() * 0, 0b11U << (last - 1));
    const std::vector<Value> square = orthogonal_factors(narrow(a, last, 0, rows) + fault, false);
    const Value parts[] = {square[1], matmul(transposed(square[0]), rest)};
    return {square[0], concatenate(parts, last)};
  });
  return {found[0], found[1]};
}

const OpDefinitions kTriangularFactorOps([](Registry& registry) {
  registry.define("cholesky(x)", cholesky, kDifferentiable,
                  "The lower triangular l for which l times its transpose is x, found in float64 "
                  "on the host. Only the lower triangle of each matrix is read. One that is not "
                  "positive definite is an error, and one that is not finite gives NaN.");
  registry.define("qr(x, complete=false)", qr, kDifferentiable,
                  "q with orthonormal columns and upper triangular r whose product is x, found in "
                  "float64 on the host. r's diagonal is not negative. With complete, q is square, "
                  "and a tall matrix has no gradient. A matrix that is not finite gives NaN.");
});

}  // namespace
}  // namespace tn
