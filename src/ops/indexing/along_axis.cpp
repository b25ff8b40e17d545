#include "ops/indexing/along_axis.h"

#include "array/compute.h"
#include "array/families/index.h"
#include "array/view.h"
#include "autograd/record.h"
#include "dispatch/registry.h"
#include "ops/core/assignment.h"
#include "ops/core/creation.h"
#include "ops/core/pointwise.h"
#include "ops/core/shapes.h"

namespace tn {
namespace {

// Whether each of the values was the last to be put in its place.
Tensor survivors(const Dims& x_shape, const Tensor& indices, int axis) {
  Backend& backend = indices.backend();
  const int64_t count = indices.shape[axis];
  const Tensor own_turn = view::broadcast(
      along_axis(positions(count, backend), axis, x_shape.size()), with_size(x_shape, axis, count));
  const Tensor last_turn = empty(x_shape, DType::kInt64, backend);
  scatter_into(last_turn, indices, own_turn, axis, false);
  return apply<math::Equal>(gather_along(last_turn, indices, axis), own_turn);
}

// Sums over the axes that x was broadcast along are still to come.
Value gather_gradient(const Value& grad, const Tensor& indices, int axis, int64_t size) {
  const Target zeros = Target::scratch(
      full(with_size(grad.shape, axis, size), 0, compute_type(grad.dtype), grad.backend()));
  return scatter_along(zeros, indices, grad, axis, true);
}

// Reads axes [axis, axis + count) of x at row-major places. Each place becomes a distance in
// memory, and those axes become one that runs over all the memory that they span.
Tensor gather_by_distance(const Tensor& x, int axis, int count, const Tensor& places) {
  Tensor span = x;
  int64_t length = 1;
  Tensor rest = places;
  Tensor distances;
  int64_t lowest = 0;
  for (int own = axis + count - 1; own >= axis; --own) {
    const Scalar size = x.shape[own];
    const int64_t reach = (x.shape[own] - 1) * x.strides[own];
    lowest += std::min<int64_t>(reach, 0);
    length += std::abs(reach);
    Tensor coordinates = rest;
    if (own > axis) {
      rest = apply<math::TruncDivide>(rest, size);
      coordinates = coordinates - rest * size;
      span = view::remove_axis(span, own);
    }
    const Tensor steps = coordinates * Scalar(x.strides[own]);
    distances = distances.defined() ? add_reusing(std::move(distances), steps) : steps;
  }
  span.offset += lowest;
  span.shape[axis] = length;
  span.strides[axis] = 1;
  return gather_along(span, lowest == 0 ? distances : distances - Scalar(lowest), axis);
}

}  // namespace

void scatter_into(const Tensor& to, const Tensor& indices, const Tensor& values, int axis,
                  bool add) {
  if (add && is_complex(to.dtype)) {
    return scatter_into(view::as_real(to), view::insert_axis(indices, indices.rank()),
                        view::as_real(values), axis, true);
  }
  to.backend().run(family::Scatter{to, indices, values, axis, add});
}

Tensor resolve_indices(const Tensor& indices, int64_t lowest, int64_t size, const char* op) {
  require(indices.dtype != DType::kBool && !is_complex(indices.dtype),
          "indices must be real numbers, but they are ", indices);
  return indices.backend().run(family::ResolveIndices{indices, lowest, size, op});
}

Tensor along_axis(const Tensor& vector, int axis, int rank) {
  return reshaped(vector, with_size(Dims(rank, 1), axis, vector.size()));
}

Value gather_along(const Value& x, const Tensor& indices, int axis) {
  const Dims shape = broadcast_shapes(with_size(x.shape, axis, 1), indices.shape);
  Tensor result = empty(shape, x.dtype, x.backend());
  result.backend().run(family::Gather{result, x, indices, axis});
  return record(std::move(result), {x, saved(indices)}, [axis](Backward& back) {
    back.set(0, gather_gradient(back.grad, back.input(1), axis, back.shape_of(0)[axis]));
  });
}

Value gather_merged(const Value& x, const Dims& merged, const Tensor& indices, int axis) {
  // Finding a distance costs about as much as copying this many elements.
  constexpr int64_t kCopiesPerPick = 8;
  if (x.size() == 0 || indices.size() >= x.size() / kCopiesPerPick || view::reshape(x, merged)) {
    return gather_along(reshape_to(x, merged), indices, axis);
  }
  const int count = x.rank() - merged.size() + 1;
  return record(gather_by_distance(x, axis, count, indices), {x, saved(indices)},
                [axis, size = merged[axis]](Backward& back) {
                  back.set(0, reshape_to(gather_gradient(back.grad, back.input(1), axis, size),
                                         back.shape_of(0)));
                });
}

Value scatter_along(const Target& x, const Tensor& indices, const Value& values, int axis,
                    bool accumulate) {
  Tensor result = writable(x);
  scatter_into(result, indices,
               view::broadcast(values, with_size(x.shape, axis, indices.shape[axis])), axis,
               accumulate);
  return record(std::move(result), {x, values, saved(indices)}, [axis, accumulate](Backward& back) {
    const Value& grad = back.grad;
    const Tensor places = back.input(2);
    if (back.needs(0)) {
      back.set(0, accumulate ? grad
                             : scatter_along(Target(grad), places,
                                             full({}, 0, grad.dtype, grad.backend()), axis, false));
    }
    if (!back.needs(1)) return;
    const Value picked = gather_along(grad, places, axis);
    back.set(1, accumulate ? picked : where(survivors(grad.shape, places, axis), picked, 0));
  });
}

Value take(const Value& x, const Value& indices, std::optional<int64_t> given_axis) {
  const Dims merged = given_axis ? x.shape : Dims{x.size()};
  const int axis = to_axis(given_axis.value_or(0), merged.size());
  Dims shape = merged;
  shape.erase(axis);
  for (int i = 0; i < indices.rank(); ++i) shape.insert(axis + i, indices.shape[i]);
  check_shape(shape);
  const Tensor resolved = resolve_indices(indices, -merged[axis], merged[axis], "take");
  return reshape_to(gather_merged(x, merged, along_axis(resolved, axis, merged.size()), axis),
                    shape);
}

namespace {

Value take_along_axis(const Value& x, const Value& indices, int64_t given_axis) {
  const int axis = to_axis(given_axis, x.rank());
  bool matches = indices.rank() == x.rank();
  for (int i = 0; matches && i < x.rank(); ++i) {
    matches =
        i == axis || indices.shape[i] == x.shape[i] || indices.shape[i] == 1 || x.shape[i] == 1;
  }
  require(matches, "indices of shape ", indices.shape, " do not match x, of shape ", x.shape,
          ", apart from axis ", axis);
  return gather_along(x, resolve_indices(indices, -x.shape[axis], x.shape[axis], "take_along_axis"),
                      axis);
}

Value put_along_axis(const Target& x, const Value& given_indices, const Operand& given_values,
                     int64_t given_axis, bool accumulate) {
  const int axis = to_axis(given_axis, x.rank());
  const Dims& index_shape = given_indices.shape;
  require(index_shape.size() == x.rank() &&
              broadcasts_to(with_size(index_shape, axis, 1), with_size(x.shape, axis, 1)),
          "indices of shape ", index_shape, " do not match x, of shape ", x.shape,
          ", apart from axis ", axis);
  const Dims shape = with_size(x.shape, axis, index_shape[axis]);
  check_shape(shape);
  const Value values = as_elements_of(x, given_values, shape);
  const Tensor indices =
      resolve_indices(given_indices, -x.shape[axis], x.shape[axis], "put_along_axis");

  return scatter_along(x, indices, values, axis, accumulate);
}

Value one_hot(const Value& indices, int64_t depth, DType dtype) {
  require(depth >= 0, "depth is ", depth, ", but it cannot be negative");
  Dims shape = indices.shape;
  shape.push_back(depth);
  check_shape(shape);
  const int axis = indices.rank();
  const Tensor places = view::insert_axis(resolve_indices(indices, 0, depth, "one_hot"), axis);
  Backend& backend = indices.backend();
  Tensor result = full(shape, 0, dtype, backend);
  scatter_into(result, places, constant(places.shape, 1, dtype, backend), axis, false);
  return result;
}

const OpDefinitions kAlongAxisOps([](Registry& registry) {
  registry.define("take(x, indices, axis=none)", take, kDifferentiable | kTakesComplex,
                  "The entries of an axis, or else of flattened x, at the indices. Indices of any "
                  "numeric dtype must be whole and in range.");
  registry.define(
      "take_along_axis(x, indices, axis)", take_along_axis, kDifferentiable | kTakesComplex,
      "For each position on the other axes, which broadcast, the elements at the indices.");
  registry.define("put_along_axis(x, indices, values, axis, accumulate=false)", put_along_axis,
                  kDifferentiable | kTakesComplex,
                  "x with the values stored at the indices, where the last of duplicates wins, or "
                  "else added there.");
  registry.define("one_hot(indices, depth, dtype=float32)", one_hot, kNoGradient,
                  "A new last axis that is 1 at each index, from 0 to depth - 1, and 0 elsewhere.");
});

}  // namespace
}  // namespace tn
