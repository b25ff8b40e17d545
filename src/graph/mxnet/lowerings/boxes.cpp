// The detectors' operators on boxes. A box is its two corners, or else its centre and size.
#include "graph/mxnet/lowerings/conventions.h"

namespace tn::graph::mxnet {
namespace {

// The two halves of the last axis: corners, or a centre and a size.
struct Halves {
  Array first;
  Array second;

  Array joined() const { return op<"concatenate">(Arrays{first, second}, -1); }
};

Halves halves_of(const Array& boxes) {
  require(boxes.size(-1) == 4, "boxes must have 4 numbers each, but are ", boxes.shape());
  return {slice_axis(boxes, -1, 0, 2), slice_axis(boxes, -1, 2, 4)};
}

Halves to_corners(const Halves& centred) {
  const Array reach = centred.second * 0.5;
  return {centred.first - reach, centred.first + reach};
}

Halves to_centre(const Halves& corners) {
  const Array size = corners.second - corners.first;
  return {corners.first + size * 0.5, size};
}

Array box_decode(const Call& call) {
  const Array scales = vector_of(RealList{call.real("std0", 1), call.real("std1", 1),
                                          call.real("std2", 1), call.real("std3", 1)},
                                 call[0].dtype());
  auto [shift, growth] = halves_of(call[0] * scales);
  Halves anchors = halves_of(call[1]);
  if (call.text("format", "center") == "corner") anchors = to_centre(anchors);
  if (call.real("clip", -1) > 0) growth = op<"minimum">(growth, call.real("clip"));
  return to_corners({shift * anchors.second + anchors.first, op<"exp">(growth) * anchors.second})
      .joined();
}

// Takes samples, matches, anchors, true boxes, means and deviations. Gives targets and their mask.
Arrays box_encode(const Call& call) {
  const Array matches = unsqueeze(to_indices(call[1], call[3].size(1)), -1);
  const Halves truth = to_centre(halves_of(op<"take_along_axis">(call[3], matches, 1)));
  const Halves anchors = to_centre(halves_of(call[2]));
  const Halves offsets{(truth.first - anchors.first) / anchors.second,
                       op<"log">(truth.second / anchors.second)};
  const Array is_used = broadcast_to(unsqueeze(call[0] > 0.5, -1), call[2].shape());
  return {where(is_used, (offsets.joined() - call[4]) / call[5], 0),
          cast(is_used, call[2].dtype())};
}

// Of each box of the first input with each of the second.
Array box_iou(const Call& call) {
  const auto corners = [&](const Array& boxes) {
    return call.text("format", "corner") == "center" ? to_corners(halves_of(boxes))
                                                     : halves_of(boxes);
  };
  const auto area = [](const Array& low, const Array& high) {
    return op<"prod">(op<"relu">(high - low), -1);
  };
  Array first = call[0];
  for (int axis = 1; axis < call[1].rank(); ++axis) first = unsqueeze(first, -2);
  const Halves a = corners(first);
  const Halves b = corners(call[1]);
  const Array both = area(op<"maximum">(a.first, b.first), op<"minimum">(a.second, b.second));
  const Array either = area(a.first, a.second) + area(b.first, b.second) - both;
  return at_least_vector(op<"stop_gradient">(where(both > 0, both / either, 0)));
}

// Rows hold a score, a box and perhaps a class, in the columns that the settings name.
class Suppression {
 public:
  explicit Suppression(const Call& call)
      : call_(call),
        box_column_(to_axis(call.integer("coord_start", 2), width() - 3)),
        score_column_(to_axis(call.integer("score_index", 1), width())),
        class_column_(call.integer("id_index", -1)),
        is_centred_(call.text("in_format", "corner") == "center") {}

