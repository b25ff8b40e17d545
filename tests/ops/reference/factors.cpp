#include "ops/reference/factors.h"

#include <algorithm>
#include <cmath>

namespace tenon::test {
namespace {

using Line = std::vector<long double>;
/// A matrix, as its columns.
using Columns = std::vector<Line>;

Columns columns_of(const Tensor& matrix) {
  Columns columns(matrix.shape[1], Line(matrix.shape[0]));
  for (int64_t i = 0; i < matrix.size(); ++i) {
    columns[i % matrix.shape[1]][i / matrix.shape[1]] = matrix.values[i];
  }
  return columns;
}

Tensor tensor_of(const Columns& columns, int64_t rows) {
  Tensor matrix{TN_FLOAT64, {rows, std::ssize(columns)}};
  for (int64_t i = 0; i < rows; ++i) {
    for (const Line& column : columns) matrix.values.push_back(static_cast<double>(column[i]));
  }
  return matrix;
}

long double inner(const Line& a, const Line& b) {
  long double sum = 0;
  for (size_t i = 0; i < a.size(); ++i) sum += a[i] * b[i];
  return sum;
}

void add_scaled(Line& to, long double factor, const Line& from) {
  for (size_t i = 0; i < to.size(); ++i) to[i] += factor * from[i];
}

void divide(Line& line, long double divisor) {
  for (long double& element : line) element /= divisor;
}

struct Eigenpair {
  long double value;
  Line vector;
};

/// Jacobi's rotations make a symmetric matrix diagonal. The pairs ascend.
std::vector<Eigenpair> diagonalize(Columns a) {
  constexpr int kSweeps = 8;
  const size_t n = a.size();
  std::vector<Eigenpair> pairs(n, {0, Line(n)});
  for (size_t i = 0; i < n; ++i) pairs[i].vector[i] = 1;
  for (int sweep = 0; sweep < kSweeps; ++sweep) {
    for (size_t p = 0; p < n; ++p) {
      for (size_t q = p + 1; q < n; ++q) {
        const long double gap = a[p][p] - a[q][q];
        if (std::fabs(a[p][q]) <= 0x1p-70L * std::fabs(gap) || a[p][q] == 0) continue;
        const long double angle = std::atan(2 * a[p][q] / gap) / 2;
        const long double cosine = std::cos(angle);
        const long double sine = std::sin(angle);
        const auto turn = [&](long double& first, long double& second) {
          const long double turned = cosine * first + sine * second;
          second = cosine * second - sine * first;
          first = turned;
        };
        for (size_t i = 0; i < n; ++i) turn(a[p][i], a[q][i]);
        for (size_t i = 0; i < n; ++i) turn(a[i][p], a[i][q]);
        for (size_t i = 0; i < n; ++i) turn(pairs[p].vector[i], pairs[q].vector[i]);
      }
    }
  }
  for (size_t i = 0; i < n; ++i) {
    pairs[i].value = a[i][i];
    const auto [least, most] = std::ranges::minmax(pairs[i].vector);
    if (-least > most) divide(pairs[i].vector, -1);
  }
  std::ranges::sort(pairs, {}, &Eigenpair::value);
  return pairs;
}

}  // namespace

Factors cholesky_of(const Tensor& matrix) {
  Columns a = columns_of(matrix);
  for (size_t j = 0; j < a.size(); ++j) {
    std::fill_n(a[j].begin(), j, 0);
    divide(a[j], std::sqrt(a[j][j]));
    for (size_t later = j + 1; later < a.size(); ++later) add_scaled(a[later], -a[j][later], a[j]);
  }
  return {tensor_of(a, matrix.shape[0])};
}

/// Gram and Schmidt's method.
Factors qr_of(const Tensor& matrix) {
  const int64_t count = std::min(matrix.shape[0], matrix.shape[1]);
  Columns q = columns_of(matrix);
  Columns r(q.size(), Line(count));
  for (int64_t j = 0; j < count; ++j) {
    r[j][j] = std::sqrt(inner(q[j], q[j]));
    divide(q[j], r[j][j]);
    for (size_t later = j + 1; later < q.size(); ++later) {
      r[later][j] = inner(q[j], q[later]);
      add_scaled(q[later], -r[later][j], q[j]);
    }
  }
  q.resize(count);
  return {tensor_of(q, matrix.shape[0]), tensor_of(r, count)};
}

Factors eigenpairs_of(const Tensor& matrix) {
  Columns a = columns_of(matrix);
  for (size_t j = 0; j < a.size(); ++j) {
    for (size_t i = 0; i < j; ++i) a[j][i] = a[i][j];
  }
  Tensor values{TN_FLOAT64, {matrix.shape[0]}};
  Columns vectors;
  for (const Eigenpair& pair : diagonalize(a)) {
    values.values.push_back(static_cast<double>(pair.value));
    vectors.push_back(pair.vector);
  }
  return {values, tensor_of(vectors, matrix.shape[0])};
}

Factors svd_of(const Tensor& matrix) {
  const Columns a = columns_of(matrix);
  Columns gram(a.size());
  for (size_t j = 0; j < a.size(); ++j) {
    for (const Line& column : a) gram[j].push_back(inner(a[j], column));
  }
  const std::vector<Eigenpair> pairs = diagonalize(gram);
  Tensor s{TN_FLOAT64, {std::min(matrix.shape[0], matrix.shape[1])}};
  Columns u;
  Columns v;
  for (auto pair = pairs.rbegin(); s.size() < s.shape[0]; ++pair) {
    Line& left = u.emplace_back(matrix.shape[0]);
    for (size_t j = 0; j < a.size(); ++j) add_scaled(left, pair->vector[j], a[j]);
    divide(left, std::sqrt(pair->value));
    s.values.push_back(static_cast<double>(std::sqrt(pair->value)));
    v.push_back(pair->vector);
  }
  return {tensor_of(u, matrix.shape[0]), s, permute(tensor_of(v, matrix.shape[1]), {1, 0})};
}

}  // namespace tenon::test
