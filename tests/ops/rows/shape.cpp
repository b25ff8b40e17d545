#include <algorithm>

#include "ops/reference/lanes.h"
#include "ops/rows/families.h"

namespace tenon::test {
namespace {

Tensor retyped(Tensor tensor, tn_dtype dtype) {
  tensor.dtype = dtype;
  return tensor;
}

Tensor reshaped(const Tensor& tensor, const Shape& shape) {
  return {tensor.dtype, shape, tensor.values};
}

Outcome identity(const Arguments& args) { return args.tensor(0); }
Outcome astype(const Arguments& args) { return retyped(args.tensor(0), args.dtype(1)); }
Outcome broadcast_to(const Arguments& args) { return broadcast(args.tensor(0), args.ints(1)); }

Outcome assign(const Arguments& args) {
  return retyped(broadcast(args.operand(1), args.tensor(0).shape), args.tensor(0).dtype);
}

Outcome reshape(const Arguments& args) {
  Shape shape = args.ints(1);
  for (int64_t& extent : shape) {
    if (extent == -1) extent = args.tensor(0).size() / -size_of(shape);
  }
  return reshaped(args.tensor(0), shape);
}

Outcome transpose(const Arguments& args) {
  const Ints axes = count_to(args.tensor(0).rank());
  return permute(args.tensor(0), args.ints(1, Ints(axes.rbegin(), axes.rend())));
}

Tensor with_new_axis(Tensor tensor, int64_t axis) {
  tensor.shape.insert(tensor.shape.begin() + wrap_index(axis, tensor.rank() + 1), 1);
  return tensor;
}

Outcome expand_dims(const Arguments& args) {
  return with_new_axis(args.tensor(0), args.integer(1));
}

Outcome squeeze(const Arguments& args) {
  const Tensor& x = args.tensor(0);
  Ints units;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (x.shape[axis] == 1) units.push_back(axis);
  }
  return reshaped(x, Lanes(x.shape, args.ints(1, units)).other_axes);
}

Outcome flip(const Arguments& args) {
  const Tensor& x = args.tensor(0);
  Ints strides = row_major_strides(x.shape);
  int64_t start = 0;
  for (const int64_t named : args.ints(1, count_to(x.rank()))) {
    const int64_t axis = wrap_index(named, x.rank());
    start += (x.shape[axis] - 1) * strides[axis];
    strides[axis] = -strides[axis];
  }
  return gather(x, x.shape, view_offsets(x.shape, strides, start));
}

/// The elements that Python's slices pick. `first` is the position of the list of starts.
struct Slice {
  Slice(const Arguments& args, size_t first) : shape(args.tensor(0).shape) {
    const Ints starts = args.ints(first);
    const Ints stops = args.ints(first + 1);
    const Ints steps = args.ints(first + 2, Ints(starts.size(), 1));
    Ints strides = row_major_strides(shape);
    int64_t origin = 0;
    for (size_t axis = 0; axis < starts.size(); ++axis) {
      const int64_t size = shape[axis];
      const int64_t step = std::clamp(steps[axis], -size - 1, size + 1);
      const int64_t least = step > 0 ? 0 : -1;
      const int64_t start = std::clamp(wrap_index(starts[axis], size), least, size + least);
      const int64_t stop = std::clamp(wrap_index(stops[axis], size), least, size + least);
      shape[axis] = 0;
      for (int64_t i = start; step > 0 ? i < stop : i > stop; i += step) ++shape[axis];
      origin += start * strides[axis];
      strides[axis] *= step;
    }
    offsets = view_offsets(shape, strides, origin);
  }

