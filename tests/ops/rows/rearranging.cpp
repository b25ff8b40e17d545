#include <algorithm>
#include <functional>

#include "ops/reference/lanes.h"
#include "ops/rows/families.h"

namespace tenon::test {
namespace {

/// An array whose element at each index is x's at the index that `source` turns that into. If it
/// returns false instead, the element is `otherwise`.
Tensor pull(const Tensor& x, const Shape& shape, const std::function<bool(Ints&)>& source,
            double otherwise = 0) {
  Tensor result = filled(x.dtype, shape, otherwise);
  const Ints strides = row_major_strides(shape);
  const Ints x_strides = row_major_strides(x.shape);
  for (int64_t i = 0; i < result.size(); ++i) {
    Ints index(shape.size());
    for (size_t axis = 0; axis < shape.size(); ++axis)
      index[axis] = i / strides[axis] % shape[axis];
    if (!source(index)) continue;
    int64_t offset = 0;
    for (int64_t axis = 0; axis < x.rank(); ++axis) offset += index[axis] * x_strides[axis];
    result.values[i] = x.values.at(offset);
  }
  return result;
}

Outcome tile(const Arguments& args) {
  Tensor x = args.tensor(0);
  Ints reps = args.ints(1);
  while (x.rank() < std::ssize(reps)) x.shape.insert(x.shape.begin(), 1);
  while (x.rank() > std::ssize(reps)) reps.insert(reps.begin(), 1);
  Shape shape = x.shape;
  for (size_t axis = 0; axis < shape.size(); ++axis) shape[axis] *= reps[axis];
  return pull(x, shape, [&](Ints& index) {
    for (size_t axis = 0; axis < index.size(); ++axis) index[axis] %= x.shape[axis];
    return true;
  });
}

Outcome repeat(const Arguments& args) {
  Tensor x = args.tensor(0);
  if (!args.has(2)) x.shape = {x.size()};
  const int64_t axis = wrap_index(args.integer(2), x.rank());
  const Ints repeats = args.ints(1);
  Ints entries;
  for (int64_t entry = 0; entry < x.shape[axis]; ++entry) {
    entries.insert(entries.end(), repeats[entry % repeats.size()], entry);
  }
  Shape shape = x.shape;
  shape[axis] = std::ssize(entries);
  return pull(x, shape, [&](Ints& index) {
    index[axis] = entries[index[axis]];
    return true;
  });
}

/// Brings a place inside an axis, one bounce at a time.
int64_t folded(int64_t place, int64_t size, const std::string& mode) {
  while (place < 0 || place >= size) {
    const int64_t edge = place < 0 ? 0 : size - 1;
    const int64_t outward = place < 0 ? -1 : 1;
    if (mode == "edge" || size == 1) return edge;
    if (mode == "wrap") place -= outward * size;
    if (mode == "reflect") place = 2 * edge - place;
    if (mode == "symmetric") place = 2 * edge + outward - place;
  }
  return place;
}

Outcome pad(const Arguments& args) {
  const Tensor& x = args.tensor(0);
  const std::string mode = args.word(3, "constant");
  Ints before = args.ints(1);
  Ints after = args.ints(2);
  before.insert(before.begin(), x.shape.size() - before.size(), 0);
  after.insert(after.begin(), x.shape.size() - after.size(), 0);
  Shape shape = x.shape;
  for (size_t axis = 0; axis < shape.size(); ++axis) shape[axis] += before[axis] + after[axis];
  const auto source = [&](Ints& index) {
    for (size_t axis = 0; axis < index.size(); ++axis) {
      index[axis] -= before[axis];
      if (index[axis] >= 0 && index[axis] < x.shape[axis]) continue;
      if (mode == "constant") return false;
      index[axis] = folded(index[axis], x.shape[axis], mode);
    }
    return true;
  };
  return pull(x, shape, source, args.real(4));
}

Outcome roll(const Arguments& args) {
  Tensor x = args.tensor(0);
  if (!args.has(2)) x.shape = {x.size()};
  const Ints shifts = args.ints(1);
  const Ints axes = args.ints(2, {0});
  Tensor result = pull(x, x.shape, [&](Ints& index) {
    for (size_t i = 0; i < axes.size(); ++i) {
      const int64_t axis = wrap_index(axes[i], x.rank());
      const int64_t shift = shifts[i % shifts.size()] % x.shape[axis];
      index[axis] = folded(index[axis] - shift, x.shape[axis], "wrap");
    }
    return true;
  });
  result.shape = args.tensor(0).shape;
  return result;
}

Outcome rot90(const Arguments& args) {
  Tensor x = args.tensor(0);
  const int64_t rows = wrap_index(args.ints(2, {0, 1})[0], x.rank());
  const int64_t columns = wrap_index(args.ints(2, {0, 1})[1], x.rank());
  for (int64_t turn = 0; turn < (args.integer(1, 1) & 3); ++turn) {
    Shape shape = x.shape;
    std::swap(shape[rows], shape[columns]);
    // The last column becomes the first row.
    x = pull(x, shape, [&](Ints& index) {
      const int64_t row = index[rows];
      index[rows] = index[columns];
      index[columns] = x.shape[columns] - 1 - row;
      return true;
    });
  }
  return x;
}

Outcome diagonal(const Arguments& args) {
  const Tensor& x = args.tensor(0);
  const int64_t rows = wrap_index(args.integer(2, 0), x.rank());
  const int64_t columns = wrap_index(args.integer(3, 1), x.rank());
  Ints places;
  for (int64_t row = 0; row < x.shape[rows]; ++row) {
    for (int64_t column = 0; column < x.shape[columns]; ++column) {
      if (column - row == args.integer(1)) places.push_back(row * x.shape[columns] + column);
    }
  }
  Ints order = count_to(x.rank());
  std::erase(order, rows);
  std::erase(order, columns);
  Shape shape = select(x.shape, order);
  order.insert(order.end(), {rows, columns});
  Tensor flat = permute(x, order);
  flat.shape = shape;
  flat.shape.push_back(x.shape[rows] * x.shape[columns]);
  shape.push_back(std::ssize(places));
  return pull(flat, shape, [&](Ints& index) {
    index.back() = places[index.back()];
    return true;
  });
}

Outcome trace(const Arguments& args) {
  const Tensor line = diagonal(args).results[0];
  const Lanes lanes(line.shape, {line.rank() - 1});
  Tensor result{total_dtype(line.dtype), lanes.other_axes};
  for (int64_t lane = 0; lane < lanes.count; ++lane) {
    result.values.push_back(total(lanes.values(line, lane)));
    result.magnitudes.push_back(total_magnitude(lanes.values(line, lane)));
  }
  return result;
}

}  // namespace

Rows rearranging_rows() {
  const Argument cube = input({3, 4, 5});
  return {
      {.op = "tile",
       .reference = tile,
       .examples = {{input({2, 3}), ints({2, 1, 2})}, {input({}), ints({3})}, {input({2, 0}), 2}},
       .stress = {{input({7, 19, 11}), ints({3, 2})}, {cube, ints({0, 2})}, {cube, ints({})}},
       .refusals = {{{cube, ints({2, -1})}, {"(2, -1)", "negative"}},
                    {{cube, ints({int64_t{1} << 58})}, {"2^59"}}},
       .moves_complex = true},
      {.op = "repeat",
       .reference = repeat,
       .examples = {{input({2, 3}), 2, 1}, {input({2, 3}), ints({2, 0, 1}), -1}, {input({}), 3}},
       .stress = {{input({7, 19, 11}), 3, 1},
                  {cube, 2},
                  {cube, ints({0, 5, 0}), 0},
                  {cube, ints({0, 0, 0}), 0},
                  {input({2, 0}), ints({}), 1},
                  {cube, 0, 2}},
       .refusals = {{{cube, -2, 0}, {"-2"}}, {{cube, ints({1, 2}), 0}, {"3 entries", "has 2"}}},
       .moves_complex = true},
      {.op = "pad",
       .reference = pad,
       .examples = {{input({2, 3}), ints({1, 0}), ints({0, 2}), none(), 1},
                    {input({2, 3}), 2, 1, word("reflect")},
                    {input({2, 0}), 1, 1}},
       .stress = {{input({3, 19, 11}), ints({2, 3}), ints({1, 0})},
                  {input({}), ints({}), ints({})},
                  {cube, ints({1, 0, 2}), ints({2, 3, 0}), word("edge")},
                  {cube, ints({9, 1}), ints({2, 11}), word("reflect")},
                  {input({2, 1}), 2, 3, word("reflect")},
                  {cube, ints({9, 1}), ints({2, 11}), word("symmetric")},
                  {cube, ints({9, 1}), ints({2, 11}), word("wrap")}},
       .refusals = {{{cube, 1, 1, word("mirror")}, {"mirror", "reflect"}},
                    {{cube, -1, 1}, {"before", "-1"}},
                    {{cube, ints({1, 1}), 1}, {"(1, 1)"}},
                    {{input({2, 0}), 1, 1, word("edge")}, {"empty"}},
                    {{input_of(TN_UINT8, {2}), 1, 1, none(), 300}, {"300", "uint8"}}},
       .moves_complex = true},
      {.op = "roll",
       .reference = roll,
       .examples = {{input({3, 4}), ints({1, -5}), ints({0, -1})}, {input({}), 1}},
       .stress = {{input({7, 19, 11}), 23},
                  {cube, INT64_MIN, ints({0, 2, 0})},
                  {input({2, 0}), 1, 1}},
       .refusals = {{{cube, ints({1, 2}), 0}, {"(1, 2)"}}, {{cube, 1, 3}, {"axis 3"}}},
       .moves_complex = true},
      {.op = "rot90",
       .reference = rot90,
       .examples = {{input({2, 3})}, {input({2, 0}), 2}},
       .stress = {{cube, -1, ints({2, 0})}, {cube, 6, ints({1, -1})}, {cube, 4}},
       .refusals = {{{input({3})}, {"(3"}},
                    {{cube, 1, ints({1, -2})}, {"repeat"}},
                    {{cube, 1, ints({1})}, {"two axes"}}},
       .moves_complex = true},
      {.op = "diagonal",
       .reference = diagonal,
       .examples = {{input({3, 4})}, {input({3, 2, 3}), -1, 2, 0}, {input({2, 0})}},
       .stress = {{input({37, 3, 41}), 7, 0, -1}, {cube, INT64_MIN}, {cube, 4}, {cube, 3}},
       .refusals = {{{input({3})}, {"(3"}}, {{cube, 0, 1, 1}, {"repeat"}}},
       .moves_complex = true},
      {.op = "trace",
       .reference = trace,
       .examples = {{input({3, 4})}, {input({2, 0})}},
       .stress = {{input({37, 3, 41}), -7, -1, 0}, {cube, 9}},
       .refusals = {{{input({3})}, {"(3"}}},
       .ulps = 2,
       .moves_complex = true},
  };
}

}  // namespace tenon::test
