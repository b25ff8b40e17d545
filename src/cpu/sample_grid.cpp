// Bilinear sampling on channels-last images, where each of a point's four taps is a row of
// channels.
#include "array/families/sample_grid.h"

#include <array>
#include <cmath>
#include <vector>

#include "array/compute.h"
#include "cpu/cpu_backend.h"
#include "cpu/thread_pool.h"

namespace tn::cpu {
namespace {

// The two places along one axis between which a point lies.
template <class T>
struct Neighbours {
  static constexpr int64_t kOutside = -1;

  Neighbours(T coordinate, int64_t size, const family::SampleGrid& call) {
    const auto extent = static_cast<T>(size);
    const T exact =
        coordinate * ((call.align_corners ? extent - 1 : extent) / 2) + (extent - 1) / 2;
    // A NaN stays in the weights, and is kept out of the places.
    const T at = std::clamp<T>(exact, -3, extent + 2);
    int64_t whole = std::isnan(at) ? 0 : static_cast<int64_t>(at);
    if (static_cast<T>(whole) > at) --whole;
    const T past = at - static_cast<T>(whole);
    weights = {1 - past, past};
    for (int i = 0; i < 2; ++i) {
      const int64_t inside = std::clamp<int64_t>(whole + i, 0, size - 1);
      places[i] = call.repeats_border || inside == whole + i ? inside : kOutside;
    }
  }

  std::array<int64_t, 2> places;
  std::array<T, 2> weights;
};

template <class T>
Tensor sample(const family::SampleGrid& call) {
  const Tensor x = channels_last(call.x);
  const Tensor grid = row_major(call.grid);
  const int64_t channels = x.shape[1];
  const int64_t height = x.shape[2];
  const int64_t width = x.shape[3];
  const int64_t points = grid.shape[1] * grid.shape[2];
  Tensor y = empty_channels_last({x.shape[0], channels, grid.shape[1], grid.shape[2]}, x.dtype,
                                 x.backend());
  const std::vector<T> zeros(channels);
  parallel_ranges(
      x.shape[0] * points, items_per_task(4 * channels), [&](int64_t begin, int64_t end) {
        for (int64_t point = begin; point < end; ++point) {
          const Neighbours<T> across(grid.data<T>()[2 * point], width, call);
          const Neighbours<T> down(grid.data<T>()[2 * point + 1], height, call);
          const T* const image = x.data<T>() + point / points * height * width * channels;
          const auto tap = [&](int row, int column) {
            const bool is_outside = down.places[row] < 0 || across.places[column] < 0;
            return is_outside
                       ? zeros.data()
                       : image + (down.places[row] * width + across.places[column]) * channels;
          };
          const std::array<const T*, 4> taps{tap(0, 0), tap(1, 0), tap(0, 1), tap(1, 1)};
          const auto [top, bottom] = down.weights;
          const auto [left, right] = across.weights;
          T* const __restrict out = y.data<T>() + point * channels;
          for (int64_t i = 0; i < channels; ++i) {
            out[i] = (taps[0][i] * top + taps[1][i] * bottom) * left +
                     (taps[2][i] * top + taps[3][i] * bottom) * right;
          }
        }
      });
  return y;
}

Tensor run_sample_grid(CpuBackend& /*device*/, const family::SampleGrid& call) {
  return with_floating_type(call.dtype, [&]<class T>(T /*type*/) { return sample<T>(call); });
}

const Registration<run_sample_grid> kSampleGridKernel;

}  // namespace
}  // namespace tn::cpu
