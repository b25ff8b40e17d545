// Operators that read or rearrange shapes.
#include "graph/operator.h"

namespace tn::graph::onnx {
namespace {

Array shape(const Call& call) {
  const int rank = call[0].rank();
  const auto place = [&](int64_t axis) {
    return static_cast<int>(std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank));
  };
  const int start = place(call.integer("start", 0));
  const int end = std::max(start, place(call.integer("end", rank)));
  return vector_of(sizes_between(call[0].shape(), start, end));
}

Array reshape_copying_zeros(const Call& call) {
  Dims sizes(Ints(call[1].integers()));
  for (int axis = 0; axis < sizes.size(); ++axis) {
    if (sizes[axis] == 0 && !call.flag("allowzero")) sizes[axis] = call[0].size(axis);
  }
  return reshape(call[0], sizes);
}

Array flatten(const Call& call) {
  const Array& x = call[0];
  const int64_t given = call.integer("axis", 1);
  const int axis = given == x.rank() ? x.rank() : to_axis(given, x.rank());
  return reshape(x, {count_between(x.shape(), 0, axis), count_between(x.shape(), axis, x.rank())});
}

Array squeeze(const Call& call) {
  const IntList axes = call.integers_from(1, "axes").value_or(IntList{});
  return axes.empty() ? op<"squeeze">(call[0]) : op<"squeeze">(call[0], axes);
}

Array add_axes(const Call& call) {
  const std::optional<IntList> axes = call.integers_from(1, "axes");
  require(axes && axes->size() <= kMaxRank, "it needs a list of at most ", kMaxRank, " axes");
  Dims sizes = call[0].shape();
  const int rank = sizes.size() + static_cast<int>(axes->size());
  require(rank <= kMaxRank, "the result would have more than ", kMaxRank, " axes");
  const uint32_t mask = to_axis_mask(*axes, rank);
  for (int axis = 0; axis < rank; ++axis) {
    if (has_axis(mask, axis)) sizes.insert(axis, 1);
  }
  return reshape(call[0], sizes);
}

Array expand(const Call& call) {
  const Dims sizes = broadcast_shapes(call[0].shape(), to_shape(call[1].integers()));
  check_shape(sizes);
  const bool is_large = !call.device_for(element_count(sizes)).is_cpu();
  return broadcast_to(is_large ? on_device(call[0], call.device()) : call[0], sizes);
}

Arrays split(const Call& call) {
  const int64_t axis = call.integer("axis", 0);
  const int64_t size = call[0].size(axis);
  IntList sizes = call.integers_from(1, "split").value_or(IntList{});
  const auto parts = static_cast<int64_t>(call.output_count());
  require(parts > 0 && call.integer("num_outputs", parts) == parts &&
              (sizes.empty() || std::ssize(sizes) == parts),
          "the number of its parts is not that of its outputs, which is ", parts);
  if (sizes.empty()) {
    const int64_t each = divide_up(size, parts);
    for (int64_t i = 0; i < parts; ++i)
      sizes.push_back(std::clamp<int64_t>(size - i * each, 0, each));
  }
  return split_sizes(call[0], axis, sizes);
}

struct BlockLayout {
  explicit BlockLayout(const Call& call) : size(call.integer("blocksize")) {
    require_rank(call[0], 4, "the input");
    require(size >= 1 && size <= INT16_MAX, "blocksize is ", size);
    const std::string_view mode = call.text("mode", "DCR");
    require(mode == "DCR" || mode == "CRD", "unknown mode ", in_quotes(mode));
    channels_first = mode == "CRD";
  }

  int64_t size;
  bool channels_first;  // whether the place in a block is the faster part of a channel's index
};

Array depth_to_space(const Call& call) {
  const auto [block, channels_first] = BlockLayout(call);
  const Dims& s = call[0].shape();
  const int64_t depth = s[1] / (block * block);
  const Array spread =
      channels_first
          ? permute(reshape(call[0], {s[0], depth, block, block, s[2], s[3]}), {0, 1, 4, 2, 5, 3})
          : permute(reshape(call[0], {s[0], block, block, depth, s[2], s[3]}), {0, 3, 4, 1, 5, 2});
  return reshape(spread, {s[0], depth, s[2] * block, s[3] * block});
}

Array space_to_depth(const Call& call) {
  const auto [block, channels_first] = BlockLayout(call);
  const Dims& s = call[0].shape();
  const Array tiles = reshape(call[0], {s[0], s[1], s[2] / block, block, s[3] / block, block});
  return reshape(permute(tiles, channels_first ? Dims{0, 1, 3, 5, 2, 4} : Dims{0, 3, 5, 1, 2, 4}),
                 {s[0], s[1] * block * block, s[2] / block, s[3] / block});
}

const OperatorDefinitions kShapes("", [](Operators& onnx) {
  onnx.define("Identity", [](const Call& call) { return call.optional(0); });
  onnx.define("Shape", shape);
  onnx.define("Size", [](const Call& call) { return scalar_of(call[0].size(), DType::kInt64); });
  onnx.define("Reshape", reshape_copying_zeros);
  onnx.define("Flatten", flatten);
  onnx.define("Squeeze", squeeze);
  onnx.define("Unsqueeze", add_axes);
  onnx.define("Expand", expand);
  onnx.define("Split", split);
  onnx.define("DepthToSpace", depth_to_space);
  onnx.define("SpaceToDepth", space_to_depth);
  onnx.define("Tile", [](const Call& call) { return op<"tile">(call[0], call[1].integers()); });
  onnx.define("Concat", [](const Call& call) {
    return op<"concatenate">(call.inputs(), call.integer("axis"));
  });
  onnx.define("Transpose", [](const Call& call) {
    return call.has("perm") ? op<"transpose">(call[0], call.integers("perm"))
                            : op<"transpose">(call[0]);
  });
});

}  // namespace
}  // namespace tn::graph::onnx
