// Factorisations of one float64 matrix, by Eigen. Matrices are row-major, finite and not empty.
// Eigen is slow to compile, so one file includes it, and that file includes nothing else of ours.
#pragma once

#include <cstdint>

namespace tn::cpu::dense {

// `a` is (n, n), and `b` and `x` are (n, columns). A null `b` stands for the identity, and any
// other need not be finite. Returns whether `a` is regular.
bool solve(int64_t n, int64_t columns, const double* a, const double* b, double* x);

double determinant(int64_t n, const double* a);
// Those of a singular matrix are the limit of its regular neighbours'.
void cofactors(int64_t n, const double* a, double* out);

// Returns whether `a`, which is symmetric, is positive definite.
bool cholesky(int64_t n, const double* a, double* lower);

// `q` is (rows, inner) and `r` is (inner, columns), where `inner` is the lesser size or `rows`.
void qr(int64_t rows, int64_t columns, int64_t inner, const double* a, double* q, double* r);

// With `is_full`, `u` and `vh` are both square.
void svd(int64_t rows, int64_t columns, bool is_full, const double* a, double* u, double* s,
         double* vh);

// `vectors` may be null.
void eigh(int64_t n, const double* a, double* values, double* vectors);

}  // namespace tn::cpu::dense
