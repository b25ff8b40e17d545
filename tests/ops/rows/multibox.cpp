#include "ops/reference/multibox.h"

#include "ops/rows/families.h"

namespace tenon::test {
namespace {

/// On a grid of sixteenths, so that every dtype holds the edges, and overlaps often tie.
void add_box(Values& values, Random& random) {
  const int64_t left = random.integer(0, 9);
  const int64_t top = random.integer(0, 9);
  for (const int64_t edge : {left, top, left + random.integer(2, 7), top + random.integer(2, 7)}) {
    values.push_back(static_cast<double>(edge) / 16);
  }
}

Argument anchors_of(int64_t count, Random& random) {
  Values values;
  for (int64_t i = 0; i < count; ++i) add_box(values, random);
  return given({1, count, 4}, values);
}

/// Each image has that many labels, then a row of padding, then rows that must be ignored.
Argument labels_of(const Ints& counts, int64_t rows, Random& random, int64_t width = 5) {
  Values values;
  for (const int64_t count : counts) {
    for (int64_t row = 0; row < rows; ++row) {
      values.push_back(row == count ? -1 : static_cast<double>(random.integer(0, 2)));
      add_box(values, random);
      values.insert(values.end(), width - 5, 9);
    }
  }
  return given({std::ssize(counts), rows, width}, values);
}

Row prior_row() {
  const Argument here = tested_device();
  const Argument sizes = reals({0.2, 0.9});
  return {
      .op = "multibox_prior",
      .reference = multibox_prior,
      .examples = {{ints({2, 3}), sizes, reals({2, 1, 0.5}), none(), none(), true, dtype(), here}},
      .stress = {{1, reals({0.5}), none(), none(), none(), none(), none(), here},
                 {ints({19, 21}), sizes, reals({1, 3}), reals({0.05, 0.04}), reals({0.25, 0}),
                  false, dtype(), here},
                 {4, sizes, none(), reals({-1, -1}), reals({0}), false, dtype(), here}},
      .refusals = {{{0, sizes}, {"size", "0"}},
                   {{2, reals({})}, {"sizes"}},
                   {{2, sizes, reals({1, -2})}, {"ratios", "-2"}},
                   {{2, sizes, none(), reals({1, 1, 1})}, {"steps", "3"}},
                   {{2, sizes, none(), none(), reals({kNaN})}, {"offsets", "nan"}}},
      .ulps = 4,
      .takes = Takes::kFloats,
      .differentiable = false};
}

Row target_row() {
  Random random("multibox_target");
  const Argument few = anchors_of(7, random);
  const Argument labels = labels_of({2, 1}, 3, random);
  const Argument scores = input({2, 4, 7});
  const Argument many = anchors_of(150, random);
  const Argument crowds = labels_of({6, 0, 3, 9}, 9, random, 6);
  const Argument many_scores = input({4, 4, 150});
  return {
      .op = "multibox_target",
      .reference = multibox_target,
      .examples = {{few, labels, scores}},
      .stress = {{many, crowds, many_scores},
                 {many, crowds, many_scores, 0.25, -2, 1.5, 0.125, 0, reals({1, 0.5, 0.25, 2})},
                 {many, crowds, many_scores, 0, none(), 3, none(), 12},
                 {few, labels, scores, none(), none(), 100},
                 {anchors_of(2, random), labels_of({4}, 4, random), input({1, 4, 2})},
                 {few, labels_of({0, 0}, 2, random), scores},
                 {few, input({2, 0, 5}), scores},
                 {input({1, 0, 4}), labels, input({2, 4, 0})}},
      .refusals = {{{input({7, 4}), labels, scores}, {"anchors", "(7, 4)"}},
                   {{few, input({2, 3, 4}), scores}, {"labels", "(2, 3, 4)"}},
                   {{few, labels, input({2, 7, 4})}, {"scores", "(2, 7, 4)"}},
                   {{few, labels, scores, 0.5, -1, 3, 0}, {"negative_mining_threshold", "0"}},
                   {{few, labels, scores, 0.5, -1, 3, 0.5, -1}, {"min_negative_samples", "-1"}},
                   {{few, labels, scores, 0.5, -1, 3, 0.5, 0, reals({1, 1})}, {"variances", "2"}}},
      .ulps = 4,
      .takes = Takes::kFloats,
      .differentiable = false};
}

Row detection_row() {
  Random random("multibox_detection");
  const Argument few = anchors_of(6, random);
  const Argument probabilities = input({2, 3, 6}, {0, 1});
  const Argument offsets = input({2, 24});
  const Argument many = anchors_of(300, random);
  const Argument many_probabilities = input({2, 4, 300}, {0, 1});
  const Argument many_offsets = input({2, 1200});
  return {.op = "multibox_detection",
          .reference = multibox_detection,
          .examples = {{probabilities, offsets, few, true, 0.5, 0, 0.125}},
          .stress = {{many_probabilities, many_offsets, many},
                     {many_probabilities, many_offsets, many, false, 0.75, 2, 0.25, true, 40,
                      reals({0.25, 0.125, 0.0625, 0.25})},
                     {probabilities, offsets, few, true, 0, 2, 0, false, 4},
                     {probabilities, offsets, few, true, 2},
                     // The overlap is exactly the threshold.
                     {given({1, 2, 2}, {0, 0, 0.5, 0.5}), given({1, 8}, Values(8)),
                      given({1, 2, 4}, {0, 0, 1, 1, 0, 0, 1, 0.5})},
                     {input({0, 3, 6}), input({0, 24}), few}},
          .refusals = {{{input({2, 1, 6}), offsets, few}, {"probabilities", "(2, 1, 6)"}},
                       {{probabilities, input({2, 6, 4}), few}, {"offsets", "(2, 24)"}},
                       {{probabilities, offsets, few, true, 0.5, 3}, {"background_id", "3"}}},
          .ulps = 4,
          .takes = Takes::kFloats,
          .differentiable = false,
          .planted = {}};
}

}  // namespace

Rows multibox_rows() { return {prior_row(), target_row(), detection_row()}; }

}  // namespace tenon::test
