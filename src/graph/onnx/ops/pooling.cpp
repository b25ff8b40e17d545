// Pools, and the operators that are built like them. What the pooling ops cannot express is done
// one axis at a time, by gathering each window's taps.
#include <cmath>

#include "graph/onnx/ops/taps.h"

namespace tn::graph::onnx {
namespace {

// The windows along one spatial axis of x.
class Windows {
 public:
  Windows(const Array& x, const Sliding& sliding, int spatial_axis, bool rounds_up)
      : axis_(spatial_axis + 2),
        size_(x.size(axis_)),
        trailing_(x.rank() - 1 - axis_),
        places_(tap_places(sliding, spatial_axis,
                           window_count(sliding, spatial_axis, size_, rounds_up), x.device())) {}

  // The axis of the taps in what the functions below give.
  int tap_axis() const { return axis_ + 1; }

  // Which taps lie in the axis, if that is extended by so much.
  Array within(int64_t before = 0, int64_t after = 0) const {
    return reshape((places_ >= -before) & (places_ < size_ + after),
                   joined(places_.shape(), Dims(trailing_, 1)));
  }

  Array taps_of(const Array& x, Scalar outside) const {
    return where(within(), op<"take">(x, op<"clip">(places_, 0, size_ - 1), axis_), outside);
  }

 private:
  int axis_;
  int64_t size_;
  int trailing_;
  Array places_;
};

struct Pool {
  explicit Pool(const Call& call)
      : x(call[0]),
        sliding(sliding_of(call, x.shape(), call.integers("kernel_shape"))),
        axes(sliding.kernel.size()),
        rounds_up(call.flag("ceil_mode") && call.text("auto_pad", "NOTSET") == "NOTSET") {
    require(count_between(x.shape(), 2, x.rank()) > 0, "X is ", x.shape(),
            ", and an empty spatial axis cannot be pooled");
  }

  Windows along(int axis) const { return {x, sliding, axis, rounds_up}; }

  bool suits_kernels() const {
    bool suits = axes <= 3 && is_floating(x.dtype());
    for (int axis = 0; axis < axes; ++axis) {
      suits = suits && sliding.dilations[axis] == 1 &&
              std::max(sliding.before[axis], sliding.after[axis]) < sliding.kernel[axis];
    }
    return suits;
  }
  bool is_an_op() const { return suits_kernels() && sliding.is_padded_evenly(); }

  Array sums_of(Array terms) const {
    for (int axis = 0; axis < axes; ++axis) {
      const Windows windows = along(axis);
      terms = op<"sum">(windows.taps_of(terms, 0), windows.tap_axis());
    }
    return terms;
  }

