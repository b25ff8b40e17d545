#include "ops/reference/matrices.h"

#include <algorithm>
#include <cmath>

namespace tenon::test {
namespace {

using Row = std::vector<long double>;

std::vector<Row> rows_of(const Tensor& matrix) {
  std::vector<Row> rows;
  for (auto start = matrix.values.begin(); start != matrix.values.end(); start += matrix.shape[1]) {
    rows.emplace_back(start, start + matrix.shape[1]);
  }
  return rows;
}

void rotate(Row& first, Row& second, long double angle) {
  const long double cosine = std::cos(angle);
  const long double sine = std::sin(angle);
  for (size_t i = 0; i < first.size(); ++i) {
    const long double turned = cosine * first[i] + sine * second[i];
    second[i] = cosine * second[i] - sine * first[i];
    first[i] = turned;
  }
}

long double inner(const Row& first, const Row& second) {
  long double sum = 0;
  for (size_t i = 0; i < first.size(); ++i) sum += first[i] * second[i];
  return sum;
}

}  // namespace

/// Givens rotations make the matrix triangular, beside the identity, and substitution does the
/// rest.
Tensor inverse_of(const Tensor& matrix) {
  const int64_t n = matrix.shape[0];
  std::vector<Row> rows = rows_of(matrix);
  for (int64_t i = 0; i < n; ++i) {
    rows[i].resize(2 * n);
    rows[i][n + i] = 1;
  }
  for (int64_t j = 0; j < n; ++j) {
    for (int64_t i = j + 1; i < n; ++i)
      rotate(rows[j], rows[i], std::atan2(rows[i][j], rows[j][j]));
  }
  Tensor inverse = filled(matrix.dtype, matrix.shape);
  for (int64_t i = n - 1; i >= 0; --i) {
    for (int64_t column = n; column < 2 * n; ++column) {
      for (int64_t j = i + 1; j < n; ++j) rows[i][column] -= rows[i][j] * rows[j][column];
      rows[i][column] /= rows[i][i];
      inverse.values[i * n + column - n] = static_cast<double>(rows[i][column]);
    }
  }
  return inverse;
}

/// Givens rotations, which keep the determinant, make the matrix triangular.
double determinant_of(const Tensor& matrix) {
  std::vector<Row> rows = rows_of(matrix);
  long double product = 1;
  for (size_t j = 0; j < rows.size(); ++j) {
    for (size_t i = j + 1; i < rows.size(); ++i)
      rotate(rows[j], rows[i], std::atan2(rows[i][j], rows[j][j]));
    product *= rows[j][j];
  }
  return static_cast<double>(product);
}

/// Jacobi's rotations make the rows orthogonal, and their lengths are then the singular values.
double largest_singular_value(const Tensor& matrix) {
  constexpr int kSweeps = 8;
  std::vector<Row> rows =
      rows_of(matrix.shape[0] > matrix.shape[1] ? permute(matrix, {1, 0}) : matrix);
  for (int sweep = 0; sweep < kSweeps; ++sweep) {
    for (size_t i = 0; i < rows.size(); ++i) {
      for (size_t j = i + 1; j < rows.size(); ++j) {
        const long double gap = inner(rows[i], rows[i]) - inner(rows[j], rows[j]);
        rotate(rows[i], rows[j], std::atan2(2 * inner(rows[i], rows[j]), gap) / 2);
      }
    }
  }
  long double largest = 0;
  for (const Row& row : rows) {
    const long double square = inner(row, row);
    if (std::isnan(square) || square > largest) largest = square;
  }
  return static_cast<double>(std::sqrt(largest));
}

}  // namespace tenon::test
