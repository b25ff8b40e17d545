// Attention, RMS norm, and the layers that have their last steps joined to them.
#include <cmath>
#include <numbers>

#include "ops/reference/attention.h"
#include "ops/reference/products.h"
#include "ops/rows/families.h"

namespace tenon::test {
namespace {

Outcome rms_norm(const Arguments& args) {
  const Tensor& x = args.tensor(0);
  const int64_t width = size_of(args.ints(1));
  Tensor result{args.common_dtype({0, 2}), x.shape};
  for (int64_t start = 0; start < x.size(); start += width) {
    long double squares = 0;
    for (int64_t i = 0; i < width; ++i) squares += x.values[start + i] * x.values[start + i];
    const double root = std::sqrt(static_cast<double>(squares / width) + args.real(3, 1e-5));
    for (int64_t i = 0; i < width; ++i) {
      result.values.push_back(x.values[start + i] / root *
                              (args.has(2) ? args.tensor(2).values[i] : 1));
      result.magnitudes.push_back(std::fabs(result.values.back()));
    }
  }
  return result;
}

double activation_by_name(const std::string& name, double x) {
  if (name == "relu") return x <= 0 ? 0 : x;
  if (name == "relu6") return x <= 0 ? 0 : (x >= 6 ? 6 : x);
  if (name == "hard_swish") return x * activation_by_name("relu6", x + 3) / 6;
  if (name == "sigmoid") return 1 / (1 + std::exp(-x));
  if (name == "silu") return x * activation_by_name("sigmoid", x);
  if (name == "tanh") return std::tanh(x);
  if (name == "gelu") return x / 2 * std::erfc(-x / std::numbers::sqrt2);
  if (name != "gelu_tanh") return x;
  return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
}

/// `place` is that of the residual, which the activation follows.
Tensor finished(Tensor y, const Arguments& args, size_t place) {
  if (args.has(place)) {
    const Shape shape = broadcast_shapes(y.shape, args.tensor(place).shape);
    const Tensor sizes = broadcast({y.dtype, y.shape, y.magnitudes}, shape);
    const Tensor residual = broadcast(args.tensor(place), shape);
    y = broadcast(y, shape);
    y.magnitudes = sizes.values;
    for (int64_t i = 0; i < y.size(); ++i) {
      y.values[i] += residual.values[i];
      y.magnitudes[i] += std::fabs(residual.values[i]);
    }
  }
  for (int64_t i = 0; i < y.size(); ++i) {
    y.values[i] = activation_by_name(args.word(place + 1), y.values[i]);
    y.magnitudes[i] += std::fabs(y.values[i]);
  }
  return y;
}

Outcome fused_linear(const Arguments& args) { return finished(linear(args).results[0], args, 3); }

Outcome fused_convolution(const Arguments& args) {
  Tensor y = convolution(args).results[0];
  const int64_t pixels = size_of({y.shape.begin() + 2, y.shape.end()});
  for (int64_t i = 0; args.has(7) && i < y.size(); ++i) {
    const double scale = args.tensor(7).values[i / pixels % y.shape[1]];
    const double shift = args.tensor(8).values[i / pixels % y.shape[1]];
    y.values[i] = y.values[i] * scale + shift;
    y.magnitudes[i] = y.magnitudes[i] * std::fabs(scale) + std::fabs(shift);
  }
  Outcome outcome = finished(y, args, 9);
  outcome.gradient_gain = convolution_gradient_gain(args);
  return outcome;
}

/// Weights that keep a layer's sums near 1, where an activation still has its bends.
constexpr Range kSmallWeights{-0.125, 0.125};

/// With a window that keeps the image's size, and everything that can follow.
Call finished_convolution(const Shape& x, int64_t filters, int64_t side, int64_t groups,
                          const char* activation) {
  const Argument vector = input({filters});
  return {input(x),
          input({filters, x[1] / groups, side, side}, kSmallWeights),
          vector,
          1,
          side / 2,
          1,
          groups,
          vector,
          vector,
          input({x[0], filters, x[2], x[3]}),
          activation != nullptr ? word(activation) : none()};
}

Call attending(const Shape& heads, int64_t group, int64_t queries, int64_t keys, int64_t width,
               int64_t value_width, const Call& settings = {}) {
  const auto array = [&](int64_t times, int64_t steps, int64_t last) {
    Shape shape = heads;
    if (!shape.empty()) shape.back() *= times;
    shape.insert(shape.end(), {steps, last});
    return input(shape);
  };
  Call call{array(group, queries, width), array(1, keys, width), array(1, keys, value_width)};
  for (const Argument& setting : settings) call.push_back(setting);
  return call;
}

Argument flags(const Shape& shape) { return indices(shape, 0, 1, TN_BOOL); }

Row attention_row() {
  const Argument seeded = generator(11, 5);
  const Argument heads = input({2, 3, 4});
  return {
      .op = "attention",
      .reference = attention,
      .examples = {attending({2, 1}, 2, 3, 4, 2, 3), attending({}, 1, 3, 2, 3, 2, {input({3, 2})}),
                   attending({2}, 1, 3, 3, 2, 2, {flags({2, 3, 3}), false, 0.5}),
                   attending({1}, 2, 2, 3, 2, 2, {none(), false, none(), 0.25, 0, seeded})},
      .stress = {attending({2}, 1, 3, 4, 2, 2, {none(), true}),
                 attending({2, 3}, 1, 37, 45, 19, 23, {input({2, 1, 1, 45})}),
                 // Several blocks of keys, bands of rows, and tasks.
                 attending({1}, 2, 131, 531, 8, 17, {flags({131, 531})}),
                 attending({2}, 3, 101, 301, 5, 3, {none(), true, none(), 0, 200}),
                 attending({}, 1, 290, 290, 3, 2, {none(), true, -0.25, 0.5, -7, seeded}),
                 attending({1, 2}, 4, 1, 263, 64, 64, {none(), true, none(), 0, INT64_MAX}),
                 attending({2}, 1, 5, 7, 4, 4, {flags({5, 1})}),
                 attending({1}, 1, 2, 3, 4, 4, {none(), false, none(), 1, 0, seeded}),
                 // Too wide for the CPU's kernel.
                 attending({1}, 2, 5, 6, 401, 3, {flags({6}), true, none(), 0.5, 1, seeded}),
                 attending({2}, 1, 3, 0, 4, 2), attending({2}, 1, 0, 3, 4, 2),
                 attending({0, 2}, 2, 3, 3, 4, 2), attending({2}, 1, 3, 2, 0, 2)},
      .refusals = {{{heads, input({2, 3, 5}), heads}, {"widths", "(2, 3, 5)"}},
                   {{heads, heads, input({2, 5, 4})}, {"only in width", "(2, 5, 4)"}},
                   {{input({3, 3, 4}), heads, heads}, {"heads", "(3, 3, 4)"}},
                   {{input({3, 4}), heads, heads}, {"rank", "(3, 4)"}},
                   {{input({2, 1, 3, 4}), input({3, 1, 3, 4}), input({3, 1, 3, 4})}, {"batch"}},
                   {{heads, heads, heads, input({3, 4})}, {"mask", "(3, 4)", "(2, 3, 3)"}},
                   {{heads, heads, heads, indices({3}, 0, 1)}, {"mask", "int64"}},
                   {{heads, heads, heads, none(), false, none(), 1.5}, {"dropout", "1.5"}},
                   {{heads, heads, heads, none(), false, none(), 0, 2}, {"causal_offset", "2"}}},
      .ulps = 4,
      .takes = Takes::kFloats,
      .promotes = true,
      .planted = {kNaN},  // an infinite query may give its scores either sign
      .gradients = attention_gradients};
}

}  // namespace

Rows transformer_rows() {
  const Argument table = input({4, 3});
  const Argument image = input({1, 2, 3, 3});
  const Argument filters = input({2, 2, 2, 2});
  return {
      attention_row(),
      {.op = "rms_norm",
       .reference = rms_norm,
       .examples = {{input({2, 3, 4}), ints({3, 4}), input({3, 4})},
                    {input({3, 7}), 7, none(), 0.25}},
       .stress = {{input({5, 13, 70}), 70, input({70})},
                  {input({2, 9001}), 9001},
                  {input({2, 1032}), 1032, input({1032})},
                  {input({601, 3}), 3, input({3})},
                  {input({0, 3}), 3, input({3})},
                  {input({3, 0}), 0, input({0})}},
       .refusals = {{{table, 4}, {"(4)", "(4, 3)"}},
                    {{table, 3, input({4})}, {"gamma", "(4)", "(3)"}},
                    {{table, 3, none(), -1}, {"epsilon", "-1"}}},
       .ulps = 4,
       .takes = Takes::kFloats,
       .promotes = true},
      {.op = "fused_linear",
       .reference = fused_linear,
       .examples = {{input({2, 2, 3}), table, input({4}), input({2, 2, 4}), word("tanh")},
                    {input({3}), table, none(), input({2, 1})}},
       .stress = {{input({3, 7, 33}), input({37, 33}, kSmallWeights), input({37}), input({7, 1}),
                   word("gelu")},
                  {input({2, 65}), input({35, 65}, kSmallWeights), none(), input({35}),
                   word("silu")},
                  {input({9, 5}), input({3, 5}), input({3}), none(), word("gelu_tanh")},
                  {input({0, 3}), table, none(), input({4}), word("relu")},
                  {input({2, 0}), input({3, 0}), input({3}), none(), word("sigmoid")}},
       .refusals = {{{table, table, none(), input({3})}, {"(3)", "(4, 4)"}},
                    {{table, table, none(), none(), word("exp")}, {"exp", "relu", "gelu"}},
                    {{input({2, 5}), table}, {"(2, 5)", "(4, 3)"}}},
       .ulps = 4,
       .takes = Takes::kFloats,
       .planted = {kNaN}},
      {.op = "fused_convolution",
       .reference = fused_convolution,
       .examples = {finished_convolution({1, 2, 3, 3}, 3, 3, 1, "silu"),
                    {image, filters, none(), 1, 0, 1, 1, none(), none(), input({2, 1, 1})}},
       // Plain, grouped, depthwise, and Winograd's method in both of its arrangements. The rounding
       // of that method would move an activation's slope by more than the differences allow for.
       .stress = {finished_convolution({2, 5, 9, 7}, 19, 1, 1, "tanh"),
                  finished_convolution({1, 6, 5, 7}, 9, 3, 3, "sigmoid"),
                  finished_convolution({2, 19, 6, 9}, 19, 3, 19, "silu"),
                  finished_convolution({2, 16, 15, 14}, 17, 3, 1, nullptr),
                  finished_convolution({1, 16, 7, 8}, 35, 3, 1, nullptr)},
       .refusals = {{{image, filters, none(), 1, 0, 1, 1, input({2})}, {"scale and shift"}},
                    {{image, filters, none(), 1, 0, 1, 1, input({3}), input({3})}, {"(3)", "(2)"}}},
       .ulps = 4,
       .takes = Takes::kFloats,
       .planted = {kNaN},
       .uses_cudnn = true},
  };
}

}  // namespace tenon::test
