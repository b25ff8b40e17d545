#include "ops/reference/images.h"

#include "ops/rows/families.h"

namespace tenon::test {
namespace {

/// An integer result could lie halfway between two values, where weights that are not exact in
/// binary would decide. So only calls with exact weights are tried in every dtype.
Row interpolation_row() {
  const Argument x = input({1, 2, 4, 3});
  Row row{.op = "interpolate",
          .reference = interpolate,
          .examples = {{input({1, 2, 4, 2}), ints({2, 4}), word("linear")}},
          .stress = {{input({2, 3, 5}), 7},
                     {input({3, 11, 37, 29}), ints({53, 13}), word("linear")},
                     {input({1, 9, 70}), 3, word("area")},
                     {input({2, 3, 5}), 9, word("cubic"), true},
                     {input({2, 3, 4, 6}), ints({2, 3}), word("area")},
                     {given({1, 1, 4}, {0, 127, -128, 0}, TN_INT8), 8, word("cubic")},
                     {given({1, 1, 4}, {0, 255, 255, 0}, TN_UINT8), 8, word("cubic")},
                     {given({1, 1, 3}, {1, kInfinity, 2}, TN_FLOAT32), 5, word("linear"), true},
                     {input_of(TN_BOOL, {1, 2, 3}), 5},
                     {input({0, 2, 3}), 5, word("linear")}},
          .refusals = {{{x, 2, word("bilinear")}, {"bilinear", "linear, cubic"}},
                       {{x, ints({2, 2, 2})}, {"size", "(2, 2, 2)"}},
                       {{x, 0}, {"size", "0"}},
                       {{input({1, 2, 0}), 2}, {"(1, 2, 0)"}},
                       {{input({4, 3}), 2}, {"(4, 3)"}}},
          .ulps = 4,
          .takes = Takes::kNumbers};
  Random random(row.op);
  for (int i = 0; i < 24; ++i) {
    const int64_t spatial_rank = random.pick({1, 2, 2, 3});
    Shape shape{random.integer(1, 2), random.integer(1, 3)};
    Ints size;
    for (int64_t axis = 0; axis < spatial_rank; ++axis) {
      shape.push_back(random.integer(1, 18 / spatial_rank));
      size.push_back(random.integer(1, 18 / spatial_rank));
    }
    const char* const modes[] = {"nearest", "area", "linear", "cubic", "linear", "cubic"};
    row.stress.push_back({input_of(random.pick({TN_FLOAT32, TN_FLOAT64}), shape), ints(size),
                          word(modes[i % 6]), i / 6 % 2 == 1, i / 12 == 1});
  }
  return row;
}

}  // namespace

Rows images_rows() {
  const Argument image = input({2, 3, 3});
  const Argument batch = input({3, 2, 2, 3});
  const Argument seeded = generator(9, 4);
  const Argument bright =
      given({2, 1, 2, 3}, {250, 3, 90, 0, 255, 17, 9, 9, 9, 200, 201, 40}, TN_UINT8);
  return {
      interpolation_row(),
      {.op = "resize_image",
       .reference = resize_image,
       .examples = {{input({2, 4, 3}), ints({4, 4})}},
       .stress = {{input_of(TN_FLOAT32, {2, 31, 17, 3}), ints({9, 20}), word("cubic"), false, true},
                  {input({2, 3, 5, 1}), 9, word("linear"), true},
                  {input({4, 4, 2}), 3, word("nearest")},
                  {input({0, 4, 4, 2}), 3}},
       .refusals = {{{input({0, 2, 3}), 2}, {"(0, 2, 3)"}},
                    {{input({5, 0, 1, 3}), 2}, {"(5, 0, 1, 3)"}},
                    {{input({2, 3}), 2}, {"(2, 3)"}}},
       .ulps = 4,
       .takes = Takes::kNumbers},
      {.op = "random_flip",
       .reference = random_flip,
       .examples = {{input({6, 2, 3, 1}), none(), none(), seeded}},
       .stress = {{input({17, 9, 7, 3}), true, 0.25, seeded},
                  {image, false, 1, seeded},
                  {image, true, 0, seeded},
                  {input({2, 0, 2, 3}), true, 0.5, seeded}},
       .refusals = {{{image, false, 2}, {"probability", "2"}}, {{input({2, 3})}, {"(2, 3)"}}}},
      {.op = "random_color_jitter",
       .reference = random_color_jitter,
       .examples = {{input({2, 1, 2, 3}), 0.5, none(), 0.25, none(), seeded}},
       .stress = {{batch, 0.5, 0.75, 0.25, 0.5, seeded},
                  {input_of(TN_FLOAT32, {5, 9, 7, 3}), 0, 0, 0, 0.75, seeded},
                  {bright, 1.5, 0.75, 0.75, 0.25, seeded},
                  {image, 0, 1.5, 0, 0, seeded},
                  {input({2, 3, 1}), 0.5, 0.5, 0.5, 0.5, seeded},
                  {input({2, 3, 4}), 0.5, 0, 0, 0, seeded},
                  {input({2, 0, 2, 3}), 0.5, 0.5, 0.5, 0.5, seeded}},
       .refusals = {{{image, -1}, {"brightness", "-1"}},
                    {{image, 0, 0, 0, kNaN}, {"hue", "nan"}},
                    {{input({3, 2, 2}), 0, 0.5}, {"(3, 2, 2)", "channels"}}},
       .ulps = 16,
       .takes = Takes::kNumbers,
       .planted = {kNaN}},
  };
}

}  // namespace tenon::test
