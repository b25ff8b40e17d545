// A two-dimensional convolution and its gradients in plain loops, as known answers for the test
// before a GPU's first use and for `tenon self-test`. It needs nothing else of the engine, so that
// the tenon program, which links only the public library, can include it.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace tn {

struct PlainConvolution {
  using Shape = std::array<int64_t, 4>;

  struct Answers {
    std::vector<double> y;
    std::vector<double> grad_x;
    std::vector<double> grad_weight;
  };

  Shape x_shape;
  Shape weight_shape;
  std::array<int64_t, 2> stride;
  std::array<int64_t, 2> padding;

  Shape y_shape() const {
    const auto positions = [&](int axis) {
      return (x_shape[2 + axis] + 2 * padding[axis] - weight_shape[2 + axis]) / stride[axis] + 1;
    };
    return {x_shape[0], weight_shape[0], positions(0), positions(1)};
  }

  // All are row-major, and `grad` is the gradient of y.
  Answers solve(const std::vector<double>& x, const std::vector<double>& weight,
                const std::vector<double>& grad) const {
    const auto [images, channels, height, width] = x_shape;
    const auto [filters, depth, window_height, window_width] = weight_shape;
    const int64_t y_height = y_shape()[2];
    const int64_t y_width = y_shape()[3];
    const int64_t filters_per_group = filters / (channels / depth);
    const int64_t taps = depth * window_height * window_width;
    Answers answers{std::vector<double>(grad.size()), std::vector<double>(x.size()),
                    std::vector<double>(weight.size())};
    for (int64_t out = 0; out < images * filters * y_height * y_width; ++out) {
      const int64_t image = out / (y_height * y_width * filters);
      const int64_t filter = out / (y_height * y_width) % filters;
      for (int64_t tap = 0; tap < taps; ++tap) {
        const int64_t channel =
            filter / filters_per_group * depth + tap / window_width / window_height;
        const int64_t row =
            out / y_width % y_height * stride[0] - padding[0] + tap / window_width % window_height;
        const int64_t column = out % y_width * stride[1] - padding[1] + tap % window_width;
        if (row < 0 || row >= height || column < 0 || column >= width) continue;
        const int64_t in = ((image * channels + channel) * height + row) * width + column;
        const int64_t factor = filter * taps + tap;
        answers.y[out] += x[in] * weight[factor];
        answers.grad_x[in] += grad[out] * weight[factor];
        answers.grad_weight[factor] += grad[out] * x[in];
      }
    }
    return answers;
  }
};

}  // namespace tn
