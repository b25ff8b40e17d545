#include <cmath>

#include "ops/reference/lanes.h"
#include "ops/rows/families.h"

namespace tenon::test {
namespace {

int64_t position(double index, int64_t size) {
  return wrap_index(static_cast<int64_t>(index), size);
}

Outcome take(const Arguments& args) {
  const Tensor& x = args.tensor(0);
  const Tensor& picks = args.tensor(1);
  const Shape source = args.has(2) ? x.shape : Shape{x.size()};
  const int64_t axis = wrap_index(args.integer(2), std::ssize(source));
  const Shape before(source.begin(), source.begin() + axis);
  const Shape after(source.begin() + axis + 1, source.end());
  const int64_t run = size_of(after);

  Ints offsets;
  for (int64_t outer = 0; outer < size_of(before); ++outer) {
    for (const double pick : picks.values) {
      const int64_t start = (outer * source[axis] + position(pick, source[axis])) * run;
      for (int64_t i = 0; i < run; ++i) offsets.push_back(start + i);
    }
  }
  Shape shape = before;
  for (const int64_t extent : picks.shape) shape.push_back(extent);
  for (const int64_t extent : after) shape.push_back(extent);
  return gather(x, shape, offsets);
}

/// The element of `x` that each index names, once the other axes are broadcast.
struct AlongAxis {
  AlongAxis(const Tensor& x, const Tensor& picks, int64_t axis) {
    axis = wrap_index(axis, x.rank());
    Shape lanes = x.shape;
    lanes[axis] = 1;
    shape = broadcast_shapes(lanes, picks.shape);
    const Ints strides = row_major_strides(x.shape);
    offsets = select(view_offsets(lanes, strides), broadcast_offsets(lanes, shape));
    const Tensor stretched = broadcast(picks, shape);
    for (size_t i = 0; i < offsets.size(); ++i) {
      offsets[i] += position(stretched.values[i], x.shape[axis]) * strides[axis];
    }
  }

