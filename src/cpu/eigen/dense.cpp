// Each matrix is copied into Eigen's own aligned storage and factorised by one thread, in blocks of
// fixed sizes. Its results therefore depend on nothing but its elements.
#include "cpu/eigen/dense.h"

#define EIGEN_DONT_PARALLELIZE
#define EIGEN_MPL2_ONLY
#define EIGEN_NO_CPUID
#define EIGEN_NO_DEBUG
#define EIGEN_NO_IO
// A caller's thread may have a small stack.
#define EIGEN_STACK_ALLOCATION_LIMIT 16384

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <Eigen/LU>
#include <Eigen/QR>
#include <Eigen/SVD>
#include <algorithm>
#include <cmath>
#include <limits>

namespace tn::cpu::dense {
namespace {

// Every other type, and every expression beyond a plain product, adds to the compile time.
using Matrix = Eigen::MatrixXd;
using Lu = Eigen::PartialPivLU<Matrix>;
using Eigensolver = Eigen::SelfAdjointEigenSolver<Matrix>;

Matrix load(const double* from, int64_t rows, int64_t columns, double scale = 1) {
  Matrix matrix(rows, columns);
  for (int64_t i = 0; i < rows; ++i) {
    for (int64_t j = 0; j < columns; ++j) matrix(i, j) = *from++ * scale;
  }
  return matrix;
}

void store(const Matrix& matrix, double* to) {
  for (int64_t i = 0; i < matrix.rows(); ++i) {
    for (int64_t j = 0; j < matrix.cols(); ++j) *to++ = matrix(i, j);
  }
}

Matrix transposed(const Matrix& matrix) {
  return load(matrix.data(), matrix.cols(), matrix.rows());
}

Matrix identity(int64_t rows, int64_t columns) { return Matrix::Identity(rows, columns); }

Matrix product(const Matrix& a, const Matrix& b) {
  Matrix result(a.rows(), b.cols());
  result.noalias() = a * b;
  return result;
}

void negate_column(Matrix& matrix, int64_t column) {
  for (int64_t i = 0; i < matrix.rows(); ++i) matrix(i, column) = 0 - matrix(i, column);
}

// Whether the first of the column's largest elements is negative.
bool points_backward(const Matrix& matrix, int64_t column) {
  double largest = 0;
  for (int64_t i = 0; i < matrix.rows(); ++i) {
    if (std::abs(matrix(i, column)) > std::abs(largest)) largest = matrix(i, column);
  }
  return largest < 0;
}

// The power of two that brings the largest element near 1, so that squares stay in range.
double scale_for(const double* a, int64_t size) {
  constexpr int kMostExponent = 1022;
  double largest = 0;
  for (int64_t i = 0; i < size; ++i) largest = std::max(largest, std::abs(a[i]));
  if (largest == 0) return 1;
  return std::ldexp(1, -std::clamp(std::ilogb(largest), -kMostExponent, kMostExponent));
}

// `factors` are those of `lu`, or close to them.
Matrix substitute(const Lu& lu, const Matrix& factors, const Matrix& b) {
  Matrix x(b.rows(), b.cols());
  const auto& places = lu.permutationP().indices();
  for (int64_t j = 0; j < b.cols(); ++j) {
    for (int64_t i = 0; i < b.rows(); ++i) x(places[i], j) = b(i, j);
  }
  factors.triangularView<Eigen::UnitLower>().solveInPlace(x);
  factors.triangularView<Eigen::Upper>().solveInPlace(x);
  return x;
}

// Rounding seldom leaves a singular matrix a pivot of exactly 0. So this asks whether changing each
// element in its last few bits could make the determinant 0, which no scaling of rows or columns
// affects: the sum of |a(i, j) inverse(j, i)| is the determinant's condition number.
bool is_regular(const Matrix& a, const Matrix& inverse) {
  constexpr double kLimit = 1 / (16 * std::numeric_limits<double>::epsilon());
  double condition = 0;
  for (int64_t j = 0; j < a.cols(); ++j) {
    for (int64_t i = 0; i < a.rows(); ++i) condition += std::abs(a(i, j) * inverse(j, i));
  }
  return condition < kLimit;
}

// Whether a pivot is tiny beside the elements above it, as what is left of a cancellation is. If
// none is, the matrix is taken for regular without the cost of its inverse.
bool has_doubtful_pivot(const Matrix& factors) {
  constexpr double kTiny = 0x1p-20;
  for (int64_t j = 0; j < factors.cols(); ++j) {
    double largest = 0;
    for (int64_t i = 0; i < j; ++i) largest = std::max(largest, std::abs(factors(i, j)));
    if (!(std::abs(factors(j, j)) > kTiny * largest)) return true;
  }
  return false;
}

// The exponent is kept apart, so that only the whole product can overflow.
double signed_product(const Lu& lu, const Matrix& factors) {
  constexpr int64_t kPastRange = 4096;
  auto fraction = static_cast<double>(lu.permutationP().determinant());
  int64_t exponent = 0;
  for (int64_t i = 0; i < factors.rows(); ++i) {
    if (factors(i, i) == 0) return 0;
    int own = 0;
    int carried = 0;
    fraction = std::frexp(fraction * std::frexp(factors(i, i), &own), &carried);
    exponent += own + carried;
  }
  return std::ldexp(fraction, static_cast<int>(std::clamp(exponent, -kPastRange, kPastRange)));
}

struct Qr {
  Qr(const Matrix& a, int64_t inner) : q(identity(a.rows(), inner)), r(inner, a.cols()) {
    const Eigen::HouseholderQR<Matrix> reflections(a);
    form_q(reflections);
    for (int64_t i = 0; i < inner; ++i) {
      const bool flips = i < a.cols() && reflections.matrixQR()(i, i) < 0;
      if (flips) negate_column(q, i);
      for (int64_t j = 0; j < a.cols(); ++j) {
        const double element = j < i ? 0 : reflections.matrixQR()(i, j);
        r(i, j) = flips ? 0 - element : element;
      }
    }
  }