  const Array& x;
  Sliding sliding;
  int axes;
  bool rounds_up;
};

Scalar lowest_of(DType dtype) {
  return is_floating(dtype) ? Scalar(-HUGE_VAL) : Scalar(traits(dtype).lowest);
}

// Each element's number. The spatial axes may be counted with the first as the fastest.
Array numbering_of(const Array& x, bool is_column_major) {
  Dims order = axes_between(0, x.rank());
  Dims shape = x.shape();
  if (is_column_major) {
    std::reverse(order.begin() + 2, order.end());
    std::reverse(shape.begin() + 2, shape.end());
  }
  return permute(reshape(positions(x.size(), x.device()), shape), order);
}

Arrays max_pool(const Call& call) {
  const Pool pool(call);
  const Sliding& sliding = pool.sliding;
  const Scalar lowest = lowest_of(pool.x.dtype());
  if (!call.wants(1) && pool.is_an_op()) {
    return {
        op<"max_pool">(pool.x, sliding.kernel, sliding.strides, sliding.before, pool.rounds_up)};
  }
  if (!call.wants(1) && pool.suits_kernels() && !pool.rounds_up) {
    const Array padded = op<"pad">(pool.x, sliding.before, sliding.after, "constant", lowest);
    return {op<"max_pool">(padded, sliding.kernel, sliding.strides)};
  }
  Array y = pool.x;
  Array numbers = call.wants(1) ? numbering_of(y, call.flag("storage_order")) : Array();
  // From the last axis, so that the first maximum in row-major order wins.
  for (int axis = pool.axes - 1; axis >= 0; --axis) {
    const Windows windows = pool.along(axis);
    const int taps_at = windows.tap_axis();
    const Array taps = windows.taps_of(y, lowest);
    const Array is_best = op<"equal">(taps, op<"max">(taps, taps_at, true)) | op<"isnan">(taps);
    // The padding must not win a tie.
    const Array winners = op<"argmax">(is_best & windows.within(), taps_at, true);
    const auto winning = [&](const Array& all) {
      return op<"squeeze">(op<"take_along_axis">(all, winners, taps_at), taps_at);
    };
    y = winning(taps);
    if (numbers.defined()) numbers = winning(windows.taps_of(numbers, -1));
  }
  return {y, numbers};
}

Array average_pool(const Call& call) {
  const Pool pool(call);
  const Sliding& sliding = pool.sliding;
  const bool counts_padding = call.flag("count_include_pad");
  if (pool.is_an_op()) {
    return op<"avg_pool">(pool.x, sliding.kernel, sliding.strides, sliding.before, pool.rounds_up,
                          counts_padding);
  }
  Array counts = scalar_of(1, DType::kInt64);
  for (int axis = 0; axis < pool.axes; ++axis) {
    const Windows windows = pool.along(axis);
    counts = counts * op<"sum">(counts_padding
                                    ? windows.within(sliding.before[axis], sliding.after[axis])
                                    : windows.within(),
                                1);
  }
  return cast(pool.sums_of(widened(pool.x)) / counts, pool.x.dtype());
}

// The first version's is a float.
double exponent_of(const Call& call) {
  const double p =
      call.version() < 2 ? call.real("p", 2) : static_cast<double>(call.integer("p", 2));
  require(p > 0, "p is ", p, ", but must be positive");
  return p;
}

Array lp_pool(const Call& call) {
  const Pool pool(call);
  const Sliding& sliding = pool.sliding;
  const double p = exponent_of(call);
  const Array sizes = op<"abs">(pool.x);
  if (pool.is_an_op()) {
    return op<"lp_pool">(sizes, p, sliding.kernel, sliding.strides, sliding.before, pool.rounds_up);
  }
  return cast(op<"power">(pool.sums_of(op<"power">(widened(sizes), p)), 1 / p), pool.x.dtype());
}

Dims spatial_axes(const Array& x) {
  require(x.rank() >= 2, "X must have a batch and channels, but is ", x.shape());
  return axes_between(2, x.rank());
}

Array max_unpool(const Call& call) {
  const Array& x = call[0];
  const Sliding sliding = sliding_of(call, x.shape(), call.integers("kernel_shape"));
  require(call[1].shape() == x.shape(), "I is ", call[1].shape(), ", but X is ", x.shape());
  Dims shape = x.shape();
  for (int axis = 0; axis < sliding.kernel.size(); ++axis) {
    require(shape[2 + axis] <= INT32_MAX, "X is ", x.shape(), ", which is too long to unpool");
    shape[2 + axis] = (shape[2 + axis] - 1) * sliding.strides[axis] + sliding.kernel[axis] -
                      sliding.before[axis] - sliding.after[axis];
  }
  if (call.has_input(2)) shape = to_shape(call[2].integers());
  return op<"put">(op<"zeros">(shape, x.dtype(), x.device()), call[1], x);
}

// Sums the squares over a window of channels, which is a pool once they are a spatial axis.
Array local_response_norm(const Call& call) {
  const Array x = widened(call[0]);
  const int64_t size = call.integer("size");
  require(size >= 1 && x.rank() >= 2, "cannot sum ", size, " channels of ", x.shape());
  if (x.size() == 0) return call[0];
  const int64_t channels = x.size(1);
  const int64_t before = std::min((size - 1) / 2, channels);
  const int64_t after = std::min(size / 2, channels);
  const Array squares = reshape(op<"square">(x), {x.size(0), 1, channels, -1});
  const int64_t window = before + 1 + after;
  const Array means =
      op<"avg_pool">(op<"pad">(squares, Dims{before, 0}, Dims{after, 0}), Dims{window, 1}, 1);
  const double factor =
      call.real("alpha", 1e-4) * static_cast<double>(window) / static_cast<double>(size);
  const Array divisors =
      op<"power">(means * factor + call.real("bias", 1), call.real("beta", 0.75));
  return cast(x / reshape(divisors, x.shape()), call[0].dtype());
}

const OperatorDefinitions kPools("", [](Operators& onnx) {
  onnx.define("MaxPool", max_pool);
  onnx.define("AveragePool", average_pool);
  onnx.define("LpPool", lp_pool);
  onnx.define("MaxUnpool", max_unpool);
  onnx.define("LRN", local_response_norm);
  onnx.define("GlobalAveragePool",
              [](const Call& call) { return op<"mean">(call[0], spatial_axes(call[0]), true); });
  onnx.define("GlobalMaxPool",
              [](const Call& call) { return op<"max">(call[0], spatial_axes(call[0]), true); });
  onnx.define("GlobalLpPool", [](const Call& call) {
    return op<"vector_norm">(call[0], exponent_of(call), spatial_axes(call[0]), true);
  });
});

}  // namespace
}  // namespace tn::graph::onnx