  Shape shape;
  Ints offsets;
};

Outcome take_along_axis(const Arguments& args) {
  const AlongAxis picked(args.tensor(0), args.tensor(1), args.integer(2));
  return gather(args.tensor(0), picked.shape, picked.offsets);
}

Outcome put_along_axis(const Arguments& args) {
  const AlongAxis picked(args.tensor(0), args.tensor(1), args.integer(3));
  const Tensor values = broadcast(args.operand(2), picked.shape);
  const bool accumulate = args.flag(4);
  Tensor result = args.tensor(0);
  for (const double value : result.values)
    result.magnitudes.push_back(accumulate ? std::fabs(value) : 0);
  for (int64_t i = 0; i < values.size(); ++i) {
    const int64_t at = picked.offsets[i];
    result.values[at] = values.values[i] + (accumulate ? result.values[at] : 0);
    if (accumulate) result.magnitudes[at] += std::fabs(values.values[i]);
  }
  return result;
}

Outcome one_hot(const Arguments& args) {
  const Tensor& picks = args.tensor(0);
  const int64_t depth = args.integer(1);
  Shape shape = picks.shape;
  shape.push_back(depth);
  Tensor result = filled(args.dtype(2), shape);
  for (int64_t i = 0; i < picks.size(); ++i)
    result.values[i * depth + position(picks.values[i], depth)] = 1;
  return result;
}

}  // namespace

Rows indexing_rows() {
  const Argument x = input({2, 3, 4});
  const Argument matrix = input({2, 3});
  const Argument too_high = given({2, 1}, {0, 7}, TN_INT64);
  const Argument too_low = given({2, 1}, {0, -8}, TN_INT32);
  const Argument fractional = given({2, 1}, {0, 1.5}, TN_FLOAT32);
  const Argument not_a_number = given({2, 1}, {0, kNaN}, TN_FLOAT32);
  const Argument huge = given({2, 1}, {0, 1e300}, TN_FLOAT64);
  return {
      {.op = "take",
       .reference = take,
       .examples = {{x, indices({5}, -24, 23)},
                    {x, indices({2}, -24, 23)},
                    {x, indices({2, 3}, -3, 2, TN_INT32), 1},
                    {input({2, 3, 2, 2}), indices({4}, 0, 1, TN_FLOAT32), 0},
                    {x, indices({6}, 0, 3, TN_UINT8), -1},
                    {x, indices({}, -3, 2, TN_FLOAT16), 1},
                    {x, indices({0}, 0, 0, TN_INT8), 2},
                    {input({}), indices({2}, 0, 0)},
                    {input({0, 3}), indices({2}, 0, 2), 1}},
       .stress = {{input({1000, 67}), indices({31, 65}, -1000, 999), 0},
                  {input({37, 1001}), indices({3001}, 0, 1000), 1},
                  {input({50021}), indices({100003}, 0, 50020)}},
       .refusals = {{{matrix, too_high, 1}, {"7", "3"}},
                    {{matrix, too_low}, {"-8", "6"}},
                    {{matrix, fractional}, {"1.5"}},
                    {{matrix, not_a_number}, {"nan"}},
                    {{matrix, huge}, {"1e+300"}},
                    {{input({0, 3}), indices({1}, 0, 0), 0}, {"0"}},
                    {{matrix, indices({1}, 0, 0), 2}, {"2"}}},
       .moves_complex = true},
      {.op = "take_along_axis",
       .reference = take_along_axis,
       .examples = {{x, indices({2, 5, 4}, -3, 2), 1},
                    {input({5, 4}), indices({5, 1}, 0, 3, TN_FLOAT32), -1},
                    {x, indices({3, 1, 4}, 0, 1, TN_INT32), 0},
                    {input({1, 3, 2, 2}), indices({2, 2, 2, 1}, 0, 2), 1},
                    {x, indices({2, 3, 0}, 0, 0), 2},
                    {input({0, 3}), indices({0, 1}, 0, 0), 1}},
       .stress = {{input({1003, 101}), indices({1003, 67}, 0, 100), 1},
                  {input({101, 1003}), indices({67, 1003}, -101, 100), 0}},
       .refusals = {{{matrix, too_high, 1}, {"7", "3"}},
                    {{matrix, too_low, 1}, {"-8"}},
                    {{matrix, fractional, 1}, {"1.5"}},
                    {{matrix, indices({2}, 0, 0), 1}, {"(2, 3)"}},
                    {{matrix, indices({4, 1}, 0, 0), 1}, {"(2, 3)", "(4, 1)"}}},
       .moves_complex = true},
      {.op = "put_along_axis",
       .reference = put_along_axis,
       .examples = {{x, indices({2, 5, 4}, -3, 2), input({2, 5, 4}), 1},
                    {x, indices({2, 5, 4}, -3, 2), input({2, 5, 4}), 1, true},
                    {input({5, 4}), indices({5, 1}, 0, 3, TN_FLOAT32), 1, -1},
                    {input({2, 3, 2, 2}), indices({1, 2, 2, 1}, 0, 2, TN_INT32), input({2, 1, 1}),
                     1, true},
                    {x, indices({3, 1, 4}, 0, 1), input({}), 0},
                    {x, indices({2, 3, 0}, 0, 0), 1, 2},
                    {input({0, 3}), indices({0, 1}, 0, 0), 1, 1}},
       .stress = {{input({1003, 101}), indices({1003, 67}, 0, 100), input({1003, 67}), 1},
                  {input({101, 1003}), indices({67, 1003}, 0, 100), input({67, 1003}), 0, true}},
       .refusals = {{{matrix, too_high, 1, 1}, {"7", "3"}},
                    {{matrix, not_a_number, 1, 1}, {"nan"}},
                    {{matrix, indices({4, 1}, 0, 0), 1, 1}, {"(2, 3)", "(4, 1)"}},
                    {{matrix, indices({2, 1}, 0, 0), input({2, 5}), 1}, {"(2, 5)"}}},
       .ulps = 2,
       .moves_complex = true},
      {.op = "one_hot",
       .reference = one_hot,
       .examples = {{indices({7}, 0, 2, kTestedDtype), 3},
                    {indices({2, 3}, 0, 4), 5, dtype()},
                    {indices({}, 0, 2), 3, dtype(TN_BOOL)},
                    {indices({0}, 0, 0), 3}},
       .stress = {{indices({2003}, 0, 100), 101, dtype()}},
       .refusals = {{{too_high, 7}, {"7"}},
                    {{given({1}, {-1}, TN_INT64), 3}, {"-1"}},
                    {{fractional, 3}, {"1.5"}},
                    {{indices({2}, 0, 0), -4}, {"-4"}}},
       .takes = Takes::kNumbers,
       .differentiable = false},
  };
}

}  // namespace tenon::test
