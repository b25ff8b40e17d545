#include <algorithm>
#include <cmath>

#include "ops/reference/lanes.h"
#include "ops/reference/matrices.h"
#include "ops/reference/products.h"
#include "ops/rows/families.h"

namespace tenon::test {
namespace {

Outcome dot(const Arguments& args) {
  const Tensor& a = args.tensor(0);
  const Tensor& b = args.tensor(1);
  const bool scales = a.rank() == 0 || b.rank() == 0;
  const Lanes rows(a.shape, scales ? Ints{} : Ints{a.rank() - 1});
  const Lanes columns(b.shape, scales ? Ints{} : Ints{std::max<int64_t>(b.rank() - 2, 0)});
  Tensor result{args.common_dtype({0, 1}), rows.other_axes};
  result.shape.insert(result.shape.end(), columns.other_axes.begin(), columns.other_axes.end());
  for (int64_t row = 0; row < rows.count; ++row) {
    for (int64_t column = 0; column < columns.count; ++column) {
      Values terms = rows.values(a, row);
      for (int64_t i = 0; i < rows.length; ++i) terms[i] *= b.values[columns.offset(column, i)];
      result.values.push_back(total(terms));
      result.magnitudes.push_back(total_magnitude(terms));
    }
  }
  return result;
}

double norm_of(const Values& values, double ord) {
  long double sum = 0;
  double extreme = ord > 0 ? 0 : kInfinity;
  for (const double value : values) {
    const double size = std::fabs(value);
    if (ord == 0) {
      sum += size != 0 ? 1 : 0;
      continue;
    }
    if (std::isnan(size)) return kNaN;
    extreme = ord > 0 ? std::max(extreme, size) : std::min(extreme, size);
    const long double wide = size;
    sum += ord == 2 ? wide * wide : std::pow(wide, static_cast<long double>(ord));
  }
  if (std::isinf(ord)) return extreme;
  return static_cast<double>(ord == 0 ? sum : std::pow(sum, 1.0L / ord));
}

Tensor norms(const Tensor& x, const Ints& axes, bool keepdims,
             const std::function<double(const Values&)>& norm) {
  const Lanes lanes(x.shape, axes);
  Tensor result{floating_or_float32(x.dtype), keepdims ? lanes.with_ones : lanes.other_axes};
  for (int64_t lane = 0; lane < lanes.count; ++lane) {
    result.values.push_back(norm(lanes.values(x, lane)));
  }
  return result;
}

Outcome vector_norm(const Arguments& args) {
  const Tensor& x = args.tensor(0);
  return norms(x, args.ints(2, count_to(x.rank())), args.flag(3),
               [&](const Values& lane) { return norm_of(lane, args.real(1, 2)); });
}

Outcome matrix_norm(const Arguments& args) {
  const Tensor& x = args.tensor(0);
  const int64_t first = wrap_index(args.ints(2, {-2, -1})[0], x.rank());
  const int64_t second = wrap_index(args.ints(2, {-2, -1})[1], x.rank());
  const auto [rows, columns] = std::minmax(first, second);
  const double ord = args.real(1);
  return norms(x, {rows, columns}, args.flag(3),
               [&, shape = Shape{x.shape[rows], x.shape[columns]}](const Values& lane) {
                 if (!args.has(1)) return norm_of(lane, 2);
                 const Tensor matrix{TN_FLOAT64, shape, lane};
                 if (ord == 2) return largest_singular_value(matrix);
                 const bool sums_rows = std::isinf(ord) == (first < second);
                 const Tensor sums = norms(matrix, {sums_rows ? 1 : 0}, false, total_magnitude);
                 return norm_of(sums.values, ord * kInfinity);
               });
}

Outcome normalize(const Arguments& args) {
  Tensor x = args.tensor(0);
  const Lanes lanes(x.shape, {args.integer(2, 1)});
  for (int64_t lane = 0; lane < lanes.count; ++lane) {
    const double norm = norm_of(lanes.values(x, lane), args.real(1, 2));
    for (int64_t i = 0; i < lanes.length; ++i) {
      x.values[lanes.offset(lane, i)] /= std::max(norm, args.real(3, 1e-12));
    }
  }
  x.dtype = floating_or_float32(x.dtype);
  return x;
}

Outcome inv(const Arguments& args) {
  Tensor x = args.tensor(0);
  x.dtype = floating_or_float32(x.dtype);
  const int64_t n = x.shape.back();
  for (auto start = x.values.begin(); start != x.values.end(); start += n * n) {
    const Values inverse = inverse_of({TN_FLOAT64, {n, n}, Values(start, start + n * n)}).values;
    std::ranges::copy(inverse, start);
    x.magnitudes.insert(x.magnitudes.end(), n * n, norm_of(inverse, 2));
  }
  return x;
}

Outcome det(const Arguments& args) {
  const Tensor& x = args.tensor(0);
  const int64_t n = x.shape.back();
  Tensor result{floating_or_float32(x.dtype), Shape(x.shape.begin(), x.shape.end() - 2)};
  for (int64_t i = 0; i < size_of(result.shape); ++i) {
    const auto start = x.values.begin() + i * n * n;
    const Tensor matrix{TN_FLOAT64, {n, n}, Values(start, start + n * n)};
    const bool is_finite = std::isfinite(total_magnitude(matrix.values));
    result.values.push_back(is_finite ? determinant_of(matrix) : kNaN);
    // Hadamard's bound on the determinant, once for each step.
    double bound = static_cast<double>(n);
    for (auto row = start; row != start + n * n; row += n)
      bound *= norm_of(Values(row, row + n), 2);
    result.magnitudes.push_back(bound);
  }
  return result;
}

Outcome integer_matmul(const Arguments& args) {
  Arguments centred{{args.items[0], args.items[1]}};
  for (size_t side = 0; side < 2; ++side) {
    Tensor& x = centred.items[side].tensors[0];
    x.dtype = TN_INT64;
    if (!args.has(2 + side)) continue;
    Tensor zero = args.tensor(2 + side);
    if (side == 0 && zero.rank() == 1 && x.rank() > 1) zero.shape.push_back(1);
    zero = broadcast(zero, x.shape);
    for (int64_t i = 0; i < x.size(); ++i) x.values[i] -= zero.values[i];
  }
  return cast(matmul(centred).results[0], TN_INT32);
}

Argument bytes(const Shape& shape, int64_t low = 0, int64_t high = 255) {
  return indices(shape, low, high, TN_UINT8);
}

Argument signed_bytes(const Shape& shape, int64_t low = -128, int64_t high = 127) {
  return indices(shape, low, high, TN_INT8);
}

/// Matrices of whole numbers, far from singular, whose largest elements are off the diagonal.
Argument regular(int64_t batch, int64_t n) {
  Random random("regular matrices");
  Values values;
  for (int64_t row = 0; row < batch * n; ++row) {
    for (int64_t column = 0; column < n; ++column) {
      const bool leads = column == (3 * row + row / n + 1) % n;
      values.push_back(static_cast<double>(leads ? 100 : random.integer(0, 2)));
    }
  }
  return given({batch, n, n}, values, TN_FLOAT64);
}

}  // namespace

Rows linear_algebra_rows() {
  const Argument cube = input({3, 4, 5}, kNonZero);
  return {
      {.op = "dot",
       .reference = dot,
       .examples = {{input({2, 3}), input({2, 3, 2})}, {input({}), input({3})}},
       .stress = {{input({3, 5, 19}), input({2, 3, 19, 7})},
                  {input({19}), input({19})},
                  {input({70001}), input({70001})},
                  {input_of(TN_FLOAT64, {9001}), input_of(TN_FLOAT64, {9001})},
                  {cube, input({5})},
                  {cube, input({5, 2})},
                  {input({4}), cube},
                  {input({2, 0}), input({3, 0, 2})}},
       .refusals = {{{input({2, 3}), cube}, {"(2, 3)", "(3, 4, 5)"}},
                    {{input({2, 3}), input({4})}, {"(2, 3)", "(4"}}},
       .ulps = 3,
       .promotes = true},
      {.op = "vector_norm",
       .reference = vector_norm,
       .examples = {{input({2, 3}), none(), 1}, {input({2, 3}), 3}, {input({2, 0}), 1, -1, true}},
       .stress = {{input({7, 19, 37})},
                  {input({3, 5, 4111}), 2, -1},
                  {input({4111, 19}), 2, 0},
                  {input_of(TN_FLOAT64, {2, 21, 531}, kNonZero), 1, 1},
                  {input({5, 3, 7}, kNonZero), 1, ints({0, 2})},
                  {input_of(TN_FLOAT64, {5, 9001}, kNonZero), 1, 1},
                  {input({})},
                  {cube, 0, 1},
                  {cube, 1, ints({0, 2}), true},
                  {cube, 1.5, 0},
                  {cube, -2, 2},
                  {cube, kInfinity, 1},
                  {cube, -kInfinity, 1},
                  {input({0, 2}), kInfinity, 0},
                  {given({3, 2}, {3e30, 4e30, 3e-30, 4e-30, 0, 0}, TN_FLOAT32), 2, 1},
                  {given({2, 2}, {3e30, 4e30, 0, 0}, TN_FLOAT32), 100, 1}},
       .refusals = {{{cube, kNaN}, {"nan"}}, {{cube, 2, 3}, {"axis 3"}}},
       .ulps = 3},
      {.op = "matrix_norm",
       .reference = matrix_norm,
       .examples = {{input({2, 3})}, {input({2, 0}), 2}, {input({3, 2}), 2}},
       .stress = {{cube, 1},
                  {cube, -1, ints({2, 0}), true},
                  {cube, kInfinity, ints({1, 0})},
                  {cube, -kInfinity},
                  {cube, 2, ints({0, 2}), true},
                  {input({19, 7}), 2},
                  {given({3, 2, 2}, {1, 0, 0, 1, 0, 0, 0, 0, 1e3, 0, 0, 1e3 + 1e-7}, TN_FLOAT64),
                   2}},
       .refusals = {{{cube, 3}, {"3", "inf"}},
                    {{input({3})}, {"(3"}},
                    {{cube, 1, ints({1})}, {"two axes"}}},
       .ulps = 4},
      {.op = "normalize",
       .reference = normalize,
       .examples = {{input({2, 3}, kNonZero)}, {input({2, 0})}},
       .stress = {{input({7, 19, 11})},
                  {cube, 1, -1},
                  {cube, kInfinity, 0},
                  {cube, 2, 0, 2.5},
                  {given({1, 2}, {0, 0}), 2, 1, 0.5}},
       .refusals = {{{input({3})}, {"axis 1"}}, {{cube, 2, 0, -1.0}, {"epsilon", "-1"}}},
       .ulps = 3},
      {.op = "inv",
       .reference = inv,
       .examples = {{given({2, 2}, {0, 2, 3, 1})}, {input({2, 0, 0})}},
       .stress = {{regular(3, 5)},
                  {regular(2, 35)},
                  {input_of(TN_FLOAT32, {3, 1, 1, 1}, kPositive)}},
       .refusals = {{{input({2, 3})}, {"square", "(2, 3)"}},
                    {{given({2, 2}, {0, 0, 0, 0})}, {"singular"}},
                    {{given({3, 3}, {1, 2, 3, 4, 5, 6, 7, 8, 9})}, {"singular"}},
                    {{given({2, 2, 2}, {1, 0, 0, 1, 3, 7, 9, 21})}, {"matrix 1", "singular"}}},
       .ulps = 4},
      {.op = "det",
       .reference = det,
       .examples = {{given({2, 2}, {0, 2, 3, 1})}, {input({2, 0, 0})}, {input({0, 2, 2})}},
       .stress = {{regular(3, 5)},
                  {regular(1, 35)},
                  {input_of(TN_FLOAT32, {2, 3, 4, 4})},
                  {input_of(TN_FLOAT32, {3, 1, 1}, kNonZero)},
                  {given({2, 2, 2}, {0, 0, 0, 0, 1, 2, 2, 4}, TN_INT32)},
                  {given({2, 1, 1}, {kInfinity, 2}, TN_FLOAT32)}},
       .refusals = {{{input({2, 3})}, {"square", "(2, 3)"}}},
       .ulps = 4},
      {.op = "integer_matmul",
       .reference = integer_matmul,
       .examples = {{bytes({2, 3}), signed_bytes({3, 4}), bytes({2}), signed_bytes({4})}},
       // The long ones have sums that float32 cannot hold, and the last one wraps.
       .stress = {{bytes({2, 1, 3, 5}), bytes({4, 5, 2}), bytes({2, 1, 3, 1}), bytes({4, 1, 2})},
                  {signed_bytes({5}), bytes({2, 5, 3}), signed_bytes({1}), bytes({})},
                  {bytes({2, 5}), bytes({5}), none(), bytes({1})},
                  {bytes({2, 0}), bytes({0, 3})},
                  {bytes({3, 39, 131}), signed_bytes({131, 77}), bytes({39}), signed_bytes({77})},
                  {signed_bytes({61, 2001}), bytes({2001, 33}), signed_bytes({}), bytes({})},
                  {bytes({2, 3, 700}, 250), bytes({700, 5}, 250)},
                  {signed_bytes({3, 600}, 120), bytes({2, 600, 5}, 0, 9),
                   signed_bytes({}, -128, -128), bytes({5}, 250)},
                  {signed_bytes({2, 2500}, -128, -125), signed_bytes({2500, 3}, -128, -125)},
                  {bytes({1, 35000}, 254), bytes({35000, 1}, 254)}},
       .refusals = {{{input({2, 3}), bytes({3, 2})}, {"int8", "float32"}},
                    {{bytes({2, 3}), bytes({2, 3})}, {"inner", "(2, 3)"}},
                    {{bytes({2, 3}), bytes({3, 2}), signed_bytes({})}, {"a_zero", "dtype"}},
                    {{bytes({2, 3}), bytes({3, 2}), bytes({3})}, {"a_zero", "(3"}},
                    {{bytes({2, 3}), bytes({3, 2}), none(), bytes({3, 1})}, {"b_zero", "(3, 1)"}}},
       .differentiable = false,
       .planted = {}},
  };
}

}  // namespace tenon::test
