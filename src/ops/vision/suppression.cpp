// Non-maximum suppression of one list of boxes.
#include <cmath>
#include <limits>

#include "array/compute.h"
#include "array/families/suppress.h"
#include "array/view.h"
#include "dispatch/registry.h"
#include "ops/core/pointwise.h"
#include "ops/indexing/along_axis.h"
#include "ops/indexing/flat_index.h"
#include "ops/vision/pixels.h"

namespace tn {
namespace {

// The kernel suppresses at an overlap that reaches its threshold.
double next_above(double threshold, DType compute) {
  return with_floating_type(compute, [&]<class T>(T /*type*/) -> double {
    const auto rounded = static_cast<T>(std::clamp(threshold, -1.0, 2.0));
    return rounded == 0 ? std::numeric_limits<T>::min() : std::nextafter(rounded, T{3});
  });
}

Value nms(const Value& boxes, const Value& scores, double iou_threshold, const Value& groups) {
  require(scores.rank() == 1 && boxes.shape == Dims{scores.size(), 4},
          "needs boxes of (count, 4) and scores of (count), but boxes is ", boxes.shape,
          " and scores is ", scores.shape);
  require(!groups.defined() || groups.shape == scores.shape, "groups is ", groups.shape,
          ", but scores is ", scores.shape);
  require(!std::isnan(iou_threshold), "iou_threshold is nan");
  const Tensor corners = to_working_type(boxes.untracked());
  Backend& backend = boxes.backend();
  if (scores.size() == 0) return empty({0}, DType::kInt64, backend);

  const Tensor order = sort(scores, 0, true).order;
  Tensor labels = full(scores.shape, 0, DType::kInt64, backend);
  if (groups.defined()) {
    // The kernel passes over a negative group.
    const Tensor given = gather_along(cast(groups, DType::kInt64), order, 0);
    labels = given - reduce(Reduction::kMin, given, 1);
  }
  labels = row_major(view::insert_axis(labels, 0));
  const Tensor best_first = gather_along(corners, view::insert_axis(order, 1), 0);
  backend.run(family::Suppress{labels, row_major(view::insert_axis(best_first, 0)),
                               next_above(iou_threshold, corners.dtype)});
  return gather_along(order, true_positions(apply<math::NotEqual>(labels, -1)), 0);
}

const OpDefinitions kSuppressionOps([](Registry& registry) {
  registry.define(
      "nms(boxes, scores, iou_threshold, groups=none)", nms, kNoGradient,
      "Non-maximum suppression: the int64 indices of the boxes that are kept, best first. A box is "
      "its left, top, right and bottom edges. It is dropped if its intersection over union with a "
      "better box that was kept is above the threshold. With groups, a whole number for each box, "
      "only boxes of the same group meet.");
});

}  // namespace
}  // namespace tn
