#include <algorithm>
#include <cmath>

#include "ops/rows/families.h"

namespace tenon::test {
namespace {

/// A sum, and the size of its terms.
struct Sum {
  double value, magnitude;
};

Sum term(double value) { return {value, std::fabs(value)}; }
Sum operator+(Sum a, Sum b) { return {a.value + b.value, a.magnitude + b.magnitude}; }
Sum operator*(double factor, Sum a) { return {factor * a.value, std::fabs(factor) * a.magnitude}; }

/// `first` is the position of weight_decay, which rescale and clip follow.
Sum prepared_gradient(const Arguments& args, size_t first, int64_t i) {
  const double clip = args.real(first + 2, -1);
  double gradient = args.tensor(1).values[i] * args.real(first + 1, 1);
  if (clip >= 0) gradient = std::clamp(gradient, -clip, clip);
  const double decay = args.real(first, 0);
  return term(gradient) + term(decay * args.tensor(0).values[i]);
}

Outcome writing(const Arguments& args, std::initializer_list<size_t> positions) {
  Outcome outcome;
  for (const size_t position : positions) {
    if (!args.has(position)) continue;
    outcome.written.emplace_back(position, Tensor{args.tensor(0).dtype, args.tensor(0).shape});
  }
  return outcome;
}

void append(Outcome& outcome, size_t which, Sum sum) {
  outcome.written[which].second.values.push_back(sum.value);
  outcome.written[which].second.magnitudes.push_back(sum.magnitude);
}

Outcome sgd_update(const Arguments& args) {
  Outcome outcome = writing(args, {0, 2});
  for (int64_t i = 0; i < args.tensor(0).size(); ++i) {
    Sum velocity = args.real(3) * prepared_gradient(args, 5, i);
    if (args.has(2)) {
      velocity = velocity + term(args.real(4, 0) * args.tensor(2).values[i]);
      append(outcome, 1, velocity);
    }
    append(outcome, 0, term(args.tensor(0).values[i]) + -1 * velocity);
  }
  return outcome;
}

Outcome adam_update(const Arguments& args) {
  const double beta1 = args.real(5, 0.9);
  const double beta2 = args.real(6, 0.999);
  Outcome outcome = writing(args, {0, 2, 3});
  for (int64_t i = 0; i < args.tensor(0).size(); ++i) {
    const Sum gradient = prepared_gradient(args, 8, i);
    const Sum square{gradient.value * gradient.value, gradient.magnitude * gradient.magnitude};
    const Sum mean = term(beta1 * args.tensor(2).values[i]) + (1 - beta1) * gradient;
    const Sum variance = term(beta2 * args.tensor(3).values[i]) + (1 - beta2) * square;
    const double rate = args.real(4) / (std::sqrt(variance.value) + args.real(7, 1e-8));
    append(outcome, 0, term(args.tensor(0).values[i] * (1 - args.real(11, 0))) + -rate * mean);
    append(outcome, 1, mean);
    append(outcome, 2, variance);
  }
  return outcome;
}

Sum squared(Sum sum) { return {sum.value * sum.value, sum.magnitude * sum.magnitude}; }

/// The array at `position`, moved toward `next`.
Sum moved(const Arguments& args, size_t position, int64_t i, double kept, Sum next) {
  return term(kept * args.tensor(position).values[i]) + (1 - kept) * next;
}

void descend(Outcome& outcome, const Arguments& args, int64_t i, Sum step) {
  append(outcome, 0, term(args.tensor(0).values[i]) + -1 * step);
}

Outcome nag_update(const Arguments& args) {
  Outcome outcome = writing(args, {0, 2});
  for (int64_t i = 0; i < args.tensor(0).size(); ++i) {
    Sum direction = prepared_gradient(args, 5, i);
    if (args.has(2)) {
      const Sum velocity = term(args.real(4) * args.tensor(2).values[i]) + direction;
      append(outcome, 1, velocity);
      direction = direction + args.real(4) * velocity;
    }
    descend(outcome, args, i, args.real(3) * direction);
  }
  return outcome;
}

Outcome adagrad_update(const Arguments& args) {
  Outcome outcome = writing(args, {0, 2});
  for (int64_t i = 0; i < args.tensor(0).size(); ++i) {
    const Sum gradient = prepared_gradient(args, 5, i);
    const Sum history = term(args.tensor(2).values[i]) + squared(gradient);
    descend(outcome, args, i,
            args.real(3) / std::sqrt(history.value + args.real(4, 1e-8)) * gradient);
    append(outcome, 1, history);
  }
  return outcome;
}

Outcome adadelta_update(const Arguments& args) {
  const double rho = args.real(4, 0.9);
  const double epsilon = args.real(5, 1e-8);
  Outcome outcome = writing(args, {0, 2, 3});
  for (int64_t i = 0; i < args.tensor(0).size(); ++i) {
    const Sum gradient = prepared_gradient(args, 6, i);
    const Sum mean_square = moved(args, 2, i, rho, squared(gradient));
    const Sum step = std::sqrt(args.tensor(3).values[i] + epsilon) /
                     std::sqrt(mean_square.value + epsilon) * gradient;
    descend(outcome, args, i, step);
    append(outcome, 1, mean_square);
    append(outcome, 2, moved(args, 3, i, rho, squared(step)));
  }
  return outcome;
}

Outcome rmsprop_update(const Arguments& args) {
  const double rho = args.real(6, 0.9);
  Outcome outcome = writing(args, {0, 2, 3, 4});
  for (int64_t i = 0; i < args.tensor(0).size(); ++i) {
    const Sum gradient = prepared_gradient(args, 9, i);
    const Sum mean_square = moved(args, 2, i, rho, squared(gradient));
    const Sum mean = args.has(3) ? moved(args, 3, i, rho, gradient) : term(0);
    const double variance = mean_square.value - mean.value * mean.value;
    Sum step = args.real(5) / std::sqrt(variance + args.real(8, 1e-8)) * gradient;
    append(outcome, 1, mean_square);
    if (args.has(3)) {
      step = step + term(args.real(7) * args.tensor(4).values[i]);
      append(outcome, 2, mean);
      append(outcome, 3, step);
    }
    descend(outcome, args, i, step);
  }
  return outcome;
}

Outcome update_loss_scale(const Arguments& args) {
  bool overflowed = false;
  for (const Tensor& gradient : args.items[2].tensors) {
    for (const double value : gradient.values) overflowed = overflowed || !std::isfinite(value);
  }
  double scale = args.tensor(0).values[0];
  double steps = overflowed ? 0 : args.tensor(1).values[0] + 1;
  if (overflowed) scale = std::max(scale / 2, 0x1p-24);
  if (steps >= static_cast<double>(args.integer(3, 2000))) {
    scale = std::min(scale * 2, 0x1p24);
    steps = 0;
  }
  Outcome outcome = filled(TN_BOOL, {}, overflowed ? 1 : 0);
  outcome.written = {{0, filled(TN_FLOAT32, {}, scale)}, {1, filled(TN_INT64, {}, steps)}};
  return outcome;
}

Row loss_scale_row() {
  const auto state = [](double scale, double steps, const Argument& gradient, int interval = 2000) {
    return Call{given({}, {scale}, TN_FLOAT32), given({}, {steps}, TN_INT64),
                list_of({input({2, 3}), gradient}), interval};
  };
  const Argument fine = input({4});
  const Argument count = given({}, {0}, TN_INT64);
  const Argument scale = given({}, {1}, TN_FLOAT32);
  return {.op = "update_loss_scale",
          .reference = update_loss_scale,
          .examples = {state(1024, 5, fine), state(1024, 1999, input({0})),
                       state(1024, 1999, given({2}, {1, kNaN})),
                       state(1024, 5, given({2}, {kInfinity, -kInfinity})),
                       state(0x1p24, 2, fine, 3), state(0x1p-24, 0, given({}, {-kInfinity})),
                       // The sum of these is past float16's range, though neither is.
                       state(8, 0, given({2}, {60000, 60000}))},
          .refusals = {{{count, given({}, {1}, TN_INT64), list_of({fine})}, {"scale", "int64"}},
                       {{scale, given({1}, {0}, TN_INT64), list_of({fine})}, {"good_steps", "(1)"}},
                       {{scale, count, list_of({fine}), 0}, {"interval", "0"}}},
          .takes = Takes::kFloats,
          .differentiable = false,
          .planted = {}};
}

Call adam(const Shape& shape, const Call& settings) {
  Call call{input(shape), input(shape), input(shape), input(shape, kPositive)};
  for (const Argument& setting : settings) call.push_back(setting);
  return call;
}

}  // namespace

Rows update_rows() {
  const Argument w = input({2, 3, 2, 3});
  const Argument large = input({67, 131, 3, 5});
  const Argument squares = input({2, 3, 2, 3}, kPositive);
  const Argument large_squares = input({67, 131, 3, 5}, kPositive);
  const Argument nothing = input({0, 2});
  const Argument three = input({3});
  const Argument fresh = given({3}, {0, 0, 0});
  const Argument broken = given({3}, {kNaN, 1, -kInfinity});
  return {
      loss_scale_row(),
      {.op = "sgd_update",
       .reference = sgd_update,
       .examples = {{w, w, w, 0.1, 0.9, 0.01},
                    {w, w, none(), 0.1, 0, 0.01},
                    {w, w, w, 0.1, 0.9, 0.01, 0.5, 0.3},
                    {given({3}, {1, 2, 3}), three, none(), 0.1},
                    {given({3}, {1, 2, 3}), broken, three, 0.1, 0.9, 0, 1, 2},
                    {input({}), input({}), input({}), 1, 0.5, 0.1, 1, 0},
                    {input({0, 2}), input({0, 2}), none(), 0.1}},
       .stress = {{large, large, large, 0.1, 0.9, 0.01, 0.5, 0.7}, {large, large, none(), 0.1}},
       .refusals = {{{w, three, none(), 0.1}, {"(2, 3, 2, 3)", "(3"}},
                    {{w, w, three, 0.1, 0.9}, {"velocity", "(3"}},
                    {{three, input_of(TN_FLOAT64, {3}), none(), 0.1}, {"float32", "float64"}},
                    {{w, w, none(), 0.1, 0.9}, {"momentum"}}},
       .ulps = 3,
       .takes = Takes::kFloats,
       .differentiable = false},
      {.op = "adam_update",
       .reference = adam_update,
       .examples = {adam({2, 3, 2, 3}, {0.1, 0.8, 0.9, 0.01, 0.02, 0.5, 0.3, 0.05}),
                    {given({3}, {1, 2, 3}), three, fresh, fresh, 0.1},
                    {given({3}, {1, 2, 3}), fresh, fresh, fresh, 0.1},
                    {given({3}, {1, 2, 3}), broken, fresh, fresh, 0.1},
                    adam({}, {0.1, 0.9, 0.999, 1e-8, 0.01}),
                    adam({0, 2}, {0.1})},
       .stress = {adam({67, 131, 3, 5}, {0.01}),
                  adam({100003}, {0.1, 0.8, 0.9, 0.01, 0.02, 0.5, 0.3, 0.05})},
       .refusals = {{{w, three, w, w, 0.1}, {"(2, 3, 2, 3)", "(3"}},
                    {{w, w, w, three, 0.1}, {"variance", "(3"}},
                    {{three, three, input_of(TN_FLOAT16, {3}), three, 0.1},
                     {"float32", "float16"}}},
       .ulps = 4,
       .takes = Takes::kFloats,
       .differentiable = false,
       .planted = {kNaN}},
      {.op = "nag_update",
       .reference = nag_update,
       .examples = {{w, w, w, 0.1, 0.9, 0.01, 0.5, 0.3},
                    {given({3}, {1, 2, 3}), three, none(), 0.1},
                    {nothing, nothing, nothing, 0.1, 0.9, 0.01}},
       .stress = {{large, large, large, 0.1, 0.9}},
       .refusals = {{{w, w, three, 0.1, 0.9}, {"velocity", "(3"}},
                    {{w, w, none(), 0.1, 0.9}, {"momentum"}}},
       .ulps = 3,
       .takes = Takes::kFloats,
       .differentiable = false,
       .planted = {kNaN}},
      {.op = "adagrad_update",
       .reference = adagrad_update,
       .examples = {{w, w, squares, 0.1, 0.01, 0.02, 0.5, 0.3},
                    {given({3}, {1, 2, 3}), three, fresh, 0.1},
                    {given({3}, {1, 2, 3}), fresh, fresh, 0.1}},
       .stress = {{large, large, large_squares, 0.1}},
       .refusals = {{{w, w, three, 0.1}, {"history", "(3"}}, {{w, w, w, kNaN}, {"learning_rate"}}},
       .ulps = 4,
       .takes = Takes::kFloats,
       .differentiable = false,
       .planted = {kNaN}},
      {.op = "adadelta_update",
       .reference = adadelta_update,
       .examples = {{w, w, squares, squares, 0.8, 0.01, 0.02, 0.5, 0.3},
                    {given({3}, {1, 2, 3}), three, fresh, fresh}},
       .stress = {{large, large, large_squares, large_squares}},
       .refusals = {{{w, w, w, three}, {"mean_square_step", "(3"}},
                    {{w, w, w, w, 1.5}, {"rho", "1.5"}}},
       .ulps = 4,
       .takes = Takes::kFloats,
       .differentiable = false,
       .planted = {kNaN}},
      {.op = "rmsprop_update",
       .reference = rmsprop_update,
       .examples = {{w, w, squares, none(), none(), 0.1, 0.8, 0, 0.01, 0.02, 0.5, 0.3},
                    {w, w, squares, input({2, 3, 2, 3}, {-0.4, 0.4}), w, 0.1, 0.8, 0.7, 0.01, 0.02,
                     0.5, 0.3},
                    {given({3}, {1, 2, 3}), three, fresh, none(), none(), 0.1},
                    {given({3}, {1, 2, 3}), three, fresh, fresh, fresh, 0.1}},
       .stress = {{large, large, large_squares, input({67, 131, 3, 5}, {-0.4, 0.4}), large, 0.1,
                   0.9, 0.9}},
       .refusals = {{{w, w, w, w, none(), 0.1}, {"mean and velocity"}},
                    {{w, w, w, none(), none(), 0.1, 0.9, 0.5}, {"momentum"}}},
       .ulps = 4,
       .takes = Takes::kFloats,
       .differentiable = false,
       .planted = {kNaN}},
  };
}

}  // namespace tenon::test
