// Layer norm and RMS norm over the rows of a matrix, and their gradient. x is not empty, and
// `dtype` is floating.
#pragma once

#include "array/families/normalize.h"

namespace tn {

// (x - mean) / sqrt(variance + epsilon) * gamma + beta. Without `centres`, the mean is taken as 0.
struct NormedRows {
  family::In x;
  family::In gamma;  // optional, with an element for each column
  bool centres;
  double epsilon;

  void tensors(auto&& visit) {
    visit("x", x);
    visit("gamma", gamma);
  }
};

namespace family {

struct RowNorm {
  static constexpr const char* kName = "row_norm";
  static constexpr bool kOptional = true;
  using Result = Tensor;

  NormedRows rows;
  In beta;  // optional
  DType dtype;

  void tensors(auto&& visit) {
    rows.tensors(visit);
    visit("beta", beta);
  }
};

struct RowNormGrad {
  static constexpr const char* kName = "row_norm_grad";
  static constexpr bool kOptional = true;
  using Result = NormalizationGradients;

  In grad;
  NormedRows rows;
  DType dtype = grad->dtype;

  void tensors(auto&& visit) {
    visit("grad", grad);
    rows.tensors(visit);
  }
};

}  // namespace family
}  // namespace tn
