// Operators that pick, cut, pad and order elements.
#include "graph/layers.h"
#include "graph/operator.h"

namespace tn::graph::onnx {
namespace {

IntList axes_or_first(std::optional<IntList> axes, size_t count) {
  require(count <= kMaxRank, "it names ", count, " axes");
  if (axes) {
    require(axes->size() == count, "it has ", axes->size(), " axes, but needs ", count);
    return std::move(*axes);
  }
  const Dims first = axes_between(0, static_cast<int>(count));
  return {first.begin(), first.end()};
}

Array slice(const Call& call) {
  const Array& x = call[0];
  const std::optional<IntList> starts = call.integers_from(1, "starts");
  const std::optional<IntList> ends = call.integers_from(2, "ends");
  require(starts && ends, "it needs starts and ends");
  const IntList axes = axes_or_first(call.integers_from(3, "axes"), starts->size());
  const IntList steps = call.integers_from(4, "steps").value_or(IntList(axes.size(), 1));
  require(ends->size() == axes.size() && steps.size() == axes.size(),
          "its starts, ends and steps differ in length");
  Dims from(x.rank(), 0);
  Dims to = x.shape();
  Dims by(x.rank(), 1);
  for (size_t i = 0; i < axes.size(); ++i) {
    const int axis = to_axis(axes[i], x.rank());
    // Unlike Python's, a backward slice that starts before the first element still holds it.
    from[axis] = std::max((*starts)[i], -x.size(axis));
    to[axis] = (*ends)[i];
    by[axis] = steps[i];
  }
  return op<"slice">(x, from, to, by);
}

Array gather(const Call& call) {
  const Array& indices = call[1];
  const int64_t axis = call.integer("axis", 0);
  // One index that is known on the host needs no copy.
  if (indices.rank() == 0 && indices.device().is_cpu()) {
    return select(call[0], axis, indices.integer());
  }
  return op<"take">(call[0], indices, axis);
}

Array gather_nd(const Call& call) {
  const Array& x = call[0];
  const Array& tuples = call[1];
  const int64_t batch_axes = call.integer("batch_dims", 0);
  require(batch_axes >= 0 && batch_axes < tuples.rank() && tuples.size(-1) >= 1 &&
              tuples.size(-1) <= x.rank() - batch_axes,
          "indices of shape ", tuples.shape(), " with batch_dims ", batch_axes,
          " do not suit data of shape ", x.shape());
  Arrays indices;
  for (int axis = 0; axis < batch_axes; ++axis) {
    indices.push_back(along_axis(positions(x.size(axis), x.device()), axis, tuples.rank() - 1));
  }
  for (int64_t i = 0; i < tuples.size(-1); ++i) indices.push_back(select(tuples, -1, i));
  return op<"index">(x, indices);
}

Array compress(const Call& call) {
  const Array places = reshape(op<"nonzero">(reshape(call[1], {call[1].size()})), {-1});
  return call.has("axis") ? op<"take">(call[0], places, call.integer("axis"))
                          : op<"take">(call[0], places);
}

Array nonzero(const Call& call) { return swap_axes(op<"nonzero">(call[0]), 0, 1); }

Array pad(const Call& call) {
  Array x = call[0];
  const std::optional<IntList> pads = call.integers_from(1, "pads");
  require(pads && pads->size() % 2 == 0, "it needs two pads for each axis");
  const size_t count = pads->size() / 2;
  require(call.has_input(3) || std::cmp_equal(count, x.rank()), "its pads are ", *pads,
          ", but the input has shape ", x.shape());
  const IntList axes = axes_or_first(call.integers_from(3, "axes"), count);
  Dims before(x.rank(), 0);
  Dims after(x.rank(), 0);
  for (size_t i = 0; i < count; ++i) {
    const int axis = to_axis(axes[i], x.rank());
    const int64_t front = (*pads)[i];
    const int64_t back = (*pads)[count + i];
    require(std::min(front, back) >= -kMaxElements && std::max(front, back) <= kMaxElements,
            "its pads, ", *pads, ", are too large");
    const int64_t padded = x.size(axis) + front + back;
    require(padded >= 0, "its pads, ", *pads, ", cut more than all of shape ", call[0].shape());
    if (front < 0) x = slice_axis(x, axis, -front, INT64_MAX);
    if (back < 0) x = slice_axis(x, axis, 0, back);
    // A cut that is longer than the axis goes on into the padding of the other side.
    before[axis] = std::clamp<int64_t>(front, 0, padded);
    after[axis] = std::clamp<int64_t>(back, 0, padded);
  }
  Scalar value = call.real("value", 0);
  if (call.has_input(2) && call[2].size() > 0) value = call[2].scalar();
  return op<"pad">(x, before, after, call.text("mode", "constant"), value);
}

Array triangle(const Call& call) {
  const int64_t offset = call.has_input(1) ? call[1].integer() : 0;
  return call.flag("upper", true) ? op<"triu">(call[0], offset) : op<"tril">(call[0], offset);
}

Arrays top_k(const Call& call) {
  const int64_t count = call.has_input(1) ? call[1].integer() : call.integer("k");
  return op_results<"top_k">(call[0], count, call.integer("axis", -1), call.flag("largest", true));
}

Arrays unique(const Call& call) {
  const int64_t axis = call.integer("axis", 0);
  const Array x = call.has("axis") ? call[0] : reshape(call[0], {call[0].size()});
  const Arrays found = op_results<"unique">(x, axis);
  const Array inverse = reshape(found[1], {x.size(axis)});
  const Array& counts = found[2];
  // Sorting by class keeps each class in order, so its first member comes after the earlier
  // classes.
  const Array firsts = op<"take">(op<"argsort">(inverse), op<"cumsum">(counts) - counts);
  if (call.flag("sorted", true)) return {found[0], firsts, inverse, counts};
  const Array order = op<"argsort">(firsts);
  return {op<"take">(found[0], order, axis), op<"take">(firsts, order),
          op<"take">(op<"argsort">(order), inverse), op<"take">(counts, order)};
}

const OperatorDefinitions kIndexing("", [](Operators& onnx) {
  onnx.define("Slice", slice);
  onnx.define("Gather", gather);
  onnx.define("GatherND", gather_nd);
  onnx.define("GatherElements", [](const Call& call) {
    return op<"gather">(call[0], call[1], call.integer("axis", 0));
  });
  onnx.define("Compress", compress);
  onnx.define("NonZero", nonzero);
  onnx.define("Pad", pad);
  onnx.define("Trilu", triangle);
  onnx.define("ReverseSequence", [](const Call& call) {
    return reverse_sequences(call[0], call[1], call.integer("time_axis", 0),
                             call.integer("batch_axis", 1));
  });
  onnx.define("TopK", top_k);
  onnx.define("Unique", unique);
});

}  // namespace
}  // namespace tn::graph::onnx
