#include <algorithm>
#include <cmath>
#include <utility>

#include "ops/rows/families.h"

namespace tenon::test {
namespace {

/// The elements of x that a call names, in the order of its result.
struct Picked {
  Shape shape;
  Ints offsets;
};

int64_t rounded_position(double index, int64_t size) {
  return wrap_index(std::llround(index), size);
}

Tensor coordinates_of(const Tensor& mask) {
  const Ints strides = row_major_strides(mask.shape);
  Tensor rows{TN_INT64, {0, mask.rank()}};
  for (int64_t i = 0; i < mask.size(); ++i) {
    if (mask.values[i] == 0) continue;
    ++rows.shape[0];
    for (int64_t axis = 0; axis < mask.rank(); ++axis) {
      const int64_t along = i / strides[axis] % mask.shape[axis];
      rows.values.push_back(static_cast<double>(along));
    }
  }
  return rows;
}

/// NumPy's rule, with a mask standing for one array of coordinates for each of its axes.
Picked pick(const Shape& shape, const std::vector<Tensor>& given, const Ints& given_axes,
            bool to_front) {
  std::vector<Tensor> arrays;
  Ints axes;
  for (size_t i = 0; i < given.size(); ++i) {
    const int64_t axis =
        given_axes.empty() ? std::ssize(axes) : wrap_index(given_axes[i], std::ssize(shape));
    if (given[i].dtype != TN_BOOL) {
      arrays.push_back(given[i]);
      axes.push_back(axis);
      continue;
    }
    const Tensor rows = coordinates_of(given[i]);
    for (int64_t column = 0; column < rows.shape[1]; ++column) {
      arrays.push_back(
          gather(rows, {rows.shape[0]}, view_offsets({rows.shape[0]}, {rows.shape[1]}, column)));
      axes.push_back(axis + column);
    }
  }
  Shape common;
  for (const Tensor& array : arrays) common = broadcast_shapes(common, array.shape);
  const Ints strides = row_major_strides(shape);
  Ints middles(size_of(common));
  for (size_t i = 0; i < arrays.size(); ++i) {
    const Tensor spread = broadcast(arrays[i], common);
    for (size_t j = 0; j < middles.size(); ++j)
      middles[j] += rounded_position(spread.values[j], shape[axes[i]]) * strides[axes[i]];
  }

  const bool stays = !to_front && axes.back() - axes.front() + 1 == std::ssize(axes);
  Ints before;
  Ints after;
  for (const int64_t axis : count_to(std::ssize(shape))) {
    if (std::count(axes.begin(), axes.end(), axis) == 0)
      (stays && axis < axes[0] ? before : after).push_back(axis);
  }
  Picked picked{select(shape, before), {}};
  for (const int64_t extent : common) picked.shape.push_back(extent);
  for (const int64_t axis : after) picked.shape.push_back(shape[axis]);
  const Ints inners = view_offsets(select(shape, after), select(strides, after));
  for (const int64_t outer : view_offsets(select(shape, before), select(strides, before))) {
    for (const int64_t middle : middles) {
      for (const int64_t inner : inners) picked.offsets.push_back(outer + middle + inner);
    }
  }
  return picked;
}

Picked pick_along(const Tensor& x, const Tensor& picks, int64_t axis) {
  axis = wrap_index(axis, x.rank());
  Ints strides = row_major_strides(x.shape);
  const int64_t step = std::exchange(strides[axis], 0);
  Ints offsets = view_offsets(picks.shape, strides);
  for (size_t i = 0; i < offsets.size(); ++i)
    offsets[i] += rounded_position(picks.values[i], x.shape[axis]) * step;
  return {picks.shape, offsets};
}

Tensor read(const Tensor& x, const Picked& picked) {
  return gather(x, picked.shape, picked.offsets);
}

Tensor written(Tensor x, const Picked& picked, Tensor values, bool accumulate) {
  while (values.shape.size() > picked.shape.size()) values.shape.erase(values.shape.begin());
  values = broadcast(values, picked.shape);
  for (const double value : x.values) x.magnitudes.push_back(accumulate ? std::fabs(value) : 0);
  for (int64_t i = 0; i < values.size(); ++i) {
    const int64_t at = picked.offsets[i];
    x.values[at] = values.values[i] + (accumulate ? x.values[at] : 0);
    if (accumulate) x.magnitudes[at] += std::fabs(values.values[i]);
  }
  return x;
}

Outcome get_index(const Arguments& args) {
  const Tensor& x = args.tensor(0);
  return read(x, pick(x.shape, args.items[1].tensors, args.ints(2), args.flag(3)));
}

Outcome set_index(const Arguments& args) {
  const Tensor& x = args.tensor(0);
  return written(x, pick(x.shape, args.items[2].tensors, args.ints(3), args.flag(4)),
                 args.operand(1), args.flag(5));
}

Outcome gather_nd(const Arguments& args) {
  const Tensor& picks = args.tensor(1);
  const Shape shape(picks.shape.begin() + 1, picks.shape.end());
  std::vector<Tensor> rows;
  for (int64_t row = 0; row < picks.shape[0]; ++row) {
    rows.push_back(
        gather(picks, shape, view_offsets(shape, row_major_strides(shape), row * size_of(shape))));
  }
  return read(args.tensor(0), pick(args.tensor(0).shape, rows, {}, false));
}

Outcome put(const Arguments& args) {
  Tensor values = args.operand(2);
  if (values.size() == args.tensor(1).size()) values.shape = args.tensor(1).shape;
  return written(args.tensor(0), pick({args.tensor(0).size()}, {args.tensor(1)}, {}, false), values,
                 args.flag(3));
}

Outcome gather_along(const Arguments& args) {
  return read(args.tensor(0), pick_along(args.tensor(0), args.tensor(1), args.integer(2)));
}

Outcome scatter(const Arguments& args) {
  const Shape& shape = args.tensor(1).shape;
  Tensor values = args.operand(2);
  if (values.rank() > 0)
    values = gather(values, shape, view_offsets(shape, row_major_strides(values.shape)));
  return written(args.tensor(0), pick_along(args.tensor(0), args.tensor(1), args.integer(3)),
                 values, args.flag(4));
}

Outcome sequence_mask(const Arguments& args) {
  Tensor x = args.tensor(0);
  const Ints strides = row_major_strides(x.shape);
  for (int64_t i = 0; i < x.size(); ++i) {
    const int64_t step = i / strides[1] % x.shape[1];
    if (static_cast<double>(step) >= args.tensor(1).values[i / strides[0]])
      x.values[i] = args.real(2);
  }
  return x;
}

}  // namespace

Rows advanced_indexing_rows() {
  const Argument x = input({2, 3, 4});
  const Argument matrix = input({2, 3});
  const Argument pair = indices({2}, -2, 1);
  const Argument column = indices({3, 1}, 0, 1, TN_FLOAT32);
  const Argument mask = input_of(TN_BOOL, {3, 4});
  const Argument too_high = given({2}, {0, 3}, TN_INT64);
  return {
      {.op = "index",
       .reference = get_index,
       .examples = {{x, list_of({column, pair})},
                    {x, list_of({column, pair}), ints({1, -1})},
                    {input({2, 2, 3, 2}), list_of({pair, indices({}, 0, 1, TN_UINT8)}),
                     ints({1, 3})},
                    {x, list_of({pair}), 1, true},
                    {x, list_of({mask}), 1},
                    {input({3, 2, 7}), list_of({indices({2}, -3, 2), indices({2}, -7, 6)}),
                     ints({0, 2})},
                    {x, list_of({column, mask})},
                    {matrix, list_of({given({2}, {0, 0}, TN_BOOL)})},
                    {input({0, 3}), list_of({pair}), 1}},
       .stress = {{input({101, 5, 67}),
                   list_of({indices({1003}, -101, 100), indices({1003}, 0, 66)}), ints({0, 2})},
                  {input({67, 131}), list_of({input_of(TN_BOOL, {67, 131})})}},
       .refusals = {{{x, list_of({pair, too_high})}, {"3"}},
                    {{x, list_of({given({1}, {0.5}, TN_FLOAT32)})}, {"0.5"}},
                    {{x, list_of({given({1}, {0x1p64}, TN_UINT64)})}, {"out of range"}},
                    {{x, list_of({pair, indices({3}, 0, 0)})}, {"(2", "(3"}},
                    {{x, list_of({mask})}, {"(3, 4)", "(2, 3, 4)"}},
                    {{x, list_of({mask, pair}), ints({1, 2})}, {"ascend"}},
                    {{x, list_of({pair}), ints({0, 1})}, {"(0, 1)"}},
                    {{matrix, list_of({pair, pair, pair})}, {"too many"}},
                    {{x, list_of({})}, {"at least one"}}},
       .moves_complex = true},
      {.op = "set_index",
       .reference = set_index,
       .examples = {{x, input({3, 2, 4}), list_of({column, pair}), none(), false, true},
                    {x, input({1, 1, 2, 3}), list_of({pair, pair}), ints({0, 2})},
                    {x, input({3, 2, 1}), list_of({indices({3}, 0, 2)}), 1, true},
                    {x, 1, list_of({input_of(TN_BOOL, {3})}), 1},
                    {x, input({}), list_of({input_of(TN_BOOL, {2, 3})})},
                    {x, input({2, 1}), list_of({mask}), 1},
                    {input({0, 3}), 1, list_of({pair}), 1}},
       .stress = {{input({101, 5, 67}), input({1003, 5}),
                   list_of({indices({1003}, -101, 100), indices({1003}, 0, 66)}), ints({0, 2})}},
       .refusals = {{{x, 1, list_of({pair, too_high})}, {"3"}},
                    {{x, 1, list_of({mask})}, {"(3, 4)", "(2, 3, 4)"}},
                    {{x, input({5}), list_of({pair})}, {"(5", "(2, 3, 4)"}}},
       .ulps = 2,
       .moves_complex = true},
      {.op = "nonzero",
       .reference = [](const Arguments& args) { return coordinates_of(args.tensor(0)); },
       .examples = {{indices({2, 3, 4}, 0, 1, kTestedDtype)},
                    {given({4}, {kNaN, -0.0, 0.25, 0})},
                    {given({2}, {0, 0})},
                    {input({})},
                    {input({2, 0})}},
       .stress = {{indices({7, 19, 37}, 0, 2, kTestedDtype)},
                  {indices({3, 5, 1601, 3}, 0, 1, TN_BOOL)},
                  {input_of(TN_UINT8, {2, 40009}, {0, 0.13})}},
       .differentiable = false},
      {.op = "gather_nd",
       .reference = gather_nd,
       .examples = {{x, indices({2, 3, 2}, -2, 1)},
                    {x, indices({3}, 0, 1, TN_FLOAT32)},
                    {x, indices({1, 0}, 0, 0)}},
       .refusals = {{{matrix, indices({3, 1}, 0, 0)}, {"(3, 1)", "(2, 3)"}},
                    {{matrix, too_high}, {"3"}},
                    {{matrix, input_of(TN_BOOL, {1, 2})}, {"bool"}}},
       .moves_complex = true},
      {.op = "put",
       .reference = put,
       .examples = {{x, indices({2, 3}, -24, 23), input({6})},
                    {matrix, indices({4, 2}, 0, 5, TN_FLOAT32), input({2}), true},
                    {input({}), indices({1}, 0, 0), 1}},
       .refusals = {{{input({3}), too_high, 1}, {"3"}}, {{x, pair, input({3})}, {"(3", "(2"}}},
       .ulps = 2,
       .moves_complex = true},
      {.op = "gather",
       .reference = gather_along,
       .examples = {{x, indices({2, 5, 4}, -3, 2), 1},
                    {x, indices({1, 2, 5}, 0, 3, TN_FLOAT32), -1},
                    {x, indices({0, 1, 1}, 0, 0), 1}},
       .refusals = {{{matrix, indices({3, 1}, 0, 0), 1}, {"(3, 1)", "(2, 3)"}},
                    {{matrix, pair, 0}, {"rank"}},
                    {{input({3}), too_high, 0}, {"3"}}},
       .moves_complex = true},
      {.op = "scatter",
       .reference = scatter,
       .examples = {{matrix, indices({2, 4}, -3, 2), input({2, 4}), 1},
                    {x, indices({1, 4, 2}, 0, 2), input({2, 4, 3}), 1, true},
                    {x, indices({1, 2, 2}, 0, 1, TN_FLOAT32), 1, 0},
                    {matrix, indices({2, 0}, 0, 0), 1, 1}},
       .refusals = {{{matrix, indices({2, 2}, 0, 0), input({2, 1}), 1}, {"(2, 1)", "(2, 2)"}},
                    {{input({3}), too_high, 1, 0}, {"3"}}},
       .ulps = 2,
       .moves_complex = true},
      {.op = "sequence_mask",
       .reference = sequence_mask,
       .examples = {{input({3, 4, 2}), indices({3}, 1, 5), 1},
                    {input({4, 3}), indices({4}, 0, 3, TN_FLOAT32)},
                    {input({2, 0}), pair}},
       .refusals = {{{x, indices({3}, 0, 0)}, {"(2, 3, 4)", "(3"}}, {{input({2}), pair}, {"(2"}}}},
  };
}

}  // namespace tenon::test
