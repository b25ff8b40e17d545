#include <algorithm>
#include <cmath>

#include "ops/reference/factors.h"
#include "ops/reference/lanes.h"
#include "ops/reference/matrices.h"
#include "ops/reference/products.h"
#include "ops/rows/families.h"

namespace tenon::test {
namespace {

/// Factorises each matrix of the first argument. Any element of a factor may be off in proportion
/// to the whole factor.
template <Factors (*kFactorize)(const Tensor&)>
Outcome each_matrix(const Arguments& args) {
  const Tensor& x = args.tensor(0);
  const Lanes matrices(x.shape, {x.rank() - 2, x.rank() - 1});
  const Shape shape(x.shape.end() - 2, x.shape.end());
  Outcome outcome;
  for (int64_t i = 0; i < matrices.count; ++i) {
    const Factors factors = kFactorize({TN_FLOAT64, shape, matrices.values(x, i)});
    outcome.results.resize(factors.size(), {floating_or_float32(x.dtype), matrices.other_axes});
    for (size_t place = 0; place < factors.size(); ++place) {
      const Tensor& factor = factors[place];
      Tensor& result = outcome.results[place];
      if (i == 0) result.shape.insert(result.shape.end(), factor.shape.begin(), factor.shape.end());
      result.values.insert(result.values.end(), factor.values.begin(), factor.values.end());
      result.magnitudes.resize(result.values.size(), total_magnitude(factor.values));
    }
  }
  return outcome;
}

Factors inverse_alone(const Tensor& matrix) { return {inverse_of(matrix)}; }

Outcome solve(const Arguments& args) {
  Arguments product = args;
  Tensor& inverse = product.items[0].tensors[0];
  inverse = each_matrix<inverse_alone>(args).results[0];
  inverse.dtype = TN_FLOAT64;
  Tensor x = matmul(product).results[0];
  x.dtype = floating_or_float32(args.common_dtype({0, 1}));
  x.magnitudes.assign(x.values.size(), x.size() == 0 ? 0 : std::ranges::max(x.magnitudes));
  return x;
}

/// Matrices that are far from singular, with their singular values and eigenvalues well apart: the
/// diagonal grows by 1 a row, and the rest is smaller. With `shift`, the columns are rolled.
Argument spread(Shape shape, tn_dtype dtype = TN_FLOAT64, int64_t shift = 0) {
  Random random("spread matrices");
  const int64_t rows = shape[shape.size() - 2];
  const int64_t columns = shape.back();
  Values values = uniform(random, shape, -0.25, 0.25, TN_FLOAT64).values;
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    const int64_t row = i / columns % rows;
    if (row < columns && (row + shift) % columns == i % columns)
      values[i] += static_cast<double>(row + 2);
  }
  return given(shape, values, dtype);
}

}  // namespace

Rows factorization_rows() {
  // These keep their rank and their gaps as bools.
  const Argument square = given({2, 2}, {3, 2, 1, 0});
  const Argument tall = given({3, 2}, {3, 1, 2, 0, 1, 0});
  const Argument wide = given({2, 3}, {3, 2, 1, 1, 0, 0});
  const Refusal not_square{{input({2, 3})}, {"square", "(2, 3)"}};
  const Refusal not_matrix{{input({3})}, {"matrices", "(3"}};
  return {
      {.op = "solve",
       .reference = solve,
       .examples = {{square, input({2, 3})}, {square, input({2})}, {square, input({2, 0})}},
       .stress = {{spread({3, 5, 5}, TN_FLOAT32, 2), input_of(TN_FLOAT32, {2, 1, 5, 2})},
                  {spread({1, 1, 4, 4}, TN_FLOAT32, 1), input_of(TN_FLOAT64, {3, 4, 2})},
                  {spread({2, 3, 3}), input_of(TN_INT32, {3})},
                  {spread({35, 35}, TN_FLOAT64, 3), input_of(TN_FLOAT64, {35, 3})},
                  {spread({300, 3, 3}), input_of(TN_FLOAT64, {300, 3, 2})},
                  {input({2, 0, 0}), input({0, 3})}},
       .refusals = {{{input({2, 3}), input({2})}, {"square", "(2, 3)"}},
                    {{square, input({3, 2})}, {"rows", "(2, 2)", "(3, 2)"}},
                    {{square, input({})}, {"rows"}},
                    {{spread({2, 2, 2}), input({3, 2, 1})}, {"(2", "(3"}},
                    {{given({3, 3}, {1, 2, 3, 4, 5, 6, 7, 8, 9}), input({3})}, {"a is singular"}},
                    {{given({2, 2, 2}, {1, 0, 0, 1, 0, 0, 0, 0}), input({2})},
                     {"matrix 1", "singular"}}},
       .ulps = 4},
      {.op = "cholesky",
       .reference = each_matrix<cholesky_of>,
       .examples = {{given({2, 2}, {4, 3, 0, 2})}, {input({2, 0, 0})}},
       .stress = {{spread({2, 3, 4, 4}, TN_FLOAT32)},
                  {spread({2, 3, 3}, TN_FLOAT16)},
                  {spread({35, 35})},
                  {spread({300, 3, 3})}},
       .refusals = {not_square,
                    {{given({2, 2}, {1, 0, 2, 1})}, {"x is not positive definite"}},
                    {{given({2, 1, 1}, {1, 0})}, {"matrix 1", "positive definite"}}},
       .ulps = 2},
      {.op = "qr",
       .reference = each_matrix<qr_of>,
       .examples = {{tall}, {wide}, {square, true}, {input({2, 3, 0})}, {input({0, 2})}},
       .stress = {{spread({2, 2, 5, 3}, TN_FLOAT32, 1)},
                  {spread({2, 3, 5}), true},
                  {spread({60, 50}, TN_FLOAT64, 7)},
                  {spread({300, 3, 3})}},
       .refusals = {not_matrix},
       .ulps = 2},
      {.op = "eigh",
       .reference = each_matrix<eigenpairs_of>,
       .examples = {{square}, {input({2, 0, 0})}},
       .stress = {{spread({2, 2, 4, 4}, TN_FLOAT32)},
                  {spread({3, 1, 1})},
                  {spread({19, 19})},
                  {spread({150, 3, 3})}},
       .refusals = {not_square},
       .ulps = 4},
      {.op = "svd",
       .reference = each_matrix<svd_of>,
       .examples = {{tall}, {wide}, {square, true}, {input({2, 3, 0})}},
       .stress = {{spread({2, 2, 5, 3}, TN_FLOAT32, 1)},
                  {spread({2, 3, 5}, TN_FLOAT64, 4)},
                  {spread({4, 1})},
                  {spread({23, 17}, TN_FLOAT64, 7)},
                  {spread({150, 3, 3})}},
       .refusals = {not_matrix},
       .ulps = 4},
  };
}

}  // namespace tenon::test