  // One at a time, the reflections can pass over the identity's zeros. That beats Eigen's blocks
  // for as long as q stays in the cache.
  void form_q(const Eigen::HouseholderQR<Matrix>& reflections) {
    constexpr int64_t kMostInCache = 1 << 15;
    if (q.size() > kMostInCache) return reflections.householderQ().applyThisOnTheLeft(q);
    Eigen::VectorXd scratch(q.cols());
    for (int64_t k = reflections.hCoeffs().size() - 1; k >= 0; --k) {
      q.bottomRightCorner(q.rows() - k, q.cols() - k)
          .applyHouseholderOnTheLeft(reflections.matrixQR().col(k).tail(q.rows() - k - 1),
                                     reflections.hCoeffs()[k], scratch.data());
    }
  }

  Matrix q;
  Matrix r;
};

// Jacobi's method is accurate and small, but needs many sweeps from a cold start. So the columns
// are first made nearly orthogonal with the Gram matrix's eigenvectors, which leaves it little to
// do. Those vectors need not be accurate, only orthogonal. `a` is not wider than it is tall.
struct TallSvd {
  TallSvd(const Matrix& a, int64_t inner) {
    const int64_t n = a.cols();
    const Eigensolver gram(product(transposed(a), a));
    Matrix start = identity(n, n);
    for (int64_t j = 0; j < n && gram.info() == Eigen::Success; ++j) {
      std::copy_n(&gram.eigenvectors()(0, n - 1 - j), n, &start(0, j));
    }
    Qr turned(product(a, start), inner);
    const Eigen::JacobiSVD<Matrix, Eigen::NoQRPreconditioner> jacobi(
        leading(turned.r, n, n), Eigen::ComputeFullU | Eigen::ComputeFullV);
    const Matrix thin = product(leading(turned.q, a.rows(), n), jacobi.matrixU());
    u = std::move(turned.q);
    std::copy_n(thin.data(), thin.size(), u.data());
    s = jacobi.singularValues();
    v = product(start, jacobi.matrixV());
  }

  static Matrix leading(const Matrix& matrix, int64_t rows, int64_t columns) {
    return matrix.topLeftCorner(rows, columns);
  }

