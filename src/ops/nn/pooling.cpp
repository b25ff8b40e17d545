// Maximum, average and Lp pooling, over windows or over whole images.
#include <cmath>

#include "array/compute.h"
#include "array/view.h"
#include "autograd/composite.h"
#include "autograd/conversions.h"
#include "dispatch/registry.h"
#include "ops/core/pointwise.h"
#include "ops/core/promotion.h"
#include "ops/core/reductions.h"
#include "ops/core/shapes.h"
#include "ops/indexing/along_axis.h"
#include "ops/linalg/vector_norm.h"
#include "ops/nn/pooling_passes.h"
#include "ops/nn/window.h"

namespace tn {
namespace {

void check_poolable(const Tensor& x) {
  for (int axis = 0; axis < spatial_rank(x); ++axis) {
    require(x.shape[2 + axis] > 0, "x is ", x.shape,
            ", and an empty spatial axis cannot be pooled");
  }
}

// The checks leave an element of x in every window.
Window window_over(const Tensor& x, Ints size, std::optional<Ints> stride, Ints padding) {
  const int axes = spatial_rank(x);
  Window window{per_axis("window", size, axes, 1),
                per_axis("stride", stride.value_or(size), axes, 1),
                per_axis("padding", padding, axes, 0), Dims(axes, 1)};
  check_poolable(x);
  for (int axis = 0; axis < axes; ++axis) {
    require(window.padding[axis] < window.size[axis], "padding ", window.padding,
            " must be less than the window ", window.size, ", or a window would hold only padding");
  }
  return window;
}

Value pool_over(Pooling pooling, const Value& x, const Window& window, bool ceil_mode) {
  floating_dtype({&x});
  return pool(pooling, x, window, windowed_shape(x.shape, x.shape[1], window, ceil_mode));
}

Value max_pool(const Value& x, Ints window, std::optional<Ints> stride, Ints padding,
               bool ceil_mode) {
  return pool_over(Pooling::kMax, x, window_over(x, window, stride, padding), ceil_mode);
}

Value avg_pool(const Value& x, Ints window, std::optional<Ints> stride, Ints padding,
               bool ceil_mode, bool count_include_pad) {
  return pool_over(count_include_pad ? Pooling::kAverage : Pooling::kAverageOfUnpadded, x,
                   window_over(x, window, stride, padding), ceil_mode);
}

// Each window's average times its size, which is smaller for one that hangs over the end.
Value window_sums(const Value& x, const Window& window, bool ceil_mode) {
  Value averages = pool_over(Pooling::kAverage, x, window, ceil_mode);
  if (x.size() == 0) return averages;
  Backend& backend = x.backend();
  Operand counts = 1.0;
  for (int axis = 0; axis < window.size.size(); ++axis) {
    const int64_t last = averages.shape[2 + axis] - 1;
    const int64_t room = x.shape[2 + axis] + 2 * window.padding[axis] - last * window.stride[axis];
    const Tensor sizes = full({last + 1}, window.size[axis], x.dtype, backend);
    if (room < window.size[axis]) backend.fill(view::narrow(sizes, 0, last, 1), room);
    counts = counts * along_axis(sizes, 2 + axis, x.rank());
  }
  return averages * counts;
}

// The p-th root of each sum, with its sign, and with slope 0 where the sum is 0.
Value signed_roots(const Value& sums, double p) {
  const Value sizes = where(apply<math::Equal>(sums, 0), 1, apply<math::Abs>(sums));
  const Value roots = p == 2 ? apply<math::Sqrt>(sizes) : apply<math::Power>(sizes, 1 / p);
  return roots * apply<math::Sign>(sums.untracked());
}

template <class Sum>
Value lp_norm(const Value& given_x, double p, Sum add_up) {
  const DType dtype = floating_dtype({&given_x});
  require(p > 0 && std::isfinite(p), "p is ", p, ", but must be positive and finite");
  return saving_narrow({given_x}, [dtype, p, add_up](Values inputs) {
    const Value x = astype(inputs[0], compute_type(dtype));
    if (p == 1) return astype(add_up(x), dtype);
    const Value sums = add_up(p == 2 ? apply<math::Square>(x) : apply<math::Power>(x, p));
    return astype(signed_roots(sums, p), dtype);
  });
}

Value lp_pool(const Value& x, double p, Ints size, std::optional<Ints> stride, Ints padding,
              bool ceil_mode) {
  const Window window = window_over(x, size, stride, padding);
  return lp_norm(x, p, [window, ceil_mode](const Value& powers) {
    return window_sums(powers, window, ceil_mode);
  });
}

Dims spatial_axes(const Tensor& x) {
  check_poolable(x);
  return Dims(Ints(row_major_order(x.rank())).subspan(2));
}

Value global_max_pool(const Value& x) {
  check_poolable(x);
  return reshape_to(max_pool(x, Ints(x.shape).subspan(2), std::nullopt, Dims{0}, false),
                    {x.shape[0], x.shape[1]});
}

Value global_avg_pool(const Value& x) {
  floating_dtype({&x});
  return mean(x, spatial_axes(x));
}

Value global_lp_pool(const Value& x, double p) {
  const Dims axes = spatial_axes(x);
  if (p == 2) {
    const Fold fold(x.shape, axes, false);
    const DType dtype = floating_dtype({&x});
    return fold.finish(kept_norm(x, p, fold.mask), dtype);
  }
  return lp_norm(x, p, [axes](const Value& powers) { return sum(powers, axes); });
}

const OpDefinitions kPoolingOps([](Registry& registry) {
  registry.define(
      "max_pool(x, window, stride=none, padding=0, ceil_mode=false)", max_pool, kDifferentiable,
      "The maximum of each window of x, (batch, channels, 1 to 3 spatial axes). The stride is the "
      "window by default. NaN propagates, and the first maximum gets the gradient.");
  registry.define(
      "avg_pool(x, window, stride=none, padding=0, ceil_mode=false, count_include_pad=true)",
      avg_pool, kDifferentiable,
      "The mean of each window of x, (batch, channels, 1 to 3 spatial axes). The stride is the "
      "window by default.");
  registry.define(
      "lp_pool(x, p, window, stride=none, padding=0, ceil_mode=false)", lp_pool, kDifferentiable,
      "The p-th root of the sum of x^p over each window, so p = 1 gives the sum. A negative sum "
      "has a negative root, and a sum of 0 has slope 0.");
  registry.define("global_max_pool(x)", global_max_pool, kDifferentiable,
                  "max_pool over all the spatial axes, giving (batch, channels).");
  registry.define("global_avg_pool(x)", global_avg_pool, kDifferentiable,
                  "avg_pool over all the spatial axes, giving (batch, channels).");
  registry.define("global_lp_pool(x, p)", global_lp_pool, kDifferentiable,
                  "lp_pool over all the spatial axes, giving (batch, channels).");
});

}  // namespace
}  // namespace tn