  // The rows of one image that are kept, best first, and then rows of -1.
  Array survivors(const Array& rows, int64_t most) const {
    Array is_valid = select(rows, 1, score_column_) > call_.real("valid_thresh", 0);
    if (class_column_ >= 0) {
      is_valid = is_valid & op<"not_equal">(select(rows, 1, class_column_),
                                            call_.integer("background_id", -1));
    }
    const Array valid = op<"index">(rows, Arrays{is_valid});
    const Array order = op<"argsort">(select(valid, 1, score_column_), 0, true);
    const Array best = op<"take">(valid, slice_axis(order, 0, 0, most), 0);
    const bool is_by_class = class_column_ >= 0 && !call_.flag("force_suppress");
    const Array kept =
        op<"nms">(is_centred_ ? to_corners(halves_of(boxes_in(best))).joined() : boxes_in(best),
                  select(best, 1, score_column_), call_.real("overlap_thresh", 0.5),
                  is_by_class ? cast(select(best, 1, class_column_), DType::kInt64) : Array());
    return op<"pad">(converted(op<"take">(best, kept, 0)), Dims{0, 0},
                     Dims{rows.size(0) - kept.size(), 0}, "constant", -1);
  }

 private:
  int width() const { return static_cast<int>(std::min<int64_t>(call_[0].size(-1), INT32_MAX)); }

  Array boxes_in(const Array& rows) const {
    return slice_axis(rows, 1, box_column_, box_column_ + 4);
  }

  // MXNet takes a box whose first number is negative for a filler, and leaves it as it is.
  Array converted(const Array& rows) const {
    if (is_centred_ == (call_.text("out_format", "corner") == "center")) return rows;
    const Array boxes = boxes_in(rows);
    const Halves other = is_centred_ ? to_corners(halves_of(boxes)) : to_centre(halves_of(boxes));
    return op<"set_slice">(rows, where(slice_axis(boxes, 1, 0, 1) < 0, boxes, other.joined()),
                           Dims{0, box_column_}, Dims{rows.size(0), box_column_ + 4});
  }

  const Call& call_;
  int64_t box_column_;
  int64_t score_column_;
  int64_t class_column_;
  bool is_centred_;
};

Array box_nms(const Call& call) {
  const Array& x = call[0];
  require(x.rank() >= 2 && x.size(-1) >= 5, "data is ", x.shape(),
          ", but must be rows of at least a score and a box");
  const int64_t most = call.integer("topk", -1) < 0 ? x.size(-2) : call.integer("topk");
  if (most == 0 || x.size() == 0) return x;
  const Suppression suppression(call);
  const Array images = reshape(x, {-1, x.size(-2), x.size(-1)});
  Arrays results;
  for (int64_t image = 0; image < images.size(0); ++image) {
    results.push_back(suppression.survivors(select(images, 0, image), most));
  }
  return reshape(op<"stack">(results), x.shape());
}

RealList variances_of(const Call& call) { return call.reals("variances", {0.1, 0.1, 0.2, 0.2}); }

Array multibox_prior(const Call& call) {
  return op<"multibox_prior">(Dims{call[0].size(2), call[0].size(3)}, call.reals("sizes", {1}),
                              call.reals("ratios", {1}), call.reals("steps", {-1, -1}),
                              call.reals("offsets", {0.5, 0.5}), call.flag("clip"), call[0].dtype(),
                              call.device());
}

Arrays multibox_target(const Call& call) {
  return op_results<"multibox_target">(
      call[0], call[1], call[2], call.real("overlap_threshold", 0.5), call.real("ignore_label", -1),
      call.real("negative_mining_ratio", -1), call.real("negative_mining_thresh", 0.5),
      call.integer("minimum_negative_samples", 0), variances_of(call));
}

Array multibox_detection(const Call& call) {
  return op<"multibox_detection">(call[0], call[1], call[2], call.flag("clip", true),
                                  call.real("threshold", 0.01), call.integer("background_id", 0),
                                  call.real("nms_threshold", 0.5), call.flag("force_suppress"),
                                  call.integer("nms_topk", -1), variances_of(call));
}

const OperatorDefinitions kBoxes(kDomain, [](Operators& mxnet) {
  mxnet.define("_contrib_box_decode", box_decode);
  mxnet.define("_contrib_box_encode", box_encode);
  mxnet.define("_contrib_box_iou", box_iou);
  mxnet.define("_contrib_box_nms", box_nms);
  mxnet.define("_contrib_MultiBoxPrior", multibox_prior);
  mxnet.define("_contrib_MultiBoxTarget", multibox_target);
  mxnet.define("_contrib_MultiBoxDetection", multibox_detection);
});

}  // namespace
}  // namespace tn::graph::mxnet
