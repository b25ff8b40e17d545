// Operators that give an array another shape, or another order of axes.
#include "graph/mxnet/lowerings/conventions.h"

namespace tn::graph::mxnet {
namespace {

// The numbers that stand, in a new shape, for something to do with the old one's sizes.
struct Codes {
  int64_t copy;
  int64_t copy_rest;
  int64_t merge;
  int64_t split;  // into the two sizes that follow
  std::optional<int64_t> drop = {};
};

constexpr Codes kOlderCodes{.copy = 0, .copy_rest = -2, .merge = -3, .split = -4};
constexpr Codes kNumpyCodes{.copy = -2, .copy_rest = -4, .merge = -5, .split = -6, .drop = -3};

Dims decode_shape(const Dims& given_old, const IntList& given_codes, const Codes& meaning,
                  bool from_right) {
  Dims old = given_old;
  IntList codes = given_codes;
  if (from_right) {
    std::ranges::reverse(old);
    std::ranges::reverse(codes);
  }
  const auto check = [&](bool condition) {
    require(condition, "the shape ", given_codes, " does not suit data of shape ", given_old);
  };
  int used = 0;
  const auto next = [&] {
    check(used < old.size());
    return old[used++];
  };
  Dims shape;
  for (size_t at = 0; at < codes.size(); ++at) {
    if (codes[at] == meaning.copy) {
      shape.push_back(next());
    } else if (codes[at] == meaning.copy_rest) {
      while (used < old.size()) shape.push_back(next());
    } else if (codes[at] == meaning.merge) {
      const int64_t first = next();
      shape.push_back(first * next());
    } else if (codes[at] == meaning.split) {
      check(at + 2 < codes.size());
      const int64_t whole = next();
      int64_t outer = codes[++at];
      int64_t inner = codes[++at];
      if (outer == -1 && inner > 0) outer = whole / inner;
      if (inner == -1 && outer > 0) inner = whole / outer;
      check(outer >= 0 && inner >= 0 && size_product(outer, inner) == whole);
      shape = joined(shape, Dims{outer, inner});
    } else if (codes[at] == meaning.drop) {
      check(next() == 1);
    } else {
      shape.push_back(codes[at]);
      ++used;
    }
  }
  if (from_right) std::ranges::reverse(shape);
  return shape;
}

Array older_reshape(const Call& call) {
  const Array& x = call[0];
  const IntList codes = call.integers("shape", {});
  if (!codes.empty()) {
    return reshape(x, decode_shape(x.shape(), codes, kOlderCodes, call.flag("reverse")));
  }
  // In the oldest form, it is 0 that is inferred.
  Dims shape(Ints(call.integers("target_shape")));
  std::ranges::replace(shape, 0, -1);
  if (call.flag("keep_highest") && !shape.empty()) shape[0] = x.size(0);
  return reshape(x, shape);
}

std::pair<int, int> axis_range(const Call& call, const Array& x, const std::string& side) {
  const auto bound = [&](const std::string& name, int otherwise) {
    const int64_t given = call.integer(name, otherwise);
    require(given >= -x.rank() && given <= x.rank(), name, " is ", given, ", but ", side, " is ",
            x.shape());
    return static_cast<int>(given < 0 ? given + x.rank() : given);
  };
  const std::pair range{bound(side + "_begin", 0), bound(side + "_end", x.rank())};
  require(range.first <= range.second, side, "_begin comes after ", side, "_end");
  return range;
}

Array reshape_like(const Call& call) {
  const Dims& own = call[0].shape();
  const auto [first, last] = axis_range(call, call[0], "lhs");
  const auto [other_first, other_last] = axis_range(call, call[1], "rhs");
  const Dims middle = sizes_between(call[1].shape(), other_first, other_last);
  return reshape(call[0], joined(joined(sizes_between(own, 0, first), middle),
                                 sizes_between(own, last, own.size())));
}

Array transpose(const Call& call) {
  const IntList order = call.integers("axes", {});
  return order.empty() ? op<"transpose">(call[0]) : op<"transpose">(call[0], order);
}

Array squeeze(const Call& call) {
  return call.has("axis") ? op<"squeeze">(call[0], call.integers("axis")) : op<"squeeze">(call[0]);
}

// A size of 0 keeps the array's own.
Array broadcast(const Call& call) {
  Dims shape(Ints(call.integers("shape")));
  require_rank(call[0], "data", shape.size());
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 0) shape[axis] = call[0].size(axis);
  }
  return broadcast_to(call[0], shape);
}