  Shape shape;
  Ints offsets;
};

Outcome slice(const Arguments& args) {
  const Slice picked(args, 1);
  return gather(args.tensor(0), picked.shape, picked.offsets);
}

void write_at(const Values& values, const Ints& offsets, Tensor& target) {
  for (size_t i = 0; i < offsets.size(); ++i) target.values[offsets[i]] = values[i];
}

Outcome set_slice(const Arguments& args) {
  const Slice picked(args, 2);
  Tensor result = args.tensor(0);
  write_at(broadcast(args.operand(1), picked.shape).values, picked.offsets, result);
  return result;
}

/// Where a part lies in a whole that it spans on every axis but one.
Ints part_offsets(const Shape& part, const Shape& whole, int64_t axis, int64_t start) {
  const Ints strides = row_major_strides(whole);
  return view_offsets(part, strides, start * strides[axis]);
}

Tensor join(const std::vector<Tensor>& parts, int64_t axis) {
  axis = wrap_index(axis, parts[0].rank());
  Shape shape = parts[0].shape;
  shape[axis] = 0;
  for (const Tensor& part : parts) shape[axis] += part.shape[axis];
  Tensor whole = filled(TN_BOOL, shape);
  int64_t start = 0;
  for (const Tensor& part : parts) {
    whole.dtype = promote(whole.dtype, part.dtype);
    write_at(part.values, part_offsets(part.shape, shape, axis, start), whole);
    start += part.shape[axis];
  }
  return whole;
}

Outcome concatenate(const Arguments& args) { return join(args.items[0].tensors, args.integer(1)); }

Outcome stack(const Arguments& args) {
  std::vector<Tensor> parts = args.items[0].tensors;
  for (Tensor& part : parts) part = with_new_axis(part, args.integer(1));
  return join(parts, args.integer(1));
}

Outcome split(const Arguments& args) {
  const Tensor& x = args.tensor(0);
  const int64_t axis = wrap_index(args.integer(2), x.rank());
  const int64_t size = x.shape[axis];
  Ints cuts = args.ints(1);
  cuts.push_back(size);
  Outcome outcome;
  int64_t start = 0;
  for (const int64_t cut : cuts) {
    const int64_t stop = std::clamp<int64_t>(wrap_index(cut, size), 0, size);
    Shape part = x.shape;
    part[axis] = std::max<int64_t>(0, stop - start);
    outcome.results.push_back(gather(x, part, part_offsets(part, x.shape, axis, start)));
    start = stop;
  }
  return outcome;
}

std::vector<Call> every_cast() {
  std::vector<Call> calls;
  for (const tn_dtype to : kAllDtypes) {
    calls.push_back({input({2, 3, 2, 3}, {-8, 8}), dtype(to)});
    calls.push_back({special_values(), dtype(to)});
  }
  calls.push_back({input({}), dtype(TN_FLOAT64)});
  calls.push_back({input({0, 2}), dtype(TN_INT8)});
  return calls;
}

}  // namespace

