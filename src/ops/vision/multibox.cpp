// The ops of the single-shot detector, SSD: anchors, training targets and detections.
#include <cmath>
#include <limits>

#include "array/compute.h"
#include "array/families/suppress.h"
#include "array/view.h"
#include "dispatch/registry.h"
#include "ops/core/creation.h"
#include "ops/core/pointwise.h"
#include "ops/core/promotion.h"
#include "ops/core/shapes.h"
#include "ops/indexing/along_axis.h"
#include "ops/indexing/joining.h"
#include "ops/nn/softmax.h"
#include "ops/nn/window.h"
#include "ops/vision/boxes.h"

namespace tn {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

Tensor both(const Tensor& a, const Tensor& b) { return apply<math::LogicalAnd>(a, b); }

Tensor largest(const Tensor& x, int axis) { return reduce(Reduction::kMax, x, 1U << axis); }
Tensor place_of_largest(const Tensor& x, int axis) { return arg_reduce(Reduction::kMax, x, axis); }

// 0, 1, ... along that axis of x.
Tensor places_along(const Tensor& x, int axis) {
  return along_axis(positions(x.shape[axis], x.backend()), axis, x.rank());
}

void check_positive(const char* name, Reals values) {
  require(!values.empty(), name, " needs at least one value");
  for (const double value : values) {
    require(value > 0 && std::isfinite(value), name, " holds ", value,
            ", but its values must be positive and finite");
  }
}

std::array<double, 2> to_pair(const char* name, std::optional<Reals> values, double fallback) {
  if (!values) return {fallback, fallback};
  require(values->size() == 1 || values->size() == 2, name, " has ", values->size(),
          " values, but needs one, or one for y and one for x");
  require(std::isfinite(values->front()) && std::isfinite(values->back()), name, " holds ",
          values->front(), " and ", values->back(), ", but must be finite");
  return {values->front(), values->back()};
}

// The edges of one cell's anchors, from its centre.
std::vector<double> anchor_edges(Reals sizes, Reals ratios, double height_over_width) {
  std::vector<double> edges;
  const auto add = [&](double size, double ratio) {
    const double half_width = size * height_over_width * std::sqrt(ratio) / 2;
    const double half_height = size / std::sqrt(ratio) / 2;
    edges.insert(edges.end(), {-half_width, -half_height, half_width, half_height});
  };
  for (const double size : sizes) add(size, ratios[0]);
  for (const double ratio : ratios.subspan(1)) add(sizes[0], ratio);
  return edges;
}

Value multibox_prior(Ints size, Reals sizes, std::optional<Reals> given_ratios,
                     std::optional<Reals> given_steps, std::optional<Reals> given_offsets,
                     bool clip, DType dtype, Backend& device) {
  static constexpr double kSquare[] = {1};
  require(is_floating(dtype), "needs a floating dtype, but got ", dtype);
  const Dims grid = per_axis("size", size, 2, 1);
  const Reals ratios = given_ratios.value_or(kSquare);
  check_positive("sizes", sizes);
  check_positive("ratios", ratios);
  const std::array cells{static_cast<double>(grid[0]), static_cast<double>(grid[1])};
  const std::array offsets = to_pair("offsets", given_offsets, 0.5);
  std::array steps = to_pair("steps", given_steps, 0);
  if (steps[0] <= 0 || steps[1] <= 0) steps = {1 / cells[0], 1 / cells[1]};

  const std::vector<double> edges = anchor_edges(sizes, ratios, cells[0] / cells[1]);
  const Dims shape = to_shape(Dims{grid[0], grid[1], std::ssize(edges) / 4, 4});
  const auto centres = [&](int axis, const std::array<double, 4>& moved_edges) {
    const Tensor line =
        sequence(grid[axis], offsets[axis] * steps[axis], steps[axis], DType::kFloat64, device);
    return along_axis(line, axis, 4) * vector_like(line, moved_edges);
  };
  const Tensor one_cell = from_host(edges.data(), {shape[2], 4}, DType::kFloat64, device);
  Tensor anchors = centres(0, {0, 1, 0, 1}) + (centres(1, {1, 0, 1, 0}) + one_cell);
  if (clip) anchors = apply<math::Clip>(anchors, 0, 1);
  return reshaped(cast(anchors, dtype), {1, anchors.size() / 4, 4});
}

int64_t count_anchors(const Tensor& anchors) {
  require(anchors.rank() == 3 && anchors.shape[0] == 1 && anchors.shape[2] == 4,
          "anchors must be (1, anchors, 4), but is ", anchors.shape);
  return anchors.shape[1];
}

// How many labels each image has before its first padding row, as (batch, 1).
Tensor count_labels(const Tensor& labels) {
  const Tensor classes = view::remove_axis(labels, 2);
  const Tensor ends =
      where(apply<math::Less>(classes, 0), places_along(classes, 1), Scalar(labels.shape[1]));
  return reduce(Reduction::kMin, ends, 1U << 1);
}

// Again and again, pairs the free label and the free anchor that overlap most. Takes overlaps of
// (batch, labels, anchors), and gives each anchor's label, or -1, as (batch, 1, anchors).
Tensor match_one_to_one(const Tensor& overlaps) {
  constexpr double kLeastOverlap = 1e-6;
  Backend& backend = overlaps.backend();
  const Tensor remaining = clone(overlaps);
  const Tensor taken = full({}, -1, overlaps.dtype, backend);
  const Tensor anchors = places_along(overlaps, 2);
  const auto take_out = [&](const Tensor& places, int axis) {
    scatter_into(remaining, places, view::broadcast(taken, with_size(overlaps.shape, axis, 1)),
                 axis, false);
  };
  Tensor matches = full(with_size(overlaps.shape, 1, 1), -1, DType::kInt64, backend);
  for (int64_t round = 0; round < std::min(overlaps.shape[1], overlaps.shape[2]); ++round) {
    const Tensor label = place_of_largest(largest(remaining, 2), 1);
    const Tensor row = gather_along(remaining, label, 1);
    const Tensor anchor = place_of_largest(row, 2);
    const Tensor is_pair =
        both(apply<math::Equal>(anchors, anchor), apply<math::Greater>(row, kLeastOverlap));
    matches = where(is_pair, label, matches);
    take_out(label, 1);
    take_out(anchor, 2);
  }
  return matches;
}

// Of the candidates, the `wanted` in each image that look least like background.
Tensor hardest(const Tensor& candidates, const Tensor& scores, const Tensor& wanted) {
  Backend& backend = scores.backend();
  const Tensor background = view::narrow(softmax(scores, 1), 1, 0, 1);
  // A NaN would sort after the anchors that are no candidates.
  const Tensor keys = where(candidates, where(apply<math::IsNan>(background), 0, background), 2);
  const Tensor chosen = empty(candidates.shape, DType::kBool, backend);
  scatter_into(chosen, sort(keys, 2, false).order, apply<math::Less>(places_along(keys, 2), wanted),
               2, false);
  return both(chosen, candidates);
}

std::array<Value, 3> multibox_target(const Value& given_anchors, const Value& given_labels,
                                     const Value& scores, double iou_threshold, double ignore_label,
                                     double mining_ratio, double mining_threshold,
                                     int64_t min_negatives, std::optional<Reals> variances) {
  const DType dtype = floating_dtype({&given_anchors, &given_labels, &scores});
  const int64_t count = count_anchors(given_anchors);
  require(given_labels.rank() == 3 && given_labels.shape[2] >= 5,
          "labels must be (batch, labels, 5), each a class and a box, but is ", given_labels.shape);
  const int64_t batch = given_labels.shape[0];
  require(scores.rank() == 3 && scores.shape[0] == batch && scores.shape[1] >= 1 &&
              scores.shape[2] == count,
          "scores is ", scores.shape, ", but must be (", batch, ", classes + 1, ", count,
          ") for these labels and anchors");
  require(mining_ratio <= 0 || mining_threshold > 0, "negative_mining_threshold is ",
          mining_threshold, ", but must be positive");
  require(min_negatives >= 0, "min_negative_samples is ", min_negatives,
          ", but it cannot be negative");
  Backend& backend = scores.backend();
  const DType compute = compute_type(dtype);
  const Tensor anchors = cast(given_anchors, compute);
  const BoxCoder coder(anchors, variances);
  const Dims flat = to_shape(Dims{batch, 4 * count});

  // Labels are often padded far beyond their number, so it pays to read how many rows are in use.
  Tensor labels = cast(view::narrow(given_labels, 2, 0, 5), compute);
  Tensor label_counts;
  int64_t most_labels = 0;
  if (labels.size() > 0 && count > 0) {
    label_counts = view::insert_axis(count_labels(labels), 2);
    to_host(&most_labels, largest(label_counts, 0));
  }
  if (most_labels == 0) {
    return {full(flat, 0, dtype, backend), full(flat, 0, dtype, backend),
            full({batch, count}, ignore_label, dtype, backend)};
  }
  labels = view::narrow(labels, 1, 0, most_labels);

  // From here on, what belongs to an anchor is (batch, 1, anchors).
  const Tensor overlaps = where(
      apply<math::Less>(places_along(labels, 1), label_counts),
      overlap(view::insert_axis(view::narrow(labels, 2, 1, 4), 2), in_order(anchors, {0, 2, 1})),
      -1);
  const Tensor best = largest(overlaps, 1);
  const Tensor matches = match_one_to_one(overlaps);
  const Tensor is_paired = apply<math::GreaterEqual>(matches, 0);
  const Tensor positive = apply<math::LogicalOr>(
      is_paired, apply<math::Greater>(best, iou_threshold > 0 ? iou_threshold : kInfinity));
  Tensor negative = both(apply<math::LogicalNot>(positive), apply<math::Greater>(label_counts, 0));
  if (mining_ratio > 0) {
    const Tensor positives = cast(reduce(Reduction::kSum, positive, 1U << 2), compute);
    const Tensor wanted =
        apply<math::Maximum>(cast(positives * mining_ratio, DType::kInt64), Scalar(min_negatives));
    negative = hardest(both(negative, apply<math::Less>(best, mining_threshold)),
                       cast(scores, compute), wanted);
  }

  const auto as_column = [](const Tensor& row) { return view::swap_axes(row, 1, 2); };
  const Tensor chosen = where(is_paired, matches, place_of_largest(overlaps, 1));
  const Tensor truths = gather_along(labels, as_column(chosen), 1);
  const Tensor mask = view::broadcast(as_column(positive), {batch, count, 4});
  const Tensor offsets = where(mask, coder.encode(view::narrow(truths, 2, 1, 4)), 0);
  const Tensor unmatched = where(negative, 0, full({}, ignore_label, compute, backend));
  const Tensor classes =
      where(as_column(positive), view::narrow(truths, 2, 0, 1) + 1, as_column(unmatched));
  return {reshaped(cast(offsets, dtype), flat), reshaped(cast(mask, dtype), flat),
          reshaped(cast(classes, dtype), {batch, count})};
}

Value multibox_detection(const Value& probabilities, const Value& offsets, const Value& anchors,
                         bool clip, double threshold, int64_t background_id, double nms_threshold,
                         bool force_suppress, int64_t top_k, std::optional<Reals> variances) {
  const DType dtype = floating_dtype({&probabilities, &offsets, &anchors});
  const int64_t count = count_anchors(anchors);
  const Dims& shape = probabilities.shape;
  require(shape.size() == 3 && shape[1] >= 2 && shape[2] == count, "probabilities is ", shape,
          ", but must be (batch, classes + 1, ", count, "), with at least one class");
  const int64_t batch = shape[0];
  require(offsets.shape == Dims{batch, 4 * count}, "offsets is ", offsets.shape, ", but must be (",
          batch, ", ", 4 * count, "): four for each anchor");
  require(background_id >= 0 && background_id < shape[1], "background_id is ", background_id,
          ", but must be from 0 to ", shape[1] - 1);
  Backend& backend = anchors.backend();
  const DType compute = compute_type(dtype);
  const BoxCoder coder(cast(anchors, compute), variances);
  if (probabilities.size() == 0) return empty(to_shape(Dims{batch, count, 6}), dtype, backend);

  // As (batch, anchors, 1), each anchor's best class but for the background.
  const Tensor all = view::swap_axes(cast(probabilities, compute), 1, 2);
  const Tensor objects =
      where(apply<math::Equal>(places_along(all, 2), Scalar(background_id)), -kInfinity, all);
  const Tensor scores = largest(objects, 2);
  const Tensor places = place_of_largest(objects, 2);
  const Tensor classes = places - apply<math::Greater>(places, Scalar(background_id));
  Tensor boxes = coder.decode(reshaped(cast(offsets, compute), {batch, count, 4}));
  if (clip) boxes = apply<math::Clip>(boxes, 0, 1);

  const Tensor is_found = apply<math::GreaterEqual>(scores, threshold);
  const Tensor order = sort(where(is_found, scores * -1, kInfinity), 1, false).order;
  const std::vector<Value> columns{cast(classes, compute), scores, boxes};
  const Tensor rows = gather_along(where(is_found, concatenate(columns, 2), -1), order, 1);

  const Tensor sorted_classes = view::narrow(rows, 2, 0, 1);
  const int64_t kept = top_k > 0 ? std::min(top_k, count) : count;
  backend.fill(view::narrow(sorted_classes, 1, kept, count - kept), -1);
  if (nms_threshold > 0 && nms_threshold <= 1) {
    const Tensor best = view::narrow(rows, 1, 0, kept);
    const Tensor best_classes = view::remove_axis(best, 2);
    Tensor groups = row_major(cast(best_classes, DType::kInt64));
    if (force_suppress) groups = apply<math::Minimum>(groups, 0);
    backend.run(family::Suppress{groups, row_major(view::narrow(best, 2, 2, 4)), nms_threshold});
    backend.copy(best_classes, where(apply<math::Less>(groups, 0), -1, best_classes));
  }
  return cast(rows, dtype);
}

const OpDefinitions kMultiboxOps([](Registry& registry) {
  registry.define(
      "multibox_prior(size, sizes, ratios=none, steps=none, offsets=none, clip=false, "
      "dtype=float32, device=cpu)",
      multibox_prior, kNoGradient,
      "SSD's anchors, (1, anchors, 4), for a feature map whose height and width are `size`. A box "
      "is its left, top, right and bottom edges, as shares of the image. Each cell has every size "
      "at the first ratio of width to height, 1 by default, and then the first size at the other "
      "ratios. Centres are (cell + offsets) * steps, in y and x. Offsets are 0.5 by default, and "
      "steps are 1 / size unless both are positive.");
  registry.define(
      "multibox_target(anchors, labels, scores, iou_threshold=0.5, ignore_label=-1, "
      "negative_mining_ratio=-1, negative_mining_threshold=0.5, min_negative_samples=0, "
      "variances=none)",
      multibox_target, kNoGradient,
      "SSD's training targets: offsets and their mask, (batch, 4 * anchors), and classes, (batch, "
      "anchors). labels is (batch, labels, 5), each a class and a box, up to the first negative "
      "class. Each label takes its best free anchor, and other anchors take a label that they "
      "overlap by more than iou_threshold. Those get the class + 1, and the rest 0. With a "
      "positive mining ratio, only that many for each match get 0: those that scores, (batch, "
      "classes + 1, anchors), find least like background, of those that overlap by less than the "
      "mining threshold. What is left, and all of an image without labels, gets ignore_label. "
      "Variances are 0.1, 0.1, 0.2, 0.2 by default.");
  registry.define(
      "multibox_detection(probabilities, offsets, anchors, clip=true, threshold=0.01, "
      "background_id=0, nms_threshold=0.5, force_suppress=false, nms_top_k=-1, variances=none)",
      multibox_detection, kNoGradient,
      "SSD's detections, (batch, anchors, 6), each a class, a probability and a box, best first, "
      "from probabilities, (batch, classes + 1, anchors), and multibox_target's kind of offsets. "
      "Rows below the threshold are all -1. The class alone is -1 past a positive nms_top_k, and "
      "where a better box of that class, or with force_suppress of any, overlaps by nms_threshold "
      "or more, if that is positive.");
});

}  // namespace
}  // namespace tn
