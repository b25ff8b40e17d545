// The epilogues of products and convolutions, against plain float64 loops.
#include "array/families/convolve.h"
#include "array/families/matmul.h"
#include "array/view.h"
#include "internals/tensors.h"
#include "math/pointwise.h"

namespace tenon::test {
namespace {

using tn::Dims;
using tn::DType;
using tn::Tensor;

struct Activation {
  int number;
  double (*function)(double);
};

const Activation kActivations[] = {
    {tn::Epilogue::kNoActivation, [](double x) { return x; }},
    {tn::math::kNumberOf<tn::math::Relu>, [](double x) { return std::fmax(x, 0); }},
    {tn::math::kNumberOf<tn::math::Tanh>, [](double x) { return std::tanh(x); }},
};

// Tries the bias, a scale, a residual in three layouts and the activations, each alone and all
// together.
template <class Run>
void check_epilogues(const Numbers& product, const Dims& shape, int bias_axis, DType dtype,
                     double tolerance, const Run& run) {
  const Tensor bias = varied({shape[bias_axis]}, 3, dtype);
  const Tensor whole = varied(shape, 4, dtype);
  const Tensor flipped = tn::view::flip(whole, shape.size() - 1);
  const Tensor row = varied({shape.back()}, 5, dtype);
  const Tensor none;
  const Numbers shifts = numbers_of(bias);
  const int64_t inner = tn::element_count(tn::Ints(shape).subspan(bias_axis + 1));
  const Tensor scale = varied({shape[bias_axis]}, 6, dtype);
  const Numbers factors = numbers_of(scale);
  const std::tuple<const Tensor&, const Tensor&, int, bool> cases[] = {
      {bias, none, 0, false},    {none, whole, 0, false}, {none, none, 1, false},
      {bias, whole, 1, false},   {none, none, 0, true},   {bias, whole, 1, true},
      {bias, flipped, 2, false}, {none, row, 2, false}};
  for (const auto& [given_bias, residual, activation, scales] : cases) {
    INFO("bias " << given_bias.defined() << ", residual " << residual.defined() << ", activation "
                 << activation);
    const Numbers added = residual.defined() ? numbers_of(residual) : Numbers{0};
    Numbers expected = product;
    for (size_t i = 0; i < expected.size(); ++i) {
      const size_t channel = i / inner % shifts.size();
      double sum = product[i] + (given_bias.defined() ? shifts[channel] : 0);
      if (scales) sum = sum * factors[channel] + shifts[channel];
      expected[i] = kActivations[activation].function(sum + added[i % added.size()]);
    }
    const Tensor y = run(tn::Epilogue{given_bias, residual, kActivations[activation].number,
                                      scales ? scale : none, scales ? bias : none});
    CHECK(y.dtype == dtype);
    CHECK(count_wrong(y, expected, tolerance) == 0);
  }
}

double tolerance_of(DType dtype) {
  return dtype == DType::kFloat64 ? 1e-13 : dtype == DType::kFloat32 ? 1e-6 : 0x1p-11;
}

TEST_CASE("a product applies its epilogue", "[internals]") {
  // On the CPU these take the paths for few rows, for many, for a deep product, for rows so few
  // that nothing is packed, and for several blocks of depth.
  const auto [batch, rows, depth, columns] = GENERATE(table<int64_t, int64_t, int64_t, int64_t>(
      {{2, 7, 5, 37}, {1, 601, 3, 19}, {1, 3, 1500, 21}, {2, 3, 300, 37}, {2, 26, 401, 41}}));
  const DType dtype = GENERATE(DType::kFloat32, DType::kFloat64, DType::kFloat16);
  INFO(rows << " rows of " << tn::text(dtype));
  const Tensor a = varied({batch, rows, depth}, 0, dtype);
  const Tensor b = varied({batch, depth, columns}, 1, dtype);
  const Numbers left = numbers_of(a);
  const Numbers right = numbers_of(b);
  Numbers product(batch * rows * columns);
  for (int64_t i = 0; i < std::ssize(product); ++i) {
    for (int64_t k = 0; k < depth; ++k) {
      product[i] += left[i / columns * depth + k] *
                    right[(i / columns / rows * depth + k) * columns + i % columns];
    }
  }
  check_epilogues(product, {batch, rows, columns}, 2, dtype, tolerance_of(dtype),
                  [&](const tn::Epilogue& epilogue) {
                    return a.backend().run(tn::family::Matmul{a, b, dtype, epilogue});
                  });
}

TEST_CASE("a convolution along one axis applies its epilogue", "[internals]") {
  constexpr int64_t kChannels = 33;
  constexpr int64_t kTaps = 7;
  constexpr int64_t kLength = 131;
  const tn::Window window{{kTaps}, {1}, {0}, {1}};
  const Tensor x = varied({1, kChannels, kLength + kTaps - 1}, 0);
  const Tensor weight = varied({kChannels, kChannels, kTaps}, 1);
  const Numbers pixels = numbers_of(x);
  const Numbers taps = numbers_of(weight);
  Numbers y(kChannels * kLength);
  for (int64_t i = 0; i < std::ssize(y); ++i) {
    for (int64_t tap = 0; tap < kChannels * kTaps; ++tap) {
      y[i] += pixels[tap / kTaps * x.shape[2] + i % kLength + tap % kTaps] *
              taps[i / kLength * kChannels * kTaps + tap];
    }
  }
  const Dims shape{1, kChannels, kLength};
  check_epilogues(y, shape, 1, x.dtype, 2e-4, [&](const tn::Epilogue& epilogue) {
    return x.backend().run(tn::family::Convolve{x, weight, window, shape, x.dtype, epilogue});
  });
}

TEST_CASE("a convolution and a transposed one apply their epilogues", "[internals]") {
  // Plain, grouped, depthwise, and wide enough for Winograd's method, which rounds more.
  const auto [channels, filters, groups, side, tolerance] =
      GENERATE(table<int64_t, int64_t, int64_t, int64_t, double>(
          {{3, 19, 1, 5, 1e-6}, {4, 6, 2, 5, 1e-6}, {8, 8, 8, 5, 1e-6}, {32, 32, 1, 12, 2e-4}}));
  INFO(channels << " channels in " << groups << " groups");
  const int64_t depth = channels / groups;
  const tn::Window window{{3, 3}, {1, 1}, {1, 1}, {1, 1}};
  const Tensor x = varied({2, channels, side, side}, 0);
  const Tensor weight = varied({filters, depth, 3, 3}, 1);
  const Tensor grad = varied({2, filters, side, side}, 2);
  const Numbers pixels = numbers_of(x);
  const Numbers taps = numbers_of(weight);
  const Numbers seeds = numbers_of(grad);
  Numbers y(seeds.size());
  Numbers spread(pixels.size());
  for (int64_t i = 0; i < std::ssize(y); ++i) {
    const int64_t filter = i / (side * side) % filters;
    for (int64_t tap = 0; tap < depth * 9; ++tap) {
      const int64_t row = i / side % side + tap / 3 % 3 - 1;
      const int64_t column = i % side + tap % 3 - 1;
      if (std::min(row, column) < 0 || std::max(row, column) >= side) continue;
      const int64_t plane =
          i / (side * side * filters) * channels + filter / (filters / groups) * depth + tap / 9;
      const int64_t pixel = (plane * side + row) * side + column;
      y[i] += pixels[pixel] * taps[filter * depth * 9 + tap];
      spread[pixel] += seeds[i] * taps[filter * depth * 9 + tap];
    }
  }
  check_epilogues(y, grad.shape, 1, x.dtype, tolerance, [&](const tn::Epilogue& epilogue) {
    return x.backend().run(tn::family::Convolve{x, weight, window, grad.shape, x.dtype, epilogue});
  });
  check_epilogues(spread, x.shape, 1, x.dtype, tolerance, [&](const tn::Epilogue& epilogue) {
    return x.backend().run(
        tn::family::ConvolveGradX{grad, weight, window, x.shape, x.dtype, epilogue});
  });
}

}  // namespace
}  // namespace tenon::test
