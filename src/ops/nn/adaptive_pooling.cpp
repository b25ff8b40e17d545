// Pooling to a given size. Along an axis of n elements, output i of m covers the elements from
// floor(i n / m) up to ceil((i + 1) n / m).
#include <limits>

#include "array/compute.h"
#include "autograd/composite.h"
#include "autograd/conversions.h"
#include "dispatch/registry.h"
#include "ops/core/creation.h"
#include "ops/core/pointwise.h"
#include "ops/core/promotion.h"
#include "ops/core/reductions.h"
#include "ops/core/shapes.h"
#include "ops/indexing/along_axis.h"
#include "ops/indexing/tap_sums.h"
#include "ops/nn/pooling_passes.h"
#include "ops/nn/window.h"

namespace tn {
namespace {

TapTable bin_means(int64_t size, int64_t bins) {
  TapTable table;
  for (int64_t bin = 0; bin < bins; ++bin) {
    const int64_t start = bin * size / bins;
    const int64_t end = divide_up((bin + 1) * size, bins);
    for (int64_t source = start; source < end; ++source)
      table.taps.push_back({source, 1 / static_cast<double>(end - start)});
    table.end_entry();
  }
  return table;
}

// Without a kernel for it, gathers each bin along a new axis, which is as long as the longest of
// them, and folds that.
Value pool_uneven_bins(Pooling pooling, const Value& x, int axis, int64_t bins) {
  const int64_t size = x.shape[axis];
  const int64_t longest = std::min(size, divide_up(size, bins) + 1);
  Backend& device = x.backend();
  if (bins <= x.size() && can_use_taps(x, longest)) {
    TapTable table = bin_means(size, bins);
    if (pooling != Pooling::kMax) return sum_taps(x, axis, std::move(table));
    if (!x.tracked()) return device.run(family::Resample{x, axis, &table, true});
  }
  const auto bounds = [&](int64_t first) {
    const Value scaled = sequence(bins, first, size, DType::kInt64, device);
    const Value multiple = scaled - apply<math::Remainder>(scaled, Scalar(bins));
    const Value quotient = astype(multiple, DType::kFloat64) / Scalar(bins);
    return reshape_to(astype(apply<math::Round>(quotient), DType::kInt64), {bins, 1});
  };
  const Value starts = bounds(0);
  const Value ends = bounds(size + bins - 1);
  const Value places = starts + positions(longest, device);
  const Value gathered = take(x, apply<math::Minimum>(places, ends - 1), axis);

  const Dims table = with_size(with_size(Dims(gathered.rank(), 1), axis, bins), axis + 1, longest);
  const Value is_inside = reshape_to(apply<math::Less>(places, ends), table);
  if (pooling == Pooling::kMax) {
    const double lowest = -std::numeric_limits<double>::infinity();
    return maximum_over(where(is_inside, gathered, lowest), Dims{axis + 1});
  }
  const Tensor lengths = along_axis(reshape_to(ends - starts, {bins}), axis, x.rank());
  return sum(where(is_inside, gathered, 0), Dims{axis + 1}) / lengths;
}

Value adaptive_pool(Pooling pooling, const Value& x, Ints given_size) {
  const DType dtype = floating_dtype({&x});
  const int axes = spatial_rank(x);
  const Dims size = per_axis("size", given_size, axes, 1);
  // The axes that divide evenly go through the pooling kernel, all at once.
  Window window{Dims(axes, 1), Dims(axes, 1), Dims(axes, 0), Dims(axes, 1)};
  for (int axis = 0; axis < axes; ++axis) {
    const int64_t length = x.shape[2 + axis];
    require(length > 0 && length <= INT32_MAX, "x is ", x.shape,
            ", but a spatial axis must have from 1 to ", INT32_MAX, " elements");
    if (length % size[axis] == 0) window.size[axis] = window.stride[axis] = length / size[axis];
  }
  const Dims even_shape = windowed_shape(x.shape, x.shape[1], window, false);
  if (Dims(Ints(even_shape).subspan(2)) == size) return pool(pooling, x, window, even_shape);

  Dims shape = x.shape;
  std::ranges::copy(size, shape.begin() + 2);
  check_could_fit(shape, x);
  return saving_narrow({x}, [pooling, dtype, size, window, even_shape](Values inputs) {
    Value y = astype(inputs[0], compute_type(dtype));
    if (even_shape != y.shape) y = pool(pooling, y, window, even_shape);
    for (int axis = 0; axis < size.size(); ++axis) {
      if (y.shape[2 + axis] != size[axis]) y = pool_uneven_bins(pooling, y, 2 + axis, size[axis]);
    }
    return astype(y, dtype);
  });
}

Value adaptive_avg_pool(const Value& x, Ints size) {
  return adaptive_pool(Pooling::kAverage, x, size);
}

Value adaptive_max_pool(const Value& x, Ints size) { return adaptive_pool(Pooling::kMax, x, size); }

const OpDefinitions kAdaptivePoolingOps([](Registry& registry) {
  registry.define(
      "adaptive_avg_pool(x, size)", adaptive_avg_pool, kDifferentiable,
      "Means that bring the 1 to 3 spatial axes of x to the given size. Output i of m covers the "
      "inputs from floor(i n / m) up to ceil((i + 1) n / m), as in PyTorch.");
  registry.define("adaptive_max_pool(x, size)", adaptive_max_pool, kDifferentiable,
                  "The maxima of adaptive_avg_pool's windows. Along an axis that does not divide "
                  "evenly, a tie shares the gradient.");
});

}  // namespace
}  // namespace tn
