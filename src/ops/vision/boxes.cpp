#include "ops/vision/boxes.h"

#include <cmath>

#include "array/compute.h"
#include "array/view.h"
#include "ops/core/pointwise.h"
#include "ops/indexing/joining.h"

namespace tn {
namespace {

enum Edge { kLeft, kTop, kRight, kBottom };

Tensor edge(const Tensor& boxes, int which) {
  const int axis = boxes.rank() - 1;
  return view::remove_axis(view::narrow(boxes, axis, which, 1), axis);
}

Tensor first_pair(const Tensor& fours) { return view::narrow(fours, fours.rank() - 1, 0, 2); }
Tensor second_pair(const Tensor& fours) { return view::narrow(fours, fours.rank() - 1, 2, 2); }

Tensor from_pairs(const Tensor& first, const Tensor& second) {
  return concatenate(std::array<Value, 2>{first, second}, -1);
}

Tensor centres_of(const Tensor& boxes) { return (first_pair(boxes) + second_pair(boxes)) * 0.5; }
Tensor sizes_of(const Tensor& boxes) { return second_pair(boxes) - first_pair(boxes); }

Tensor area_of(const Tensor& boxes) {
  return (edge(boxes, kRight) - edge(boxes, kLeft)) * (edge(boxes, kBottom) - edge(boxes, kTop));
}

}  // namespace

Tensor vector_like(const Tensor& model, Reals values) {
  return cast(from_host(values.data(), {std::ssize(values)}, DType::kFloat64, model.backend()),
              model.dtype);
}

Tensor overlap(const Tensor& a, const Tensor& b) {
  const auto shared = [&](Edge low, Edge high) {
    return apply<math::Relu>(apply<math::Minimum>(edge(a, high), edge(b, high)) -
                             apply<math::Maximum>(edge(a, low), edge(b, low)));
  };
  const Tensor both = shared(kLeft, kRight) * shared(kTop, kBottom);
  const Tensor either = area_of(a) + area_of(b) - both;
  return where(apply<math::Greater>(either, 0), both / either, 0);
}

BoxCoder::BoxCoder(const Tensor& anchors, std::optional<Reals> variances)
    : centres_(centres_of(anchors)), sizes_(sizes_of(anchors)) {
  static constexpr double kUsual[] = {0.1, 0.1, 0.2, 0.2};
  const Reals values = variances.value_or(kUsual);
  require(values.size() == 4, "variances has ", values.size(), " values, but needs 4");
  for (const double value : values) {
    require(value > 0 && std::isfinite(value), "a variance is ", value,
            ", but must be positive and finite");
  }
  variances_ = vector_like(anchors, values);
}

Tensor BoxCoder::encode(const Tensor& boxes) const {
  return from_pairs((centres_of(boxes) - centres_) / sizes_,
                    apply<math::Log>(sizes_of(boxes) / sizes_)) /
         variances_;
}

Tensor BoxCoder::decode(const Tensor& offsets) const {
  const Tensor scaled = offsets * variances_;
  const Tensor centres = first_pair(scaled) * sizes_ + centres_;
  const Tensor halves = apply<math::Exp>(second_pair(scaled)) * sizes_ * 0.5;
  return from_pairs(centres - halves, centres + halves);
}

}  // namespace tn
