// Slicing, joining, padding and picking by index.
#include "graph/mxnet/attributes.h"
#include "graph/mxnet/lowerings/conventions.h"

namespace tn::graph::mxnet {
namespace {

Array slice(const Call& call) {
  IntList starts = call.integers("begin");
  IntList stops = call.integers("end");
  IntList steps = tuple_setting(call, "step", IntList(starts.size(), 1));
  require(stops.size() == starts.size() && steps.size() == starts.size(),
          "begin, end and step must be of one length");
  for (size_t axis = 0; axis < starts.size(); ++axis) {
    if (steps[axis] == kNone) steps[axis] = 1;
    const bool is_forward = steps[axis] > 0;
    if (starts[axis] == kNone) starts[axis] = is_forward ? 0 : -1;
    if (stops[axis] == kNone) stops[axis] = is_forward ? kMaxElements : -kMaxElements;
  }
  return op<"slice">(call[0], starts, stops, steps);
}

Array slice_like(const Call& call) {
  Array x = call[0];
  const IntList given = call.integers("axes", {});
  const Dims axes = given.empty() ? axes_between(0, x.rank()) : Dims(Ints(given));
  for (const int64_t given_axis : axes) {
    const int axis = to_axis(given_axis, x.rank());
    require(call[1].size(axis) <= x.size(axis), "data is ", call[0].shape(), ", so axis ", axis,
            " cannot be cut to that of ", call[1].shape());
    x = slice_axis(x, axis, 0, call[1].size(axis));
  }
  return x;
}

Array crop(const Call& call) {
  Array x = call[0];
  require_rank(x, "data", 4);
  const Dims sizes =
      call.has_input(1) ? Dims{call[1].size(2), call[1].size(3)} : pair_setting(call, "h_w", 0);
  const Dims offsets = pair_setting(call, "offset", 0);
  for (int side = 0; side < 2; ++side) {
    const int64_t spare = x.size(2 + side) - sizes[side];
    const int64_t start = call.flag("center_crop") ? spare / 2 : offsets[side];
    require(spare >= 0 && start <= spare, "data is ", call[0].shape(), ", so ", sizes,
            " cannot be cut from it at ", offsets);
    x = slice_axis(x, 2 + side, start, start + sizes[side]);
  }
  return x;
}

Arrays split(const Call& call) {
  const Array& x = call[0];
  const int axis = to_axis(call.integer("axis", 1), x.rank());
  const auto count = static_cast<int64_t>(call.output_count());
  IntList starts = call.integers("indices", {});
  if (starts.empty() || call.integer("sections", 0) > 0) {
    require(x.size(axis) % count == 0, "axis ", axis, " of ", x.shape(), " does not divide into ",
            count, " equal parts");
    starts.resize(count);
    for (int64_t part = 0; part < count; ++part) starts[part] = part * (x.size(axis) / count);
  }
  // What lies before the first start is no output.
  Arrays parts = op_results<"split">(x, starts, axis);
  parts.erase(parts.begin());
  if (call.flag("squeeze_axis")) {
    for (Array& part : parts) part = at_least_vector(op<"squeeze">(part, axis));
  }
  return parts;
}

Array concatenate(const Call& call) {
  return op<"concatenate">(call.inputs(), call.integer("dim", 1));
}

Array numpy_concatenate(const Call& call) {
  Arrays parts = call.inputs();
  if (call.flag("flattens")) {
    for (Array& part : parts) part = reshape(part, {-1});
  }
  return op<"concatenate">(parts, call.integer("axis", call.integer("dim", 0)));
}

Array stack(const Call& call) { return op<"stack">(call.inputs(), call.integer("axis", 0)); }

Array pad(const Call& call) {
  const IntList& widths = call.integers("pad_width");
  require(std::ssize(widths) == 2 * call[0].rank(), "pad_width is ", widths,
          ", but needs two numbers for each axis of ", call[0].shape());
  Dims before;
  Dims after;
  for (size_t at = 0; at < widths.size(); ++at)
    (at % 2 == 0 ? before : after).push_back(widths[at]);
  return op<"pad">(call[0], before, after, call.text("mode"), call.real("constant_value", 0));
}

Array take(const Call& call) {
  const int64_t axis = call.integer("axis", 0);
  return op<"take">(call[0], to_indices(call[1], call[0].size(axis), call.text("mode", "clip")),
                    axis);
}

Array pick(const Call& call) {
  const Array& x = call[0];
  const int axis = to_axis(call.integer("axis", -1), x.rank());
  Dims shape = x.shape();
  shape[axis] = 1;
  const Array indices = to_indices(call[1], x.size(axis), call.text("mode", "clip"));
  Array picked = op<"take_along_axis">(x, reshape(indices, shape), axis);
  return call.flag("keepdims") ? picked : at_least_vector(op<"squeeze">(picked, axis));
}

// An index that is out of range gives a row that is all off.
Array one_hot(const Call& call) {
  const DType dtype = dtype_setting(call, "dtype", DType::kFloat32);
  const Array is_on = op<"equal">(unsqueeze(cast(call[0], DType::kInt64), -1),
                                  positions(count_setting(call, "depth"), call[0].device()));
  return where(is_on, scalar_of(call.real("on_value", 1), dtype),
               scalar_of(call.real("off_value", 0), dtype));
}

Array scatter_nd(const Call& call) {
  const Array indices = cast(call[1], DType::kInt64);
  require(indices.size(0) <= kMaxRank, "indices is ", indices.shape(), ", which is too many axes");
  Arrays rows;
  for (int64_t axis = 0; axis < indices.size(0); ++axis) rows.push_back(select(indices, 0, axis));
  const Array zeros = op<"zeros">(call.integers("shape"), call[0].dtype(), call[0].device());
  return op<"set_index">(zeros, call[0], rows);
}

Array diagonal(const Call& call) {
  const Array& x = call[0];
  const int64_t offset = call.integer("k", 0);
  if (x.rank() != 1) {
    return op<"diagonal">(x, offset, call.integer("axis1", 0), call.integer("axis2", 1));
  }
  require(offset >= -INT32_MAX && offset <= INT32_MAX, "k is ", offset, ", which is too far out");
  const Array places = positions(x.size(), x.device());
  const int64_t side = x.size() + std::abs(offset);
  return op<"set_index">(
      op<"zeros">(Dims{side, side}, x.dtype(), x.device()), x,
      Arrays{places + std::max<int64_t>(-offset, 0), places + std::max<int64_t>(offset, 0)});
}

const OperatorDefinitions kIndexing(kDomain, [](Operators& mxnet) {
  mxnet.define("slice", slice);
  mxnet.define("slice_axis", [](const Call& call) {
    return slice_axis(call[0], call.integer("axis"), call.integer("begin"),
                      call.integer("end", kMaxElements));
  });
  mxnet.define("slice_like", slice_like);
  mxnet.define("Crop", crop);
  mxnet.define("SliceChannel", split);
  mxnet.define("_split_v2", split);

  mxnet.define("Concat", concatenate);
  mxnet.define("_rnn_param_concat", concatenate);
  mxnet.define("_npi_concatenate", numpy_concatenate);
  mxnet.define("stack", stack);
  mxnet.define("_npi_stack", stack);
  mxnet.define("Pad", pad);

  mxnet.define("take", take);
  mxnet.define("pick", pick);
  mxnet.define("batch_take", pick);
  mxnet.define("Embedding", [](const Call& call) {
    return op<"embedding">(to_indices(call[0], call[1].size(0)), call[1]);
  });
  mxnet.define("one_hot", one_hot);
  mxnet.define("gather_nd", [](const Call& call) {
    return at_least_vector(op<"gather_nd">(call[0], cast(call[1], DType::kInt64)));
  });
  mxnet.define("scatter_nd", scatter_nd);
  mxnet.define("_contrib_boolean_mask", [](const Call& call) {
    return op<"index">(call[0], Arrays{cast(call[1], DType::kBool)}, call.integer("axis", 0));
  });
  mxnet.define("_contrib_index_copy", [](const Call& call) {
    return op<"set_index">(call[0], call[2], Arrays{cast(call[1], DType::kInt64)});
  });
  mxnet.define("diag", diagonal);
  mxnet.define("_npi_tril",
               [](const Call& call) { return op<"tril">(call[0], call.integer("k", 0)); });
});

}  // namespace
}  // namespace tn::graph::mxnet