  Matrix u;
  Eigen::VectorXd s;
  Matrix v;
};

}  // namespace

bool solve(int64_t n, int64_t columns, const double* a, const double* b, double* x) {
  const Matrix matrix = load(a, n, n);
  const Lu lu(matrix);
  const auto invert = [&] { return substitute(lu, lu.matrixLU(), identity(n, n)); };
  if (b == nullptr) {
    const Matrix inverse = invert();
    store(inverse, x);
    return is_regular(matrix, inverse);
  }
  store(substitute(lu, lu.matrixLU(), load(b, n, columns)), x);
  return !has_doubtful_pivot(lu.matrixLU()) || is_regular(matrix, invert());
}

double determinant(int64_t n, const double* a) {
  const Matrix matrix = load(a, n, n);
  const Lu lu(matrix);
  return signed_product(lu, lu.matrixLU());
}

void cofactors(int64_t n, const double* a, double* out) {
  constexpr double kNextToZero = 0x1p-170;
  const Matrix matrix = load(a, n, n);
  const Lu lu(matrix);
  Matrix factors = lu.matrixLU();
  for (int64_t i = 0; i < n; ++i) {
    if (factors(i, i) == 0) factors(i, i) = kNextToZero;
  }
  const double size = signed_product(lu, factors);
  const Matrix inverse = substitute(lu, factors, identity(n, n));
  for (int64_t i = 0; i < n * n; ++i) out[i] = size * inverse.data()[i];
}

bool cholesky(int64_t n, const double* a, double* lower) {
  Matrix factor = Eigen::Map<const Matrix>(a, n, n);
  const Eigen::LLT<Eigen::Ref<Matrix>> llt(factor);
  bool is_definite = llt.info() == Eigen::Success;
  for (int64_t i = 0; i < n; ++i) {
    for (int64_t j = 0; j <= i; ++j) lower[i * n + j] = factor(i, j);
    std::fill(lower + i * n + i + 1, lower + (i + 1) * n, 0.0);
    // An overflow leaves NaN, which Eigen does not report.
    is_definite = is_definite && lower[i * n + i] > 0;
  }
  return is_definite;
}

void qr(int64_t rows, int64_t columns, int64_t inner, const double* a, double* q, double* r) {
  const double scale = scale_for(a, rows * columns);
  const Qr found(load(a, rows, columns, scale), inner);
  store(found.q, q);
  store(found.r, r);
  for (int64_t i = 0; i < inner * columns; ++i) r[i] /= scale;
}

void svd(int64_t rows, int64_t columns, bool is_full, const double* a, double* u, double* s,
         double* vh) {
  const double scale = scale_for(a, rows * columns);
  const auto [count, longer] = std::minmax(rows, columns);
  Matrix matrix = load(a, rows, columns, scale);
  if (rows < columns) matrix = transposed(matrix);
  TallSvd found(matrix, is_full ? longer : count);
  if (rows < columns) found.u.swap(found.v);
  for (int64_t i = 0; i < count; ++i) {
    s[i] = found.s[i] / scale;
    if (!points_backward(found.v, i)) continue;
    negate_column(found.u, i);
    negate_column(found.v, i);
  }
  store(found.u, u);
  std::copy_n(found.v.data(), found.v.size(), vh);
}

void eigh(int64_t n, const double* a, double* values, double* vectors) {
  constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
  const double scale = scale_for(a, n * n);
  const Eigensolver found(load(a, n, n, scale),
                          vectors != nullptr ? Eigen::ComputeEigenvectors : Eigen::EigenvaluesOnly);
  const bool has_converged = found.info() == Eigen::Success;
  for (int64_t i = 0; i < n; ++i) values[i] = has_converged ? found.eigenvalues()[i] / scale : kNan;
  if (vectors == nullptr) return;
  Matrix columns = found.eigenvectors();
  for (int64_t i = 0; i < n; ++i) {
    if (points_backward(columns, i)) negate_column(columns, i);
  }
  store(columns, vectors);
  if (!has_converged) std::fill_n(vectors, n * n, kNan);
}

}  // namespace tn::cpu::dense
