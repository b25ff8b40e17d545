#include "ops/indexing/padding.h"

#include <algorithm>

#include "array/families/index.h"
#include "array/view.h"
#include "dispatch/registry.h"
#include "ops/core/creation.h"
#include "ops/core/pointwise.h"
#include "ops/core/promotion.h"
#include "ops/core/shapes.h"
#include "ops/indexing/along_axis.h"
#include "ops/indexing/parts.h"

namespace tn {
namespace {

// x in the midst of a larger shape, from `starts` on.
Value surround(const Value& x, const Dims& shape, const Dims& starts, Scalar value) {
  if (shape == x.shape) return x;
  return embed_part(x, shape, stride_order(x), value, [starts, sizes = x.shape](Tensor whole) {
    for (int axis = 0; axis < sizes.size(); ++axis) {
      whole = view::narrow(std::move(whole), axis, starts[axis], sizes[axis]);
    }
    return whole;
  });
}

// For each place from -before on, the entry of an axis of `size` that is copied there.
Tensor padding_sources(std::string_view mode, int64_t size, int64_t before, int64_t count,
                       Backend& backend) {
  const Tensor places = sequence(count, -before, 1, DType::kInt64, backend);
  if (mode == "edge" || size == 1) return apply<math::Clip>(places, 0, Scalar(size - 1));
  if (mode == "wrap") return apply<math::Remainder>(places, Scalar(size));
  const bool repeats_edge = mode == "symmetric";
  const int64_t period = repeats_edge ? 2 * size : 2 * size - 2;
  // Within one reflection of the axis, nothing has to be divided.
  const bool is_near = !repeats_edge && before <= period && count - before <= period;
  const Value phase =
      is_near ? apply<math::Abs>(places) : apply<math::Remainder>(places, Scalar(period));
  return apply<math::Minimum>(phase, Scalar(repeats_edge ? period - 1 : period) - phase);
}

// Copies x once, and then fills only the margins of each axis from what is already in place.
Tensor extended(const Tensor& x, const Dims& shape, const Dims& starts, std::string_view mode) {
  Backend& backend = x.backend();
  Tensor whole = empty(shape, x.dtype, backend, stride_order(x));
  // The axes before `axis` with their margins, and the others without.
  const auto filled_up_to = [&](int axis) {
    Tensor part = whole;
    for (; axis < x.rank(); ++axis) part = view::narrow(part, axis, starts[axis], x.shape[axis]);
    return part;
  };
  backend.copy(filled_up_to(0), x);
  for (int axis = 0; axis < x.rank(); ++axis) {
    const int64_t size = x.shape[axis];
    const auto fill_margin = [&](int64_t first, int64_t count) {
      if (count == 0) return;
      const Tensor sources = padding_sources(mode, size, starts[axis] - first, count, backend);
      backend.run(family::Gather{view::narrow(filled_up_to(axis + 1), axis, first, count),
                                 filled_up_to(axis), along_axis(sources, axis, x.rank()), axis});
    };
    fill_margin(0, starts[axis]);
    fill_margin(starts[axis] + size, shape[axis] - starts[axis] - size);
  }
  return whole;
}

}  // namespace

void check_counts(const char* name, Ints counts) {
  for (const int64_t count : counts) {
    require(count >= 0, name, " is ", counts, ", but a count cannot be negative");
    require(count <= kMaxElements, name, " is ", counts, ", which is past the limit of 2^59");
  }
}

Value pad_with(const Value& x, int axis, int64_t before, int64_t after, Scalar value) {
  const Dims shape = to_shape(with_size(x.shape, axis, before + x.shape[axis] + after));
  return surround(x, shape, with_size(Dims(x.rank(), 0), axis, before), value);
}

Value pad(const Value& x, Ints before, Ints after, std::string_view mode, Scalar value) {
  constexpr std::string_view kModes[] = {"constant", "edge", "reflect", "symmetric", "wrap"};
  require(std::ranges::count(kModes, mode) == 1, "mode is \"", mode,
          "\", but it must be constant, edge, reflect, symmetric or wrap");
  require(before.size() == after.size() && std::ssize(before) <= x.rank(), "before ", before,
          " and after ", after, " must have one length, at most the rank of x, which is ", x.shape);
  check_counts("before", before);
  check_counts("after", after);
  const int first = x.rank() - static_cast<int>(before.size());
  Dims shape = x.shape;
  Dims starts(x.rank(), 0);
  for (int axis = first; axis < x.rank(); ++axis) {
    starts[axis] = before[axis - first];
    shape[axis] += starts[axis] + after[axis - first];
  }
  check_shape(shape);
  if (mode == "constant") {
    check_fits(value, x.dtype);
    return surround(x, shape, starts, value);
  }

  if (!x.tracked() && x.size() > 0 && shape != x.shape) return extended(x, shape, starts, mode);
  if (shape != x.shape) check_could_fit(shape, x);
  Value result = x;
  for (int axis = first; axis < x.rank(); ++axis) {
    if (shape[axis] == x.shape[axis]) continue;
    require(x.shape[axis] > 0, "mode ", mode, " has nothing to copy, since axis ", axis, " of ",
            x.shape, " is empty");
    result = take(
        result, padding_sources(mode, x.shape[axis], starts[axis], shape[axis], x.backend()), axis);
  }
  return result;
}

namespace {

const OpDefinitions kPaddingOps([](Registry& registry) {
  registry.define("pad(x, before, after, mode=constant, value=0)", pad,
                  kDifferentiable | kTakesComplex,
                  "x with entries added before and after each of its last axes. The modes are "
                  "NumPy's constant, edge, reflect, symmetric and wrap.");
});

}  // namespace
}  // namespace tn
