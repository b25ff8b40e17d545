// Eigenvalues of symmetric matrices, and singular values, with their vectors.
#include "array/compute.h"
#include "autograd/conversions.h"
#include "dispatch/registry.h"
#include "ops/core/pointwise.h"
#include "ops/core/shapes.h"
#include "ops/indexing/slicing.h"
#include "ops/linalg/host_matrices.h"
#include "ops/linalg/matmul.h"

namespace tn {
namespace {

Value as_row(const Value& values) { return expand_dims(values, -2); }

// Element (i, j) is value j less value i.
Value gaps_between(const Value& values) { return as_row(values) - expand_dims(values, -1); }

// A loss that does not depend on some vectors is not harmed if they are not unique, so 0 / 0 is 0.
Value quotient(const Value& a, const Value& b) {
  const Tensor is_idle =
      apply<math::LogicalAnd>(apply<math::Equal>(a, 0), apply<math::Equal>(b, 0));
  return where(is_idle, 0, a / where(is_idle, 1, b));
}

// How a gradient would turn orthonormal columns among themselves.
Value turning(const Value& vectors, const Value& grad) {
  const Value mixed = matmul(transposed(vectors), grad);
  return mixed - transposed(mixed);
}

void eigh_backward(Backward& back) {
  const Value vectors = back.result(1);
  Value left;
  if (back.grads[0].defined()) left = vectors * as_row(back.grads[0]);
  if (back.grads[1].defined()) {
    add_to(left, matmul(vectors, quotient(turning(vectors, back.grads[1]) * 0.5,
                                          gaps_between(back.result(0)))));
  }
  if (left.defined()) back.set(0, matmul(left, transposed(vectors)));
}

// For symmetric x. The gradient is symmetric too.
std::vector<Value> eigenpairs(const Value& x) {
  const Tensor values = result_for(x, {row_count(x)});
  const Tensor vectors = result_for(x, {row_count(x), row_count(x)});
  x.backend().run(family::Factorize{Method::kEigh, row_major(x), values, vectors});
  return record_jointly({values, vectors}, sources_of({&x, 1}, false), eigh_backward,
                        Saves::kResult);
}

std::array<Value, 2> eigh(const Value& x) {
  check_square("x", x);
  const std::vector<Value> found =
      on_host({x}, [](Values wide) { return eigenpairs(from_lower_triangle(wide[0])); });
  return {found[0], found[1]};
}

// What x's gradient gains where `grad` leads out of the span of `own`, its left singular vectors.
// Square ones span everything, and then the result is undefined.
Value gradient_beyond(const Value& own, const Value& grad, const Value& s, const Value& other) {
  if (own.shape.back() != s.shape.back()) {
    fail(ErrorKind::kUnsupported,
         "the extra vectors of full_matrices are not unique, and have no derivative");
  }
  if (row_count(own) == own.shape.back()) return {};
  const Value outside = grad - matmul(own, matmul(transposed(own), grad));
  return matmul(quotient(outside, as_row(s)), transposed(other));
}

void svd_backward(Backward& back) {
  const Value s = back.result(1);
  const Value whole_u = back.result(0);
  const Value whole_v = transposed(back.result(2));
  const Value u = narrow(whole_u, s.rank(), 0, s.shape.back());
  const Value v = narrow(whole_v, s.rank(), 0, s.shape.back());
  Value total;
  Value turns;
  if (const Value& grad = back.grads[0]; grad.defined()) {
    total = gradient_beyond(whole_u, grad, s, v);
    turns = turning(u, grad) * as_row(s);
  }
  if (back.grads[2].defined()) {
    const Value grad = transposed(back.grads[2]);
    const Value term = gradient_beyond(whole_v, grad, s, u);
    if (term.defined()) add_to(total, transposed(term));
    add_to(turns, expand_dims(s, -1) * turning(v, grad));
  }
  Value left;
  if (back.grads[1].defined()) left = u * as_row(back.grads[1]);
  if (turns.defined()) {
    add_to(left, matmul(u, quotient(turns, gaps_between(s) * (as_row(s) + expand_dims(s, -1)))));
  }
  if (left.defined()) add_to(total, matmul(left, transposed(v)));
  back.set(0, total);
}

std::array<Value, 3> svd(const Value& x, bool full_matrices) {
  check_matrices("x", x);
  const std::vector<Value> found = on_host({x}, [full_matrices](Values wide) {
    const Value& a = wide[0];
    const int64_t rows = row_count(a);
    const int64_t columns = a.shape.back();
    const int64_t count = std::min(rows, columns);
    std::vector<Value> factors{result_for(a, {rows, full_matrices ? rows : count}),
                               result_for(a, {count}),
                               result_for(a, {full_matrices ? columns : count, columns})};
    a.backend().run(
        family::Factorize{Method::kSvd, row_major(a), factors[0], factors[1], factors[2]});
    if (a.size() == 0) return factors;
    return record_jointly(factors, sources_of(wide, false), svd_backward, Saves::kResult);
  });
  return {found[0], found[1], found[2]};
}

const OpDefinitions kSpectraOps([](Registry& registry) {
  registry.define("eigh(x)", eigh, kDifferentiable,
                  "The eigenvalues of symmetric matrices in ascending order, and their "
                  "eigenvectors as columns, found in float64 on the host. Only the lower triangle "
                  "is read. Each vector's largest element is positive. A matrix that is not finite "
                  "gives NaN.");
  registry.define("svd(x, full_matrices=false)", svd, kDifferentiable,
                  "u, s and vh for which x is matmul(u * s, vh), found in float64 on the host. s "
                  "descends, and the largest element of each of its rows of vh is positive. "
                  "full_matrices makes u and vh square, and the one that grows has no gradient. A "
                  "matrix that is not finite gives NaN.");
});

}  // namespace

Value eigenvalues(const Value& x) {
  return on_host({x}, as_composite([](Values wide) {
                   const Value& a = wide[0];
                   if (a.tracked()) return eigenpairs(a)[0];
                   const Tensor values = result_for(a, {row_count(a)});
                   a.backend().run(family::Factorize{Method::kEigh, row_major(a), values});
                   return Value(values);
                 }))[0];
}

}  // namespace tn
