// Factorisations of the matrices in the last two axes. Only the CPU has these kernels.
#pragma once

#include "array/family.h"

namespace tn::family {

// Every tensor is row-major with the same leading axes, and all but `failed` are float64. A matrix
// that is not finite gives NaN throughout its results.
struct Factorize {
  static constexpr const char* kName = "factorize";
  using Result = void;

  // Each comment lists the results. Their shapes say which variant is wanted.
  enum class Method {
    kSolve,        // the solution for `b`, or the inverse if there is no `b`
    kDeterminant,  // the determinant
    kCofactors,    // the determinant's gradient
    kCholesky,     // the lower factor
    kQr,           // q and r
    kSvd,          // u, s and vh
    kEigh,         // the eigenvalues and, unless they are left out, the eigenvectors
  };

  Method method;
  In a;
  Out first;
  Out second = {};
  Out third = {};
  In b = {};
  // Optional: a bool for each matrix, which is set if it is singular or not positive definite.
  Out failed = {};

  void tensors(auto&& visit) {
    visit("a", a);
    visit("b", b);
    visit("the first result", first);
    visit("the second result", second);
    visit("the third result", third);
    visit("the failures", failed);
  }
};

}  // namespace tn::family
