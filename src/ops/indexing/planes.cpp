#include "ops/indexing/planes.h"

#include <algorithm>

#include "array/view.h"
#include "dispatch/registry.h"
#include "ops/core/creation.h"
#include "ops/core/pointwise.h"
#include "ops/core/reductions.h"
#include "ops/core/shapes.h"
#include "ops/indexing/along_axis.h"
#include "ops/indexing/parts.h"

namespace tn {
namespace {

std::pair<int, int> to_plane(Ints axes, const Dims& shape) {
  require(shape.size() >= 2, "needs at least two axes, but x is ", shape);
  require(axes.size() == 2, "axes ", axes, " must name two axes");
  to_axis_mask(axes, shape.size());
  return {to_axis(axes[0], shape.size()), to_axis(axes[1], shape.size())};
}

Value rot90(const Value& x, int64_t k, std::optional<Ints> axes) {
  constexpr int64_t kFirstTwo[] = {0, 1};
  const auto [from, toward] = to_plane(axes.value_or(kFirstTwo), x.shape);
  Value turned = x;
  for (int64_t turn = 0; turn < (k % 4 + 4) % 4; ++turn) {
    turned = swap_axes(flip_axes(turned, 1U << toward), from, toward);
  }
  return turned;
}

Value trace(const Value& x, int64_t offset, int64_t axis1, int64_t axis2) {
  return sum(diagonal(x, offset, axis1, axis2), Dims{-1});
}

// x where a diagonal's height above the main one compares so with `offset`, and 0 elsewhere.
template <class Comparison>
Value keep_diagonals(const Value& x, int64_t offset) {
  require(x.rank() >= 2, "x must have at least two axes, but is ", x.shape);
  if (x.size() == 0) return x;
  const int64_t rows = x.shape[x.rank() - 2];
  const int64_t columns = x.shape.back();
  // One flag serves a whole diagonal: each row starts one flag before the row above it.
  Tensor mask = apply<Comparison>(
      sequence(rows + columns - 1, 1 - rows, 1, DType::kInt64, x.backend()), Scalar(offset));
  mask.offset += rows - 1;
  mask.shape = {rows, columns};
  mask.strides = {-1, 1};
  // A false scalar is 0 in every dtype, and widens none.
  return where(mask, x, Scalar(false));
}

const OpDefinitions kPlanesOps([](Registry& registry) {
  registry.define("tril(x, offset=0)", keep_diagonals<math::LessEqual>, kDifferentiable,
                  "x with zeros above a diagonal of its last two axes. A positive offset names a "
                  "diagonal above the main one.");
  registry.define("triu(x, offset=0)", keep_diagonals<math::GreaterEqual>, kDifferentiable,
                  "x with zeros below a diagonal of its last two axes, as in tril.");
  constexpr uint32_t kFlags = kDifferentiable | kTakesComplex;
  registry.define("rot90(x, k=1, axes=none)", rot90, kFlags,
                  "x after k quarter turns from the first of two axes toward the second, by "
                  "default 0 and 1.");
  registry.define("diagonal(x, offset=0, axis1=0, axis2=1)", diagonal, kFlags,
                  "The elements (i, i + offset) of two axes, as a last axis that replaces them.");
  registry.define("trace(x, offset=0, axis1=0, axis2=1)", trace, kFlags,
                  "The sum along that diagonal. Integers and bools give int64.");
});

}  // namespace

Value diagonal(const Value& x, int64_t given_offset, int64_t axis1, int64_t axis2) {
  const std::pair<int, int> plane = to_plane(Dims{axis1, axis2}, x.shape);
  const int64_t offset = std::clamp(given_offset, -x.shape[plane.first], x.shape[plane.second]);
  return take_part(x, [plane, offset](const Tensor& whole) {
    const auto [rows, columns] = plane;
    const int64_t row = std::max<int64_t>(-offset, 0);
    const int64_t column = std::max<int64_t>(offset, 0);
    const int64_t length = std::min(whole.shape[rows] - row, whole.shape[columns] - column);
    const Tensor square =
        view::narrow(view::narrow(whole, rows, row, length), columns, column, length);
    Tensor line = view::remove_axis(view::remove_axis(square, std::max(rows, columns)),
                                    std::min(rows, columns));
    line.shape.push_back(length);
    line.strides.push_back(square.strides[rows] + square.strides[columns]);
    return line;
  });
}

}  // namespace tn
