// Indexing by several arrays at once, and by masks.
#include "array/compute.h"
#include "array/families/nonzero.h"
#include "array/view.h"
#include "dispatch/registry.h"
#include "ops/core/assignment.h"
#include "ops/core/creation.h"
#include "ops/core/pointwise.h"
#include "ops/core/shapes.h"
#include "ops/indexing/along_axis.h"
#include "ops/indexing/flat_index.h"
#include "ops/indexing/slicing.h"

namespace tn {
namespace {

// A mask over the axes from `axis` on, ready to broadcast over all of `rank`.
Tensor lined_up(Tensor mask, int axis, int rank) {
  while (axis + mask.rank() < rank) mask = view::insert_axis(mask, mask.rank());
  return mask;
}

Value get_index(const Value& x, Values indices, std::optional<Ints> axes, bool to_front) {
  return FlatIndex(x.shape, indices, axes, to_front, "index").get(x);
}

Value set_index(const Target& x, const Operand& value, Values indices, std::optional<Ints> axes,
                bool to_front, bool accumulate) {
  // One number under one mask needs no count, and so no wait for the device.
  const bool is_one_mask =
      indices.size() == 1 && indices[0].dtype == DType::kBool && (!axes || axes->size() == 1);
  if (is_one_mask && value.rank() == 0 && !accumulate && !is_complex(x.dtype)) {
    const int axis = axes ? to_axis(axes->front(), x.rank()) : 0;
    check_mask(indices[0], x.shape, axis);
    return where(lined_up(indices[0], axis, x.rank()), as_elements_of(x, value, {}), x);
  }
  return FlatIndex(x.shape, indices, axes, to_front, "set_index").set(x, value, accumulate);
}

Value nonzero(const Value& x) {
  const Tensor mask = cast(x, DType::kBool);
  const family::Nonzero call{mask};
  if (x.rank() > 0 && x.size() > 0 && x.backend().offers(call)) return x.backend().run(call);
  // In float64 the divisions are exact, as no mask that fits in memory has 2^53 elements.
  Value rest = cast(true_positions(mask), DType::kFloat64);
  Tensor coordinates = empty({rest.size(), x.rank()}, DType::kInt64, x.backend());
  for (int axis = x.rank() - 1; axis >= 0; --axis) {
    const Scalar size = x.shape[axis];
    const Value along = axis == 0 ? rest : apply<math::Remainder>(rest, size);
    x.backend().copy(view::narrow(coordinates, 1, axis, 1), view::insert_axis(along, 1));
    if (axis > 0) rest = (rest - along) / size;
  }
  return coordinates;
}

void require_numbers(const Tensor& indices) {
  require(indices.dtype != DType::kBool, "indices must be real numbers, but they are ", indices);
}

Value gather_nd(const Value& x, const Value& indices) {
  require_numbers(indices);
  require(indices.rank() > 0 && indices.shape[0] > 0 && indices.shape[0] <= x.rank(),
          "indices of shape ", indices.shape,
          " need a row for each of some leading axes of x, of shape ", x.shape);
  std::vector<Value> rows;
  for (int64_t row = 0; row < indices.shape[0]; ++row) {
    rows.emplace_back(view::remove_axis(view::narrow(indices, 0, row, 1), 0));
  }
  return FlatIndex(x.shape, rows, std::nullopt, false, "gather_nd").get(x);
}

Value put(const Target& x, const Value& indices, const Operand& values, bool accumulate) {
  require_numbers(indices);
  Target flat(reshape_to(x, {x.size()}));
  flat.expendable = x.expendable;
  const bool has_one_for_each = values.defined() && values.size() == indices.size();
  const FlatIndex places(flat.shape, {&indices, 1}, std::nullopt, false, "put");
  return reshape_to(
      places.set(flat, has_one_for_each ? Operand(reshape_to(values, indices.shape)) : values,
                 accumulate),
      x.shape);
}

bool fits_within(const Dims& inner, const Dims& outer) {
  return std::ranges::equal(inner, outer, std::less_equal<>());
}

Value corner(const Value& x, const Dims& sizes) {
  return sizes == x.shape ? x : slice(x, Dims(x.rank(), 0), sizes);
}

// The sizes of the corner of x that the indices can reach.
Dims reach_of(const Tensor& indices, const Tensor& x, int axis) {
  require(indices.rank() == x.rank() && fits_within(with_size(indices.shape, axis, 0), x.shape),
          "indices of shape ", indices.shape, " must have the rank of x, of shape ", x.shape,
          ", and be no larger apart from axis ", axis);
  return with_size(indices.shape, axis, x.shape[axis]);
}

Value gather(const Value& x, const Value& indices, int64_t given_axis) {
  const int axis = to_axis(given_axis, x.rank());
  const Value reached = corner(x, reach_of(indices, x, axis));
  return gather_along(reached, resolve_indices(indices, -x.shape[axis], x.shape[axis], "gather"),
                      axis);
}

Value scatter(const Target& x, const Value& indices, const Operand& values, int64_t given_axis,
              bool accumulate) {
  const int axis = to_axis(given_axis, x.rank());
  const Dims reach = reach_of(indices, x, axis);
  require(values.rank() == 0 || fits_within(indices.shape, values.shape), "values of shape ",
          values.shape, " must have the rank of the indices, of shape ", indices.shape,
          ", and be no smaller");
  const Value elements = as_elements_of(
      x, values.rank() == 0 ? values : Operand(corner(values, indices.shape)), indices.shape);
  const Tensor places = resolve_indices(indices, -x.shape[axis], x.shape[axis], "scatter");
  if (reach == x.shape) return scatter_along(x, places, elements, axis, accumulate);
  const Value block = scatter_along(Target(corner(x, reach)), places, elements, axis, accumulate);
  return set_slice(Target(static_cast<const Value&>(x)), block, Dims(x.rank(), 0), reach);
}

Value sequence_mask(const Value& x, const Value& lengths, Scalar value) {
  require(x.rank() >= 2 && lengths.shape == Dims{x.shape[0]},
          "needs x of (batch, steps, ...) and lengths of (batch), but x is ", x.shape,
          " and lengths is ", lengths.shape);
  const Tensor inside =
      apply<math::Less>(positions(x.shape[1], x.backend()), view::insert_axis(lengths, 1));
  return where(lined_up(inside, 0, x.rank()), x, as_elements_of(x, value, {}));
}

const OpDefinitions kByArraysOps([](Registry& registry) {
  constexpr uint32_t kMoves = kDifferentiable | kTakesComplex;
  registry.define("index(x, indices, axes=none, to_front=false)", get_index, kMoves,
                  "NumPy's advanced indexing. Each array of indices picks along its axis, by "
                  "default the next one from 0, and they broadcast together. A bool array is a "
                  "mask over as many axes as it has. The picks take the place of the indexed axes "
                  "if those are adjacent and to_front is false, and else come first.");
  registry.define("set_index(x, value, indices, axes=none, to_front=false, accumulate=false)",
                  set_index, kMoves,
                  "x with value, which is broadcast and converted, stored where index would read. "
                  "The last of duplicates wins, unless they accumulate.");
  registry.define(
      "nonzero(x)", nonzero, kNoGradient,
      "An int64 row for each element that is not zero, holding its index along each axis.");
  registry.define("gather_nd(x, indices)", gather_nd, kMoves,
                  "index, with row i of indices picking along axis i.");
  registry.define("put(x, indices, values, accumulate=false)", put, kMoves,
                  "x with the values stored or added at row-major positions. There is a value for "
                  "each index, or else they broadcast.");
  registry.define("gather(x, indices, axis)", gather, kMoves,
                  "take_along_axis without broadcasting: the result has the shape of indices, "
                  "which may be smaller than x on the other axes.");
  registry.define("scatter(x, indices, values, axis, accumulate=false)", scatter, kMoves,
                  "x with values stored or added where gather would read. values is one number, or "
                  "an array no smaller than indices.");
  registry.define(
      "sequence_mask(x, lengths, value=0)", sequence_mask, kDifferentiable,
      "x, of (batch, steps, ...), with value in each sequence's steps from its length on.");
});

}  // namespace
}  // namespace tn