Array broadcast_along(const Array& x, const IntList& axes, const IntList& sizes) {
  require(axes.size() == sizes.size(), "the axes ", axes, " need a size each, but got ", sizes);
  Dims shape = x.shape();
  for (size_t i = 0; i < axes.size(); ++i) shape[to_axis(axes[i], x.rank())] = sizes[i];
  return broadcast_to(x, shape);
}

Array broadcast_like(const Call& call) {
  if (!call.has("lhs_axes")) return broadcast_to(call[0], call[1].shape());
  IntList sizes = call.integers("rhs_axes");
  for (int64_t& size : sizes) size = call[1].size(size);
  return broadcast_along(call[0], call.integers("lhs_axes"), sizes);
}

Array repeat(const Call& call) {
  if (!call.has("axis")) return op<"repeat">(call[0], call.integers("repeats"));
  return op<"repeat">(call[0], call.integers("repeats"), call.integer("axis"));
}

Array depth_to_space(const Call& call) {
  require_rank(call[0], "data", 4);
  const Dims& shape = call[0].shape();
  const int64_t block = count_setting(call, "block_size");
  const int64_t depth = shape[1] / (block * block);
  const Array blocks = reshape(call[0], {shape[0], block, block, depth, shape[2], shape[3]});
  return reshape(permute(blocks, {0, 3, 4, 1, 5, 2}),
                 {shape[0], depth, shape[2] * block, shape[3] * block});
}

Array space_to_depth(const Call& call) {
  require_rank(call[0], "data", 4);
  const Dims& shape = call[0].shape();
  const int64_t block = count_setting(call, "block_size");
  const int64_t height = shape[2] / block;
  const int64_t width = shape[3] / block;
  const Array blocks = reshape(call[0], {shape[0], shape[1], height, block, width, block});
  return reshape(permute(blocks, {0, 3, 5, 1, 2, 4}),
                 {shape[0], shape[1] * block * block, height, width});
}

const OperatorDefinitions kShapes(kDomain, [](Operators& mxnet) {
  mxnet.define("Reshape", older_reshape);
  mxnet.define("_npx_reshape", [](const Call& call) {
    return reshape(call[0], decode_shape(call[0].shape(), call.integers("newshape"), kNumpyCodes,
                                         call.flag("reverse")));
  });
  mxnet.define("_np_reshape",
               [](const Call& call) { return op<"reshape">(call[0], call.integers("newshape")); });
  mxnet.define("reshape_like", reshape_like);
  mxnet.define("Flatten", [](const Call& call) { return as_rows(call[0]); });
  mxnet.define("expand_dims",
               [](const Call& call) { return unsqueeze(call[0], call.integer("axis")); });
  mxnet.define("squeeze", [](const Call& call) { return at_least_vector(squeeze(call)); });
  mxnet.define("_np_squeeze", squeeze);

  mxnet.define("transpose", transpose);
  mxnet.define("_np_transpose", transpose);
  mxnet.define("SwapAxis", [](const Call& call) {
    return swap_axes(call[0], call.integer("dim1", 0), call.integer("dim2", 0));
  });
  mxnet.define("reverse",
               [](const Call& call) { return op<"flip">(call[0], call.integers("axis")); });
  mxnet.define("depth_to_space", depth_to_space);
  mxnet.define("space_to_depth", space_to_depth);

  mxnet.define("broadcast_to", broadcast);
  mxnet.define("_npi_broadcast_to", [](const Call& call) {
    return op<"broadcast_to">(call[0], call.integers("shape"));
  });
  mxnet.define("broadcast_axis", [](const Call& call) {
    return broadcast_along(call[0], call.integers("axis", {}), call.integers("size", {}));
  });
  mxnet.define("broadcast_like", broadcast_like);
  mxnet.define("repeat", repeat);
  mxnet.define("tile", [](const Call& call) { return op<"tile">(call[0], call.integers("reps")); });

  mxnet.define("shape_array", [](const Call& call) { return vector_of(call[0].shape()); });
  mxnet.define("size_array", [](const Call& call) { return vector_of(Dims{call[0].size()}); });
});

}  // namespace
}  // namespace tn::graph::mxnet
