// What the fast paths promise beyond right values: their accuracy, and the copies they avoid.
#include <cmath>

#include "ops/reference/products.h"
#include "support/checks.h"
#include "support/random.h"

namespace tenon::test {
namespace {

double relative_distance(const Tensor& actual, const Tensor& expected) {
  double error = 0;
  double size = 0;
  for (int64_t i = 0; i < expected.size(); ++i) {
    error += std::pow(actual.values[i] - expected.values[i], 2);
    size += std::pow(expected.values[i], 2);
  }
  return std::sqrt(error / size);
}

Arguments padded_convolution(const Tensor& x, const Tensor& weight) {
  Arguments args{{input(x.shape), input(weight.shape), none(), 1, 1}};
  args.items[0].tensors = {x};
  args.items[1].tensors = {weight};
  return args;
}

ENGINE_TEST("3x3 and 5x5 convolutions are within 4e-6 in relative norm, in all three passes",
            "[accuracy]") {
  Random random("3x3 accuracy");
  const std::vector<std::pair<Shape, int64_t>> layers{{{2, 16, 30, 29}, 3},
                                                      {{2, 67, 12, 11}, 3},
                                                      {{1, 260, 8, 8}, 3},
                                                      {{4, 20, 9, 10}, 5},
                                                      {{1, 70, 21, 20}, 5}};
  for (const auto& [shape, side] : layers) {
    const Tensor x = uniform(random, shape);
    const Tensor weight = uniform(random, {33, shape[1], side, side});
    const Tensor seed = uniform(random, {shape[0], 33, shape[2] + 3 - side, shape[3] + 3 - side});
    const Arguments args = padded_convolution(x, weight);
    const Tensor expected = convolution(args).results[0];
    const std::vector<Tensor> gradients = convolution_gradients(args, seed);
    for (const Target& target : all_targets()) {
      INFO(to_text(shape) << " on " << target.name);
      target.select();
      const Array images(x, target.device);
      const Array filters(weight, target.device);
      images.require_grad();
      filters.require_grad();
      const Array y = record("convolution", {images, filters, tn_arg_none(), 1, 1});
      ok(tn_backward(y.handle(), Array(seed, target.device).handle(), TN_GRAD_REPLACE, 0));
      CHECK(relative_distance(y.read(), expected) < 4e-6);
      CHECK(relative_distance(images.grad().read(), gradients[0]) < 4e-6);
      CHECK(relative_distance(filters.grad().read(), gradients[1]) < 4e-6);
    }
  }
}

ENGINE_TEST("a depthwise convolution of many channels is within 1e-6, in all three passes",
            "[accuracy]") {
  // They leave a remainder at every width of a patch, for every size of vector.
  constexpr int64_t kChannels = 125;
  Random random("depthwise patches");
  for (const int64_t stride : {1, 2}) {
    const Tensor x = uniform(random, {2, kChannels, 4, 13});
    const Tensor weight = uniform(random, {kChannels, 1, 3, 3});
    Arguments args{{input(x.shape), input(weight.shape), none(), stride, 1, 1, kChannels}};
    args.items[0].tensors = {x};
    args.items[1].tensors = {weight};
    const Tensor expected = convolution(args).results[0];
    const Tensor seed = uniform(random, expected.shape);
    const std::vector<Tensor> gradients = convolution_gradients(args, seed);
    on_each_cpu_target([&] {
      const Array images(x);
      const Array filters(weight);
      images.require_grad();
      filters.require_grad();
      const Array y =
          record("convolution", {images, filters, tn_arg_none(), stride, 1, 1, kChannels});
      ok(tn_backward(y.handle(), Array(seed).handle(), TN_GRAD_REPLACE, 0));
      CHECK(relative_distance(y.read(), expected) < 1e-6);
      CHECK(relative_distance(images.grad().read(), gradients[0]) < 1e-6);
      CHECK(relative_distance(filters.grad().read(), gradients[1]) < 1e-6);
    });
  }
}

ENGINE_TEST("where terms cancel, the error is within 4e-6 of the size that they would add up to",
            "[accuracy]") {
  Random random("3x3 with a large mean");
  for (const int64_t side : {3, 5}) {
    for (const bool filters_sum_to_zero : {false, true}) {
      Tensor x = uniform(random, {1, 64, 16, 16});
      for (double& value : x.values) value = static_cast<float>(value + 100);
      Tensor weight = uniform(random, {16, 64, side, side});
      for (int64_t i = 0; filters_sum_to_zero && i < weight.size(); ++i) {
        if (i / (side * side) % 2 == 1) weight.values[i] = -weight.values[i - side * side];
      }
      const Tensor expected = convolution(padded_convolution(x, weight)).results[0];
      const auto squared = [](Tensor tensor) {
        for (double& value : tensor.values) value *= value;
        return tensor;
      };
      double terms = 0;
      const Outcome squares = convolution(padded_convolution(squared(x), squared(weight)));
      for (const double value : squares.results[0].values) terms += value;
      for (const Target& target : all_targets()) {
        INFO(side << " taps on " << target.name);
        target.select();
        const Array images(x, target.device);
        const Array filters(weight, target.device);
        const Tensor y = call("convolution", {images, filters, tn_arg_none(), 1, 1}).read();
        double error = 0;
        for (int64_t i = 0; i < y.size(); ++i)
          error += std::pow(y.values[i] - expected.values[i], 2);
        CHECK(std::sqrt(error / terms) < 4e-6);
      }
    }
  }
}

ENGINE_TEST("a NaN or an infinity reaches only the 3x3 windows that hold it", "[accuracy]") {
  Random random("3x3 special values");
  for (const double special : {double{NAN}, double{INFINITY}}) {
    Tensor x = uniform(random, {1, 16, 12, 12});
    Tensor seed = uniform(random, x.shape);
    x.values[5 * 12 + 6] = special;
    seed.values[9 * 12 + 2] = special;
    const Tensor weight = uniform(random, {16, 16, 3, 3});
    const Arguments args = padded_convolution(x, weight);
    const std::vector<Tensor> gradients = convolution_gradients(args, seed);

    const Array images(x);
    const Array filters(weight);
    images.require_grad();
    filters.require_grad();
    const Array y = record("convolution", {images, filters, tn_arg_none(), 1, 1});
    ok(tn_backward(y.handle(), Array(seed).handle(), TN_GRAD_REPLACE, 0));
    CHECK(difference(y.read(), convolution(args).results[0], 4).empty());
    CHECK(difference(images.grad().read(), gradients[0], 4).empty());
    CHECK(difference(filters.grad().read(), gradients[1], 4).empty());
  }
}

ENGINE_TEST("along one axis, a convolution is within 4e-6 and keeps a NaN to its windows",
            "[accuracy]") {
  Random random("convolution along a line");
  for (const int64_t taps : {3, 4, 5, 11}) {
    Tensor x = uniform(random, {1, 80, 140});
    const Tensor weight = uniform(random, {80, 80, taps});
    const auto ours = [&] {
      return call("convolution", {Array(x), Array(weight), tn_arg_none(), 1, 1}).read();
    };
    CHECK(relative_distance(ours(), convolution(padded_convolution(x, weight)).results[0]) < 4e-6);
    x.values[70] = NAN;
    CHECK(difference(ours(), convolution(padded_convolution(x, weight)).results[0], 4).empty());
  }
}

ENGINE_TEST("a residual network stays channels-last, forward and backward", "[layout]") {
  Random random("layout copies");
  const auto weight_of = [&](const Shape& shape) {
    Array weight(uniform(random, shape));
    weight.require_grad();
    return weight;
  };
  const Array stem = weight_of({16, 3, 3, 3});
  const Array square = weight_of({16, 16, 3, 3});
  const Array strided = weight_of({24, 16, 3, 3});
  const Array shortcut = weight_of({24, 16, 1, 1});
  const Array bias = weight_of({24});
  const Array dense = weight_of({10, 24});
  const Array images(uniform(random, {4, 3, 32, 32}));
  const Arg nothing = tn_arg_none();
  const auto unit = [&](const Array& x, const Array& weight, int stride) {
    const Array y = record("convolution", {x, weight, nothing, stride, 1});
    return record("relu", {record("batch_norm_train", {y})});
  };

  const int64_t before = memory_stat(TN_STAT_LAYOUT_COPIES);
  Array x = record("max_pool", {unit(images, stem, 1), 2});
  x = record("relu", {record("add", {unit(x, square, 1), x})});
  x = record("add", {unit(x, strided, 2), record("convolution", {x, shortcut, bias, 2})});
  x = record("mean", {record("relu", {x}), Ints{2, 3}});
  record("sum", {record("log_softmax", {record("linear", {x, dense})})}).backward();
  // The one copy spreads out the gradient of the last sum, which is a broadcast of a single value.
  CHECK(memory_stat(TN_STAT_LAYOUT_COPIES) - before == 1);
}

}  // namespace
}  // namespace tenon::test