Rows shape_rows() {
  const Argument x = input({2, 3, 4});
  const Argument image = input({2, 3, 2, 4});
  const Argument scalar = input({});
  const Argument empty = input({2, 0, 3});
  const Argument large = input({3, 19, 37, 35});
  const std::vector<Call> alone{{image}, {scalar}, {empty}, {special_values()}};
  return {
      {.op = "copy",
       .reference = identity,
       .examples = alone,
       .stress = {{large}},
       .moves_complex = true},
      {.op = "stop_gradient",
       .reference = identity,
       .examples = alone,
       .differentiable = false,
       .moves_complex = true},
      {.op = "to_device",
       .reference = identity,
       .examples = {{image, tested_device()}, {scalar, tested_device()}, {empty, tested_device()}},
       .moves_complex = true},
      {.op = "astype",
       .reference = astype,
       .examples = every_cast(),
       .stress = {{large, dtype(TN_FLOAT64)}, {large, dtype(TN_FLOAT16)}, {large, dtype(TN_INT8)}}},
      {.op = "assign",
       .reference = assign,
       .examples = {{image, image},
                    {x, input({3, 1})},
                    {x, 1},
                    {x, 2.5},
                    {scalar, scalar},
                    {empty, input({3})}},
       .stress = {{large, large}, {large, input({19, 1, 1})}},
       .refusals = {{{input({3}), input({2, 3})}, {"(2, 3)", "(3"}}},
       .promotes = true,
       .moves_complex = true},
      {.op = "reshape",
       .reference = reshape,
       .examples = {{x, ints({4, 6})},
                    {image, ints({2, -1})},
                    {image, ints({2, 3, 8, 1})},
                    {x, -1},
                    {x, ints({2, 3, 2, 2})},
                    {scalar, ints({1, 1})},
                    {input({1}), ints({})},
                    {empty, ints({0, 7})},
                    {empty, ints({3, -1})}},
       .stress = {{large, ints({3, -1})}},
       .refusals = {{{x, ints({5, 5})}, {"(2, 3, 4)", "(5, 5)"}},
                    {{x, ints({5, -1})}, {"(2, 3, 4)", "(5, -1)"}},
                    {{x, ints({-1, -1})}, {"(-1, -1)"}},
                    {{x, ints({-2, -12})}, {"-2"}},
                    {{empty, ints({0, -1})}, {"(0, -1)"}}},
       .moves_complex = true},
      {.op = "transpose",
       .reference = transpose,
       .examples = {{x}, {image, ints({0, 2, 3, 1})}, {x, ints({-1, 0, 1})}, {scalar}, {empty}},
       .stress = {{input({401, 263})}, {large, ints({0, 2, 3, 1})}},
       .refusals = {{{x, ints({0, 1})}, {"(0, 1)"}},
                    {{x, ints({0, 1, 1})}, {"1"}},
                    {{x, ints({0, 1, 7})}, {"7"}}},
       .moves_complex = true},
      {.op = "broadcast_to",
       .reference = broadcast_to,
       .examples = {{input({3, 1}), ints({2, 3, 4})},
                    {x, ints({2, 3, 4})},
                    {scalar, ints({2, 3})},
                    {scalar, ints({})},
                    {input({1, 3}), ints({0, 3})}},
       .stress = {{input({19, 1, 1}), ints({3, 19, 37, 35})}},
       .refusals = {{{x, ints({2, 5, 4})}, {"(2, 3, 4)", "(2, 5, 4)"}},
                    {{x, ints({3, 4})}, {"(2, 3, 4)", "(3, 4)"}},
                    {{scalar, ints({-3})}, {"-3"}}},
       .moves_complex = true},
      {.op = "expand_dims",
       .reference = expand_dims,
       .examples = {{x, 0}, {x, 3}, {x, -1}, {x, -4}, {image, 2}, {scalar, 0}, {empty, 1}},
       .refusals = {{{x, 4}, {"4"}},
                    {{x, -5}, {"-5"}},
                    {{input(Shape(TN_MAX_RANK, 1)), 0}, {"16"}}},
       .moves_complex = true},
      {.op = "squeeze",
       .reference = squeeze,
       .examples = {{input({1, 3, 1, 2})},
                    {input({1, 3, 1, 2}), -2},
                    {input({1, 3}), ints({})},
                    {input({1, 1}), ints({1, 0})},
                    {scalar},
                    {input({1, 0})}},
       .refusals = {{{x, 1}, {"(2, 3, 4)"}}, {{x, 5}, {"5"}}},
       .moves_complex = true},
      {.op = "flip",
       .reference = flip,
       .examples = {{x}, {image, 1}, {x, ints({0, -1})}, {x, ints({})}, {scalar}, {empty}},
       .stress = {{large, ints({1, 3})}},
       .refusals = {{{x, 5}, {"5"}}, {{x, ints({1, 1})}, {"1"}}},
       .moves_complex = true},
      {.op = "slice",
       .reference = slice,
       .examples = {{x, 1, 2},
                    {image, ints({0, 1, 0, 1}), ints({2, 3, 1, 4}), ints({1, 1, 1, 2})},
                    {x, ints({-100, -2}), ints({100, INT64_MAX})},
                    {x, ints({INT64_MAX, 1, -1}), ints({INT64_MIN, -100, 0}), ints({-1, -1, -2})},
                    {x, ints({0, 2}), ints({2, INT64_MIN}), ints({INT64_MAX, INT64_MIN})},
                    {x, ints({0, 2}), ints({2, 1})},
                    {scalar, ints({}), ints({})},
                    {empty, ints({0, -1}), ints({1, INT64_MIN}), ints({1, -1})}},
       .stress = {{large, ints({0, 1, 36, 1}), ints({3, 18, 0, 35}), ints({1, 1, -1, 2})}},
       .refusals = {{{x, 0, 1, 0}, {"step"}},
                    {{x, ints({0, 0}), ints({1})}, {}},
                    {{input({3}), ints({0, 0}), ints({1, 1})}, {"(3"}}},
       .moves_complex = true},
      {.op = "set_slice",
       .reference = set_slice,
       .examples = {{x, input({1, 3, 4}), 1, 2},
                    {image, input({2, 1, 1}), ints({0, 1, 0, 1}), ints({2, 3, 1, 4}),
                     ints({1, 1, 1, 2})},
                    {x, input({2, 3, 2}), ints({1, 0, -1}), ints({INT64_MIN, 3, 0}),
                     ints({-1, 1, -2})},
                    {x, 1, ints({0, 1}), ints({1, 100})},
                    {x, scalar, ints({0, 2}), ints({2, 1})},
                    {scalar, scalar, ints({}), ints({})},
                    {empty, 1, 0, 1}},
       .stress = {{large, input({17, 37, 35}), ints({0, 1}), ints({3, 18})}},
       .refusals = {{{x, input({2, 3, 4}), 0, 1}, {"(2, 3, 4)", "(1, 3, 4)"}},
                    {{x, 1, 0, 1, 0}, {"step"}}},
       .promotes = true,
       .moves_complex = true},
      {.op = "concatenate",
       .reference = concatenate,
       .examples = {{list_of({x, input({1, 3, 4}), x})},
                    {list_of({image, input({2, 1, 2, 4})}), 1},
                    {list_of({input({2, 3, 0}), x, input({2, 3, 1})}), -1},
                    {list_of({x}), 1},
                    {list_of({empty, empty}), 2}},
       .stress = {{list_of({large, input({3, 5, 37, 35})}), 1},
                  {list_of(Call(100, input({3, 7}))), 1}},
       .refusals = {{{list_of({x, input({2, 3, 5})})}, {"(2, 3, 4)", "(2, 3, 5)"}},
                    {{list_of({x, input({2, 3})})}, {"(2, 3, 4)", "(2, 3)"}},
                    {{list_of({x, x}), 3}, {"3"}},
                    {{list_of({scalar, scalar})}, {}},
                    {{list_of({})}, {}}},
       .promotes = true,
       .moves_complex = true},
      {.op = "stack",
       .reference = stack,
       .examples = {{list_of({x, x, x})},
                    {list_of({x, x}), 2},
                    {list_of({x, x}), -1},
                    {list_of({scalar, scalar})},
                    {list_of({empty}), 1}},
       .stress = {{list_of(Call(32, input({3, 32, 31})))}},
       .refusals = {{{list_of({x, input({1, 3, 4})})}, {"(2, 3, 4)", "(1, 3, 4)"}},
                    {{list_of({x, x}), 4}, {"4"}},
                    {{list_of({})}, {}}},
       .promotes = true,
       .moves_complex = true},
      {.op = "split",
       .reference = split,
       .examples = {{x, 1},
                    {image, ints({1, 2}), 1},
                    {x, ints({0, 2, 2, 100}), -1},
                    {x, ints({-1}), 2},
                    {x, ints({3, 1}), 2},
                    {x, ints({})},
                    {empty, 1, 2}},
       .stress = {{large, ints({7, 8}), 1}, {input({3, 100}), ints(count_to(99)), 1}},
       .refusals = {{{x, 1, 3}, {"3"}}, {{scalar, 1}, {}}},
       .moves_complex = true},
  };
}

}  // namespace tenon::test
