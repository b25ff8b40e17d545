// Any pooling of row-major or channels-last images. Going backward, each pixel collects from the
// windows that cover it, which needs no atomic addition.
#include "cuda/kernels/windows.cuh"

namespace tn::cuda {

// The two averages share a program.
inline constexpr bool kIsMax = kChoice == kMaxPool;

// Calls `body(offset in the plane)` for a window's pixels in order, until it gives false.
template <class Body>
__forceinline__ void for_each_pixel(const Windows& windows, const Point& position, Body body) {
  const Range deep = covered_by(windows.axes[0], position.at[0]);
  const Range high = covered_by(windows.axes[1], position.at[1]);
  const Range wide = covered_by(windows.axes[2], position.at[2]);
#pragma unroll 1
  for (Int d = deep.first; d < deep.end; ++d) {
#pragma unroll 1
    for (Int h = high.first; h < high.end; ++h) {
      const Int row = (d * windows.axes[1].size.value + h) * windows.axes[2].size.value;
      for (Int w = wide.first; w < wide.end; ++w) {
        if (!body(row + w)) return;
      }
    }
  }
}

__forceinline__ T divisor_of(const PoolParams& p, const Point& position) {
  T count = 1;
#pragma unroll
  for (int number = 0; number < 3; ++number) {
    const WindowAxis& axis = p.windows.axes[number];
    const Range inside = covered_by(axis, position.at[number]);
    // With ceil_mode, the last window can reach past the padding too.
    const Int room = axis.size.value + 2 * axis.padding - position.at[number] * axis.stride.value;
    count *= static_cast<T>(p.choice == kAveragePool ? least(axis.window, room)
                                                     : inside.end - inside.first);
  }
  return count;
}

extern "C" __global__ void __launch_bounds__(256) pool_forward(const PoolParams p) {
  for_each(0, p.count, [&](Int offset) {
    Int place = offset;
    const Int channel = split_off(place, p.depth);
    const Int depth = p.depth.value;
    const Point position = position_at(p.windows, place);
    const T* const x =
        static_cast<const T*>(p.x) + position.plane * p.windows.pixels * depth + channel;
    T& out = static_cast<T*>(p.out)[offset];
    if (kIsMax) {
      T peak = -math::float_from(math::kFloatInfinity);
      for_each_pixel(p.windows, position, [&](Int pixel) {
        const T value = x[pixel * depth];
        if (value > peak || value != value) peak = value;
        return true;
      });
      out = peak;
    } else {
      Total<T> total{};
      for_each_pixel(p.windows, position, [&](Int pixel) {
        total.add(x[pixel * depth]);
        return true;
      });
      out = total.value() / divisor_of(p, position);
    }
  });
}

extern "C" __global__ void __launch_bounds__(256) pool_backward(const PoolParams p) {
  for_each(0, p.count, [&](Int offset) {
    Int place = offset;
    const Int channel = split_off(place, p.depth);
    const Point pixel = pixel_at(p.windows, place);
    const Int plane = pixel.plane * p.windows.pixels;
    T sum = 0;
    for_each_window(p.windows, pixel, [&](const Point& position, Int in_plane) {
      const Int window = (pixel.plane * p.windows.positions + in_plane) * p.depth.value + channel;
      const T* const grad = static_cast<const T*>(p.grad) + window;
      if (!kIsMax) {
        sum += *grad / divisor_of(p, position);
        return;
      }
      const T peak = static_cast<const T*>(p.y)[window];
      const auto is_peak = [&](Int at) {
        const T value = static_cast<const T*>(p.x)[at * p.depth.value + channel];
        return value == peak || value != value;
      };
      if (!is_peak(place)) return;
      for_each_pixel(p.windows, position, [&](Int other) {
        if (plane + other == place) sum += *grad;
        return !is_peak(plane + other);
      });
    });
    static_cast<T*>(p.out)[offset] = sum;
  });
}

}  // namespace tn::cuda
