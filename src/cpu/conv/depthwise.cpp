#include "cpu/conv/depthwise.h"

#include "array/compute.h"
#include "array/derived.h"
#include "array/view.h"
#include "cpu/conv/window_walk.h"
#include "cpu/gemm/row_finisher.h"

namespace tn::cpu {
namespace {

// The shape with its channels split into (channels, filters on each).
Dims split_channels(Dims shape, int64_t channels, int64_t filters) {
  shape[1] = channels;
  shape.insert(2, filters / channels);
  return shape;
}

// Channels-last, with each channel repeated for each of its filters.
Tensor one_channel_a_filter(const Tensor& x, int64_t filters) {
  if (x.shape[1] == filters) return channels_last(x);
  Dims shape = x.shape;
  shape[1] = filters;
  Tensor images = empty_channels_last(shape, x.dtype, backend());
  backend().copy(reshaped(images, split_channels(shape, x.shape[1], filters)),
                 view::insert_axis(x, 2));
  return images;
}

// (tap, filter)
Tensor by_tap(const Tensor& weight) {
  static char method = 0;
  const DerivedKey key = derived_key(&method, weight);
  const Recollection found = recall_derived(weight.storage, key);
  if (!found.kept.empty()) return found.kept[0];
  const int64_t filters = weight.shape[0];
  Tensor taps = empty({weight.size() / filters, filters}, weight.dtype, backend());
  backend().copy(view::swap_axes(taps, 0, 1), reshaped(weight, {filters, taps.shape[0]}));
  if (found.room > 0) keep_derived(weight.storage, key, {taps});
  return taps;
}

}  // namespace

bool suits_depthwise(const Dims& x_shape, const Dims& weight_shape) {
  // From this many filters on each channel, they fill the lanes of a matrix product.
  constexpr int64_t kManyFilters = 8;
  return weight_shape[1] == 1 && x_shape[1] > 1 && weight_shape[0] / x_shape[1] < kManyFilters;
}

Tensor depthwise_convolve(const Tensor& x, const Tensor& weight, const Epilogue& epilogue,
                          const Window& window, const Dims& y_shape) {
  const int64_t filters = y_shape[1];
  const Tensor images = one_channel_a_filter(x, filters);
  const Tensor weights = by_tap(weight);
  const Tensor bias = epilogue.bias.defined() ? row_major(epilogue.bias) : Tensor();
  Tensor y = empty_channels_last(y_shape, x.dtype, backend());
  const WindowWalk walk(images.shape, y_shape, window);
  with_floating_type(x.dtype, [&]<class T>(T /*type*/) {
    const auto kernel = window_kernels<T>().weighted_sum;
    const RowFinisher<T> finisher(y, epilogue);
    walk.for_each_run(walk.lines_per_task(),
                      [&](int64_t /*task*/, int64_t image, int64_t at, const WindowRun& run) {
                        kernel(y.data<T>() + at, images.data<T>() + image, weights.data<T>(),
                               bias.defined() ? bias.data<T>() : nullptr, run, filters);
                        finisher.finish(y.data<T>() + at, run.count, 0, filters);
                      });
  });
  return y;
}

Tensor depthwise_grad_x(const Tensor& given_grad, const Tensor& weight, const Window& window,
                        const Dims& x_shape) {
  const Tensor grad = channels_last(given_grad);
  const int64_t filters = grad.shape[1];
  Dims shape = x_shape;
  shape[1] = filters;
  Tensor sums;
  if (window.stride == Dims(window.stride.size(), 1)) {
    Tensor turned = weight;
    for (int axis = 2; axis < weight.rank(); ++axis) turned = view::flip(turned, axis);
    sums = depthwise_convolve(grad, turned, {}, turned_around(window), shape);
  } else {
    const Tensor weights = by_tap(weight);
    sums = empty_channels_last(shape, grad.dtype, backend());
    backend().fill(sums, 0);
    const WindowWalk walk(shape, grad.shape, window);
    with_floating_type(grad.dtype, [&]<class T>(T /*type*/) {
      const auto kernel = window_kernels<T>().weighted_spread;
      walk.for_each_run(walk.whole_images_per_task(), [&](int64_t /*task*/, int64_t image,
                                                          int64_t at, const WindowRun& run) {
        kernel(sums.data<T>() + image, grad.data<T>() + at, weights.data<T>(), run, filters);
      });
    });
  }
  if (filters == x_shape[1]) return sums;
  constexpr uint32_t kFiltersOfAChannel = 1U << 2;
  return view::remove_axis(
      reduce(Reduction::kSum, reshaped(sums, split_channels(shape, x_shape[1], filters)),
             kFiltersOfAChannel),
      2);
}

// Each task has sums of its own, which are then added in order.
Tensor depthwise_grad_weight(const Tensor& given_grad, const Tensor& x, const Window& window,
                             const Dims& weight_shape) {
  constexpr int64_t kMostTasks = 256;
  const int64_t filters = weight_shape[0];
  const int64_t taps = element_count(window.size);
  const Tensor grad = channels_last(given_grad);
  const Tensor images = one_channel_a_filter(x, filters);
  const WindowWalk walk(images.shape, grad.shape, window);
  const int64_t grain = std::max(walk.lines_per_task(), divide_up(walk.lines(), kMostTasks));
  const Tensor partial =
      full({divide_up(walk.lines(), grain), taps, filters}, 0, x.dtype, backend());
  with_floating_type(x.dtype, [&]<class T>(T /*type*/) {
    const auto kernel = window_kernels<T>().weight_gradient;
    walk.for_each_run(grain, [&](int64_t task, int64_t image, int64_t at, const WindowRun& run) {
      kernel(partial.data<T>() + task * taps * filters, grad.data<T>() + at,
             images.data<T>() + image, run, filters);
    });
  });
  return reshaped(row_major(view::swap_axes(reduce(Reduction::kSum, partial, 1), 1, 2)),
                  weight_shape);
}

}  // namespace tn::cpu
