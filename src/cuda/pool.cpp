// Pooling. Channels-last images stay so, and any others become row-major.
#include "array/families/pool.h"

#include <climits>

#include "array/compute.h"
#include "cuda/cuda_backend.h"
#include "cuda/device/plans.h"

namespace tn::cuda {
namespace {

const KernelFile kPoolFile("pool", kFloatingTypes, kAveragePool + 1);
const KernelFile kMaxPoolFile("max_pool", kNarrowFloats, kMaxPoolChoices);

static_assert(static_cast<int>(Pooling::kAverageOfUnpadded) == kAverageOfUnpaddedPool);

Program program_for(Pooling pooling, DType dtype) {
  return kPoolFile.program(dtype, pooling == Pooling::kMax ? kMaxPool : kAveragePool);
}

// How all the images of one call lie in memory.
struct ImageLayout {
  explicit ImageLayout(const Tensor& model) {
    const Dims last = channels_last_order(model.rank());
    const bool is_last = !model.is_row_major() && has_order(model, last);
    order = is_last ? last : row_major_order(model.rank());
    depth = is_last ? model.shape[1] : 1;
  }

  Dims order;
  int64_t depth;
};

bool is_small_max_pool(Pooling pooling, const Tensor& x, const Window& window,
                       const Dims& y_shape) {
  constexpr int64_t kMostElements = INT_MAX / 2;  // which leaves room for padding and strides
  if (pooling != Pooling::kMax || x.dtype == DType::kFloat64 || window.size.size() != 2 ||
      std::max(x.size(), element_count(y_shape)) > kMostElements) {
    return false;
  }
  for (int axis = 0; axis < 2; ++axis) {
    const int64_t size = window.size[axis];
    if (size > kMostSmallWindow || size > kMostSmallCovers * window.stride[axis] ||
        window.stride[axis] > kMostElements || window.padding[axis] >= size) {
      return false;
    }
  }
  const int64_t depth = ImageLayout(x).depth;
  const int lanes = lanes_of(x.dtype);
  return depth % lanes == 0 || x.shape[0] * x.shape[1] / depth % lanes == 0;
}

class SmallMaxPool {
 public:
  SmallMaxPool(Launcher& launcher, const Tensor& x, const Dims& y_shape, const Window& window,
               int64_t depth)
      : launcher_(launcher), lanes_(lanes_of(x.dtype)) {
    const bool has_vectors = depth % lanes_ == 0;
    program_ = kMaxPoolFile.program(x.dtype, has_vectors ? kPoolVectors : kPoolImages);
    const auto axis_of = [&](int axis) {
      return SmallWindowAxis{short_divisor(x.shape[2 + axis]), short_divisor(y_shape[2 + axis]),
                             short_divisor(window.stride[axis]),
                             static_cast<int>(window.size[axis]),
                             static_cast<int>(window.padding[axis])};
    };
    params_ = {.depth = short_divisor(has_vectors ? depth / lanes_ : depth),
               .height = axis_of(0),
               .width = axis_of(1)};
  }

  void forward(const Tensor& y, const Tensor& x) { launch("max_pool_forward", y, x); }

  void backward(const Tensor& out, const Tensor& x, const Tensor& grad) {
    const Tensor winners = empty_like(grad, DType::kUint8);
    params_.winners = winners.data<unsigned char>();
    launch("max_pool_winners", winners, x);
    launch("max_pool_backward", out, grad);
  }

 private:
  void launch(const char* kernel, const Tensor& out, const Tensor& in) {
    params_.out = out.data();
    params_.in = in.data();
    params_.in_step = static_cast<unsigned>(in.size() / lanes_);
    params_.count = static_cast<unsigned>(out.size() / lanes_);
    launcher_.launch(program_, kernel, Grid::over(params_.count), params_);
  }

  Launcher& launcher_;
  int lanes_;
  Program program_{};
  MaxPoolParams params_{};
};

bool is_small_pool(CudaBackend& /*device*/, const family::Pool& call) {
  return call.x->dtype == call.dtype &&
         is_small_max_pool(call.pooling, call.x, call.window, call.y_shape);
}

bool is_small_pool_grad(CudaBackend& /*device*/, const family::PoolGrad& call) {
  return is_small_max_pool(call.pooling, call.x, call.window, call.grad->shape) &&
         call.x->dtype == call.dtype && call.grad->dtype == call.dtype;
}

Tensor run_pool(CudaBackend& device, const family::Pool& call) {
  const ImageLayout layout(call.x);
  const Tensor x = dense_and_aligned(call.x, layout.order);
  Tensor y = empty(call.y_shape, x.dtype, device, layout.order);
  if (is_small_pool(device, call)) {
    SmallMaxPool(device.launcher(), x, y.shape, call.window, layout.depth).forward(y, x);
    return y;
  }
  const PoolParams params{.out = y.data(),
                          .x = x.data(),
                          .count = y.size(),
                          .choice = static_cast<Int>(call.pooling),
                          .depth = divisor(layout.depth),
                          .windows = plan_windows(x.shape, call.y_shape, call.window)};
  device.launcher().launch(program_for(call.pooling, x.dtype), "pool_forward", Grid::over(y.size()),
                           params);
  return y;
}

Tensor run_pool_grad(CudaBackend& device, const family::PoolGrad& call) {
  const bool is_max = call.pooling == Pooling::kMax;
  const ImageLayout layout(is_max ? *call.x : *call.grad);
  const Tensor grad = dense_and_aligned(call.grad, layout.order);
  const Tensor x = is_max ? dense_and_aligned(call.x, layout.order) : grad;
  Tensor out = empty(call.x_shape, grad.dtype, device, layout.order);
  if (is_small_pool_grad(device, call)) {
    SmallMaxPool(device.launcher(), x, grad.shape, call.window, layout.depth)
        .backward(out, x, grad);
    return out;
  }
  const Tensor y = is_max ? in_order(call.y, layout.order) : grad;
  const PoolParams params{out.data(),
                          x.data(),
                          y.data(),
                          grad.data(),
                          out.size(),
                          static_cast<Int>(call.pooling),
                          divisor(layout.depth),
                          plan_windows(call.x_shape, grad.shape, call.window)};
  device.launcher().launch(program_for(call.pooling, out.dtype), "pool_backward",
                           Grid::over(out.size()), params);
  return out;
}

const Registration<run_pool> kPoolKernel({.needs_no_widening = is_small_pool});
const Registration<run_pool_grad> kPoolGradKernel({.needs_no_widening = is_small_pool_grad});

}  // namespace
}  // namespace tn::cuda
