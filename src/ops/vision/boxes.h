// Arithmetic on boxes, whose last axis holds the left, top, right and bottom edges.
#pragma once

#include <optional>

#include "dispatch/op.h"

namespace tn {

using Reals = std::span<const double>;

// A few numbers from the host, in model's dtype and on its device.
Tensor vector_like(const Tensor& model, Reals values);

// The intersection over the union of boxes that broadcast, or 0 where there is no union. The
// result lacks the last axis.
Tensor overlap(const Tensor& a, const Tensor& b);

// SSD's coding of a box against an anchor: the shift of the centre in anchor sizes, and the
// logarithm of the ratio of sizes, each divided by its variance.
class BoxCoder {
 public:
  BoxCoder(const Tensor& anchors, std::optional<Reals> variances);

  Tensor encode(const Tensor& boxes) const;
  Tensor decode(const Tensor& offsets) const;

 private:
  Tensor centres_;
  Tensor sizes_;
  Tensor variances_;
};

}  // namespace tn
