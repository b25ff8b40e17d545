// The cross-entropy of each line of logits along one axis, and its gradient. Neither leaves an
// array of probabilities behind. No tensor is empty, and `dtype` is floating.
#pragma once

#include "array/family.h"

namespace tn {

// A line's loss is the sum over classes of share(c) weight(c) (-log p(c)). Each class has a share
// of smoothing / classes, and the label has 1 - smoothing more.
struct LabelledLogits {
  family::In logits;
  // int64, of the logits' shape with 1 for the axis. A line whose label is -1 counts for nothing.
  family::InAsIs labels;
  family::In weight;  // optional: a row-major vector
  int axis;
  double smoothing;

  void tensors(auto&& visit) {
    visit("logits", logits);
    visit("labels", labels);
    visit("weight", weight);
  }
};

namespace family {

// The result has the labels' shape.
struct CrossEntropy {
  static constexpr const char* kName = "cross_entropy";
  static constexpr bool kOptional = true;
  using Result = Tensor;

  LabelledLogits lines;
  DType dtype = compute_type(lines.logits->dtype);

  void tensors(auto&& visit) { lines.tensors(visit); }
};

struct CrossEntropyGrad {
  static constexpr const char* kName = "cross_entropy_grad";
  static constexpr bool kOptional = true;
  using Result = Tensor;

  In grad;  // of the labels' shape
  LabelledLogits lines;
  DType dtype = lines.logits->dtype;

  void tensors(auto&& visit) {
    visit("grad", grad);
    lines.tensors(visit);
  }
};

}  // namespace family
}  // namespace tn
