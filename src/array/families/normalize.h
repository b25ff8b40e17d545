// Batch normalisation and its gradient. x is not empty, and `dtype` is floating.
#pragma once

#include "array/family.h"

namespace tn {

// The tensors are vectors with an element for each index of `axis`. gamma and beta are optional.
struct NormTerms {
  int axis;
  double epsilon;
  family::In mean = {};
  family::In variance = {};
  family::In gamma = {};
  family::In beta = {};

  void tensors(auto&& visit) {
    visit("mean", mean);
    visit("variance", variance);
    visit("gamma", gamma);
    visit("beta", beta);
  }
};

// Vectors that move toward a batch's moments. Either may be left out.
struct RunningAverages {
  family::InOut mean = {};
  family::InOut variance = {};
  double momentum = 0;
};

// The mean and the biased variance are defined if they came from the batch.
struct Normalized {
  Tensor y;
  Tensor mean;
  Tensor variance;

  void tensors(auto&& visit) {
    visit("the result", y, family::Rounding::kToDType);
    visit("the batch's mean", mean, family::Rounding::kNone);
    visit("the batch's variance", variance, family::Rounding::kNone);
  }
};

struct NormalizationGradients {
  Tensor x;
  Tensor gamma;
  Tensor beta;

  void tensors(auto&& visit) {
    visit("the gradient of x", x, family::Rounding::kToDType);
    visit("the gradient of gamma", gamma, family::Rounding::kNone);
    visit("the gradient of beta", beta, family::Rounding::kNone);
  }
};

namespace family {

// If `terms` has no mean and variance, they are taken from x, and `running` moves toward them.
struct Normalize {
  static constexpr const char* kName = "normalize";
  using Result = Normalized;

  In x;
  NormTerms terms;
  RunningAverages running = {};
  DType dtype = x->dtype;

  bool from_batch() const { return !terms.mean.defined(); }
  void tensors(auto&& visit) {
    visit("x", x);
    terms.tensors(visit);
    visit("running_mean", running.mean);
    visit("running_variance", running.variance);
  }
};

struct NormalizeGrad {
  static constexpr const char* kName = "normalize_grad";
  using Result = NormalizationGradients;

  In grad;
  In x;
  NormTerms terms;
  bool from_batch;  // whether the mean and the variance in `terms` came from x
  bool need_x;      // without this, the gradient of x is left undefined
  DType dtype = x->dtype;

  void tensors(auto&& visit) {
    visit("grad", grad);
    visit("x", x);
    terms.tensors(visit);
  }
};

}  // namespace family
}  // namespace tn
