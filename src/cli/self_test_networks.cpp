// Known answers for the layers of a network, their gradients and the optimisers, from plain loops.
#include <algorithm>
#include <cmath>

#include "diagnostics/plain_convolution.h"
#include "trial.h"

namespace tenon::cli {
namespace {

// Inputs have so few bits that most sums of products are exact. Winograd's method is not.
constexpr double kTransformRounding = 2e-3;

struct Convolution {
  const char* name;
  int64_t channels;
  int64_t filters;
  int window;
  int stride;
  int padding;
  int groups;
  double tolerance = Trial::kRounding;
};

void try_one(Trial& trial, const Convolution& c) {
  constexpr int64_t kBatch = 2;
  constexpr int64_t kSide = 9;
  const int64_t depth = c.channels / c.groups;
  const tn::PlainConvolution plain{{kBatch, c.channels, kSide, kSide},
                                   {c.filters, depth, c.window, c.window},
                                   {c.stride, c.stride},
                                   {c.padding, c.padding}};
  const int64_t side = plain.y_shape()[2];
  const Table x = Table::varied({kBatch, c.channels, kSide, kSide}, 0);
  const Table weight = Table::varied({c.filters, depth, c.window, c.window}, 1);
  const Table bias = Table::varied({c.filters}, 2);
  const Table seed = Table::varied({kBatch, c.filters, side, side}, 3);
  const tn::PlainConvolution::Answers answers = plain.solve(x.values, weight.values, seed.values);
  Table y(seed.shape, answers.y);
  const Table of_x(x.shape, answers.grad_x);
  const Table of_weight(weight.shape, answers.grad_weight);
  Table of_bias(bias.shape);
  for (int64_t i = 0; i < y.size(); ++i) {
    const int64_t filter = i / (side * side) % c.filters;
    y[i] += bias[filter];
    of_bias[filter] += seed[i];
  }

  const std::string name = c.name;
  const Array images = trial.variable(x);
  const Array filters = trial.variable(weight);
  const Array shifts = trial.variable(bias);
  const Array result =
      trial.call("convolution", {images, filters, shifts, c.stride, c.padding, 1, c.groups});
  trial.expect(name, result, y, c.tolerance);
  trial.backward(result, seed);
  trial.expect(name + ", the gradient of x", trial.grad(images), of_x, c.tolerance);
  trial.expect(name + ", the gradient of weight", trial.grad(filters), of_weight, c.tolerance);
  trial.expect(name + ", the gradient of bias", trial.grad(shifts), of_bias);
}

}  // namespace

void try_matmul(Trial& trial) {
  constexpr int64_t kRows = 37;
  constexpr int64_t kInner = 53;
  constexpr int64_t kColumns = 29;
  const Table a = Table::varied({2, kRows, kInner}, 0);
  const Table b = Table::varied({kInner, kColumns}, 1);
  const Table seed = Table::varied({2, kRows, kColumns}, 2);
  Table product(seed.shape);
  Table of_a(a.shape);
  Table of_b(b.shape);
  for (int64_t i = 0; i < product.size(); ++i) {
    for (int64_t k = 0; k < kInner; ++k) {
      const int64_t in_a = i / kColumns * kInner + k;
      const int64_t in_b = k * kColumns + i % kColumns;
      product[i] += a[in_a] * b[in_b];
      of_a[in_a] += seed[i] * b[in_b];
      of_b[in_b] += seed[i] * a[in_a];
    }
  }
  const Array left = trial.variable(a);
  const Array right = trial.variable(b);
  const Array result = trial.call("matmul", {left, right});
  trial.expect("float32", result, product);
  trial.backward(result, seed);
  trial.expect("the gradient of a", trial.grad(left), of_a);
  trial.expect("the gradient of b", trial.grad(right), of_b);
  trial.expect("float64",
               trial.call("matmul", {trial.put(a, TN_FLOAT64), trial.put(b, TN_FLOAT64)}), product,
               0);
  const Shape swapped{0, 2, 1};
  const Array reversed = trial.call(
      "matmul", {trial.call("transpose", {right}), trial.call("transpose", {left, swapped})});
  trial.expect("one matrix by a batch, transposed", trial.call("transpose", {reversed, swapped}),
               product);
  const Array whole = trial.put({{2, 2}, {1, 2, 3, 4}}, TN_INT64);
  trial.expect("int64", trial.call("matmul", {whole, whole}), {{2, 2}, {7, 10, 15, 22}}, 0);
}

void try_convolution(Trial& trial) {
  try_one(trial, {"5x5", 1, 6, 5, 1, 2, 1});
  try_one(trial, {"3x3 of many channels", 16, 16, 3, 1, 1, 1, kTransformRounding});
  try_one(trial, {"strided groups", 4, 6, 3, 2, 0, 2});
  try_one(trial, {"depthwise", 8, 8, 3, 1, 1, 8});
  try_one(trial, {"1x1", 5, 7, 1, 1, 0, 1});
}

void try_pooling(Trial& trial) {
  constexpr int64_t kSide = 6;
  constexpr int64_t kHalf = kSide / 2;
  const Table x = Table::varied({2, 3, kSide, kSide}, 0);
  const Table seed = Table::varied({2, 3, kHalf, kHalf}, 1);
  for (const bool is_max : {true, false}) {
    Table y(seed.shape);
    Table of_x(x.shape);
    for (int64_t i = 0; i < y.size(); ++i) {
      const int64_t corner = i / kHalf * 2 * kSide + i % kHalf * 2;
      const auto window = {corner, corner + 1, corner + kSide, corner + kSide + 1};
      const int64_t best = std::ranges::max(window, {}, [&](int64_t pixel) { return x[pixel]; });
      for (const int64_t pixel : window) {
        const double share = is_max ? static_cast<double>(pixel == best) : 0.25;
        y[i] += share * x[pixel];
        of_x[pixel] = share * seed[i];
      }
    }
    const std::string op = is_max ? "max_pool" : "avg_pool";
    const Array images = trial.variable(x);
    const Array result = trial.call(op.c_str(), {images, Shape{2, 2}});
    trial.expect(op, result, y);
    trial.backward(result, seed);
    trial.expect("the gradient of " + op, trial.grad(images), of_x);
  }
}

void try_batch_norm(Trial& trial) {
  constexpr int64_t kChannels = 3;
  constexpr int64_t kPixels = 20;
  constexpr double kCount = 4 * kPixels;
  constexpr double kEpsilon = 1e-5;
  const Table x = Table::varied({4, kChannels, 4, 5}, 0).each([](double v) { return v + 1; });
  const Table seed = Table::varied(x.shape, 5);
  const Table gamma{{kChannels}, {1.5, -0.5, 2}};
  const Table beta{{kChannels}, {0.25, 1, -1}};
  const auto sums = [&](const std::function<double(int64_t, int64_t)>& term) {
    Table totals({kChannels});
    for (int64_t i = 0; i < x.size(); ++i) {
      totals[i / kPixels % kChannels] += term(i, i / kPixels % kChannels);
    }
    return totals;
  };
  const Table mean = sums([&](int64_t i, int64_t /*c*/) { return x[i] / kCount; });
  const Table variance =
      sums([&](int64_t i, int64_t c) { return std::pow(x[i] - mean[c], 2) / kCount; });
  const Table deviation = variance.each([](double v) { return std::sqrt(v + kEpsilon); });
  const auto standard = [&](int64_t i, int64_t c) { return (x[i] - mean[c]) / deviation[c]; };
  const Table of_beta = sums([&](int64_t i, int64_t /*c*/) { return seed[i]; });
  const Table of_gamma = sums([&](int64_t i, int64_t c) { return seed[i] * standard(i, c); });
  Table y(x.shape);
  Table of_x(x.shape);
  for (int64_t i = 0; i < x.size(); ++i) {
    const int64_t c = i / kPixels % kChannels;
    y[i] = standard(i, c) * gamma[c] + beta[c];
    of_x[i] =
        (seed[i] - (of_beta[c] + standard(i, c) * of_gamma[c]) / kCount) * gamma[c] / deviation[c];
  }

  const Array batch = trial.variable(x);
  const Array scales = trial.variable(gamma);
  const Array shifts = trial.variable(beta);
  const Array running_mean = trial.put(Table({kChannels}));
  const Array running_variance = trial.put(Table({kChannels}));
  const Array result = trial.call(
      "batch_norm_train", {batch, running_mean, running_variance, scales, shifts, 0.75, kEpsilon});
  trial.expect("training", result, y);
  trial.expect("the running mean", running_mean, mean.each([](double v) { return v / 4; }));
  trial.expect("the running variance", running_variance,
               variance.each([](double v) { return v / 4 * kCount / (kCount - 1); }));
  trial.backward(result, seed);
  trial.expect("the gradient of x", trial.grad(batch), of_x);
  trial.expect("the gradient of gamma", trial.grad(scales), of_gamma);
  trial.expect("the gradient of beta", trial.grad(shifts), of_beta);
  trial.expect("inference",
               trial.call("batch_norm",
                          {batch, trial.put(mean), trial.put(variance), scales, shifts, kEpsilon}),
               y);
}

void try_softmax(Trial& trial) {
  constexpr int64_t kRows = 5;
  constexpr int64_t kClasses = 70;
  // exp() of this overflows float32, unless the maximum is taken off first.
  constexpr double kOffset = 100;
  const Table x = Table::varied({kRows, kClasses}, 0);
  const Table seed = Table::varied(x.shape, 1);
  Table totals({kRows});
  Table seed_totals({kRows});
  for (int64_t i = 0; i < x.size(); ++i) {
    totals[i / kClasses] += std::exp(x[i]);
    seed_totals[i / kClasses] += seed[i];
  }
  Table y(x.shape);
  Table of_x(x.shape);
  for (int64_t i = 0; i < x.size(); ++i) {
    y[i] = std::exp(x[i]) / totals[i / kClasses];
    of_x[i] = seed[i] - y[i] * seed_totals[i / kClasses];
  }
  const Array scores = trial.variable(x.each([](double v) { return v + kOffset; }));
  trial.expect("softmax", trial.call("softmax", {scores}), y, 1e-7);
  const Array logarithms = trial.call("log_softmax", {scores});
  trial.expect("log_softmax", logarithms, y.each([](double v) { return std::log(v); }));
  trial.backward(logarithms, seed);
  trial.expect("the gradient of log_softmax", trial.grad(scores), of_x);
}

void try_optimisers(Trial& trial) {
  constexpr double kRate = 0.1;
  const Table start = Table::varied({301}, 0);
  const Table g = Table::varied(start.shape, 1);
  const Table state = Table::varied(start.shape, 2).each([](double v) { return v + 3; });
  Table plain = start;
  Table with_momentum = start;
  Table with_adam = start;
  Table velocities = state;
  Table means = state;
  Table variances = state;
  for (int64_t i = 0; i < start.size(); ++i) {
    plain[i] -= kRate * g[i];
    velocities[i] = 0.9 * state[i] + kRate * (g[i] + 0.01 * start[i]);
    with_momentum[i] -= velocities[i];
    means[i] = 0.9 * state[i] + 0.1 * g[i];
    variances[i] = 0.99 * state[i] + 0.01 * g[i] * g[i];
    with_adam[i] -= kRate * means[i] / (std::sqrt(variances[i]) + 1e-8);
  }
  const Array grad = trial.put(g);
  Array weight = trial.put(start);
  Trial::run("sgd_update", {weight, grad, tn_arg_none(), kRate});
  trial.expect("SGD", weight, plain);

  weight = trial.put(start);
  const Array velocity = trial.put(state);
  Trial::run("sgd_update", {weight, grad, velocity, kRate, 0.9, 0.01});
  trial.expect("SGD with momentum", weight, with_momentum);
  trial.expect("its velocity", velocity, velocities);

  weight = trial.put(start);
  const Array mean = trial.put(state);
  const Array variance = trial.put(state);
  Trial::run("adam_update", {weight, grad, mean, variance, kRate, 0.9, 0.99});
  trial.expect("Adam", weight, with_adam);
  trial.expect("its mean", mean, means);
  trial.expect("its variance", variance, variances);
}

// A small network learns which row of a noisy image is bright.
void try_training(Trial& trial) {
  constexpr int kImages = 12;
  constexpr int kSide = 4;
  constexpr int kPixels = kSide * kSide;
  constexpr int kFilters = 3;
  constexpr int kSteps = 15;
  const auto small = [](double v) { return v / 8; };
  Table pixels = Table::varied({kImages, 1, kSide, kSide}, 0).each(small);
  Table labels({kImages, 1});
  for (int image = 0; image < kImages; ++image) {
    labels[image] = image % kSide;
    for (int i = 0; i < kSide; ++i) pixels[image * kPixels + image % kSide * kSide + i] += 1;
  }
  const Array images = trial.put(pixels);
  const Array classes = trial.put(labels, TN_INT64);
  const Array filters = trial.variable(Table::varied({kFilters, 1, 3, 3}, 1).each(small));
  const Array weight = trial.variable(Table({kSide, int64_t{kFilters} * kPixels}));

  std::vector<double> losses;
  for (int step = 0; step < kSteps; ++step) {
    Array y = trial.call("convolution", {images, filters, tn_arg_none(), 1, 1});
    y = trial.call("tanh", {trial.call("batch_norm_train", {y})});
    y = trial.call("linear", {trial.call("reshape", {y, Shape{kImages, -1}}), weight});
    y = trial.call("take_along_axis", {trial.call("log_softmax", {y}), classes, 1});
    const Array likelihood = trial.call("mean", {y});
    if (step == 0) trial.expect("the loss of a blank layer", likelihood, {{}, {-std::log(kSide)}});
    losses.push_back(-Trial::read(likelihood)[0]);
    trial.backward(likelihood, {{}, {-1}});
    for (const Array array : {filters, weight}) {
      Trial::run("sgd_update", {array, trial.grad(array), tn_arg_none(), 0.2});
    }
  }
  trial.expect_that(losses.back() >= 0 && losses.back() < losses.front() / 4,
                    "the loss: expected under a quarter of " + std::to_string(losses.front()) +
                        ", actual " + std::to_string(losses.back()));
}

}  // namespace tenon::cli
