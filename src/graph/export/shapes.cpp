// The ops that make arrays, or that rearrange their elements, in ONNX.
#include "graph/export/step.h"

namespace tn::graph::exporting {
namespace {

Term filled(const Step& step, Term value) {
  return expand(value, step.vector(step.result_shape()));
}

Term filled(const Step& step, int value) {
  return filled(step, step.constant(scalar_of(value, step.result_dtype())));
}

// The result's length is used, as a caller may have moved a floating stop to make it exact.
Term arange(const Step& step) {
  const DType wide = step.scalar(2).is_floating() || is_floating(step.result_dtype())
                         ? DType::kFloat32
                         : DType::kInt64;
  const DType dtype = step.result_dtype() == DType::kFloat64 ? DType::kFloat64 : wide;
  const Term steps = cast(positions(step.number(step.result_shape()[0])), dtype);
  return steps * step.as(2, dtype) + step.as(0, dtype);
}

Term linspace(const Step& step) {
  const Term count = step.number(step.result_shape()[0]);
  const Term intervals = node("Max", {step.flag(3) ? count + -1 : count, number_like(count, 1)});
  const Term start = step.as(0, DType::kFloat64);
  const Term distance = step.as(1, DType::kFloat64) - start;
  const Term steps = cast(positions(count), DType::kFloat64);
  return steps * distance / cast(intervals, DType::kFloat64) + start;
}

Term eye(const Step& step) {
  const Sizes shape = step.result_shape();
  const Term rows = unsqueeze(positions(step.number(shape[0])), {1});
  return compare("Equal", rows + step.as(2, DType::kInt64), positions(step.number(shape[1])));
}

Term transpose(const Step& step) {
  Dims order;
  for (int axis = 0; axis < step.rank(0); ++axis) {
    order.push_back(to_axis(step.has(1) ? step.integers(1)[axis] : -1 - axis, step.rank(0)));
  }
  return permute(step[0], order);
}

Term squeezed(const Step& step) {
  Dims axes;
  for (const int64_t axis : step.axes(1)) {
    if (step.has(1) || step.shape(0)[axis] == 1) axes.push_back(axis);
  }
  return squeeze(step[0], axes);
}

Term flipped(Term x, const Dims& axes) {
  for (const int64_t axis : axes) x = narrow(x, axis, -1, INT64_MIN, -1);
  return x;
}

Term rot90(const Step& step) {
  const IntList plane = step.has(2) ? step.integers(2) : IntList{0, 1};
  const int from = to_axis(plane[0], step.rank(0));
  const int toward = to_axis(plane[1], step.rank(0));
  Dims swapped = row_major_order(step.rank(0));
  std::swap(swapped[from], swapped[toward]);
  Term x = step[0];
  for (int64_t turn = 0; turn < (step.integer(1) % 4 + 4) % 4; ++turn) {
    x = permute(flipped(x, {toward}), swapped);
  }
  return x;
}

Term stack(const Step& step) {
  const int axis = to_axis(step.integer(1), step.rank(0) + 1);
  Terms parts = step.list(0, step.result_dtype());
  for (Term& part : parts) part = unsqueeze(part, {axis});
  return concatenate(parts, axis);
}

Term tile(const Step& step) {
  Sizes counts = step.sizes(1);
  const int rank = static_cast<int>(step.result_shape().size());
  counts.insert(counts.begin(), rank - counts.size(), 1);
  if (rank == 0) return step[0];
  return node("Tile",
              {unsqueeze(step[0], axes_between(0, rank - step.rank(0))), step.vector(counts)});
}

Term repeat(const Step& step) {
  const Term x = step.has(2) ? step[0] : flatten(step[0]);
  const int axis = step.has(2) ? step.axis(2) : 0;
  const Sizes counts = step.sizes(1);
  if (counts.size() != 1) {
    const Array entries = graph::positions(std::ssize(counts), Device::cpu());
    return take(x, op<"repeat">(entries, fixed(counts)).integers(), axis);
  }
  Sizes spread(step.result_shape().size() + 1, 1);
  spread[axis + 1] = counts[0];
  return step.reshaped(expand(unsqueeze(x, {axis + 1}), step.vector(spread)));
}

Term pad(const Step& step) {
  const int rank = step.rank(0);
  Sizes before = step.sizes(1);
  Sizes after = step.sizes(2);
  before.insert(before.begin(), rank - before.size(), 0);
  after.insert(after.begin(), rank - after.size(), 0);
  const std::string& mode = step.text(3);
  if (mode == "constant") {
    before.insert(before.end(), after.begin(), after.end());
    return rank == 0 ? step[0] : node("Pad", {step.wide(0), step.vector(before), step.wide(4)});
  }
  // ONNX lacks two of the modes, and runtimes reflect only once. Padding the indices serves for
  // all.
  Term x = step[0];
  for (int axis = 0; axis < rank; ++axis) {
    if (before[axis] == 0 && after[axis] == 0) continue;
    const Array entries = graph::positions(step.shape(0)[axis].fixed(), Device::cpu());
    const Array padded = op<"pad">(entries, Dims{before[axis].fixed()}, Dims{after[axis].fixed()},
                                   std::string_view(mode));
    x = take(x, padded.integers(), axis);
  }
  return x;
}

Term rolled(const Step& step, Term x, int axis, const Size& size, const Size& shift) {
  const Term length = step.number(size);
  const Term sources = node("Mod", {positions(length) - step.number(shift), length});
  return node("Gather", {x, sources}, {{"axis", axis}});
}

Term roll(const Step& step) {
  const Sizes shape = step.shape(0);
  const Sizes shifts = step.sizes(1);
  Term x = step[0];
  if (!step.has(2)) return step.reshaped(rolled(step, flatten(x), 0, product(shape), shifts[0]));
  const IntList axes = step.integers(2);
  for (size_t i = 0; i < axes.size(); ++i) {
    const int axis = to_axis(axes[i], step.rank(0));
    x = rolled(step, x, axis, shape[axis], shifts[i % shifts.size()]);
  }
  return x;
}

Term triangle(const Step& step, bool upper) {
  return node("Trilu", {step.wide(0), step.as(1, DType::kInt64)}, {{"upper", upper}});
}

// Picks from the two axes once they are the last, and are merged.
Term diagonal(const Step& step) {
  const int rows = step.axis(2);
  const int columns = step.axis(3);
  const Sizes shape = step.shape(0);
  Dims order;
  Sizes merged;
  for (int axis = 0; axis < step.rank(0); ++axis) {
    if (axis == rows || axis == columns) continue;
    order.push_back(axis);
    merged.push_back(shape[axis]);
  }
  merged.push_back(shape[rows] * shape[columns]);
  const Term x = step.reshaped(permute(step[0], joined(order, Dims{rows, columns})), merged);
  const int64_t offset = step.integer(1);
  const Term width = step.number(shape[columns]);
  const Term top = number_like(width, std::max<int64_t>(-offset, 0));
  const Term left = number_like(width, std::max<int64_t>(offset, 0));
  const Term along = positions(node("Min", {step.number(shape[rows]) - top, width - left}));
  return node("Gather", {x, (along + top) * width + along + left}, {{"axis", -1}});
}

const TranslationDefinitions kShapes([](Translations& all) {
  all.define("astype", [](const Step& step) { return step[0]; });
  all.define("assign", [](const Step& step) {
    const Term spread = expand(step.as(1, step.result_dtype()), shape_of(step[0]));
    return step.rank(1) > step.rank(0) ? step.reshaped(spread) : spread;
  });
  all.define("zeros", [](const Step& step) { return filled(step, 0); });
  all.define("ones", [](const Step& step) { return filled(step, 1); });
  all.define("full",
             [](const Step& step) { return filled(step, step.as(1, step.result_dtype())); });
  all.define("arange", arange);
  all.define("linspace", linspace);
  all.define("eye", eye);

  all.define("reshape", [](const Step& step) { return step.reshaped(step[0]); });
  all.define("transpose", transpose);
  all.define("broadcast_to", [](const Step& step) { return filled(step, step[0]); });
  all.define("expand_dims", [](const Step& step) {
    return unsqueeze(step[0], {to_axis(step.integer(1), step.rank(0) + 1)});
  });
  all.define("squeeze", squeezed);
  all.define("flip", [](const Step& step) { return flipped(step[0], step.axes(1)); });
  all.define("rot90", rot90);
  all.define("concatenate", [](const Step& step) {
    return concatenate(step.list(0, step.result_dtype()), step.axis(1));
  });
  all.define("stack", stack);
  all.define("tile", tile);
  all.define("repeat", repeat);
  all.define("pad", pad);
  all.define("roll", roll);
  all.define("tril", [](const Step& step) { return triangle(step, false); });
  all.define("triu", [](const Step& step) { return triangle(step, true); });
  all.define("diagonal", diagonal);
  all.define("trace", [](const Step& step) {
    return reduce("ReduceSum", cast(diagonal(step), compute_type(step.result_dtype())), {-1},
                  false);
  });
});

}  // namespace
}  // namespace tn::graph::exporting
