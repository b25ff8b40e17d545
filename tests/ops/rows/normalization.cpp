#include <cmath>

#include "ops/reference/lanes.h"
#include "ops/rows/families.h"

namespace tenon::test {
namespace {

// Positions shared by batch_norm and batch_norm_train.
constexpr size_t kMean = 1, kVariance = 2, kGamma = 3, kBeta = 4;

Tensor with_magnitudes(Tensor tensor) {
  tensor.magnitudes.resize(tensor.values.size());
  return tensor;
}

double channel_value(const Arguments& args, size_t position, int64_t channel, double fallback) {
  return args.has(position) ? args.tensor(position).values[channel] : fallback;
}

Lanes channels_of(const Tensor& x, int64_t axis) {
  Ints others = count_to(x.rank());
  others.erase(others.begin() + wrap_index(axis, x.rank()));
  return {x.shape, others};
}

struct Moments {
  double mean, variance;
};

Moments moments_of(Values lane) {
  const auto count = static_cast<double>(lane.size());
  const double mean = total(lane) / count;
  for (double& value : lane) value = (value - mean) * (value - mean);
  return {mean, total(lane) / count};
}

/// `mean_size` is what the mean's own rounding error is proportional to.
void normalize_channel(const Arguments& args, const Lanes& channels, int64_t channel,
                       Moments moments, double mean_size, double epsilon, Tensor& result) {
  const double scale =
      channel_value(args, kGamma, channel, 1) / std::sqrt(moments.variance + epsilon);
  const double shift = channel_value(args, kBeta, channel, 0);
  const Values& x = args.tensor(0).values;
  for (int64_t i = 0; i < channels.length; ++i) {
    const int64_t at = channels.offset(channel, i);
    result.values[at] = (x[at] - moments.mean) * scale + shift;
    result.magnitudes[at] = (std::fabs(x[at]) + mean_size) * std::fabs(scale) + std::fabs(shift);
  }
}

Outcome batch_norm(const Arguments& args) {
  const Tensor& x = args.tensor(0);
  const Lanes channels = channels_of(x, args.integer(6, 1));
  Tensor result = with_magnitudes(filled(args.common_dtype({0, 1, 2, 3, 4}), x.shape));
  for (int64_t c = 0; c < channels.count; ++c) {
    const Moments moments{args.tensor(kMean).values[c], args.tensor(kVariance).values[c]};
    normalize_channel(args, channels, c, moments, std::fabs(moments.mean), args.real(5, 1e-5),
                      result);
  }
  return result;
}

Outcome batch_norm_train(const Arguments& args) {
  const Tensor& x = args.tensor(0);
  const Lanes channels = channels_of(x, args.integer(7, 1));
  const double momentum = args.real(5, 0.9);
  const auto count = static_cast<double>(channels.length);
  Outcome outcome = with_magnitudes(filled(args.common_dtype({0, 3, 4}), x.shape));
  for (const size_t position : {kMean, kVariance}) {
    if (args.has(position))
      outcome.written.emplace_back(position, with_magnitudes(args.tensor(position)));
  }
  for (int64_t c = 0; c < channels.count && count > 0; ++c) {
    const Values lane = channels.values(x, c);
    const Moments moments = moments_of(lane);
    const double mean_size = total_magnitude(lane) / count;
    normalize_channel(args, channels, c, moments, mean_size, args.real(6, 1e-5),
                      outcome.results[0]);
    const double unbiased = moments.variance * count / std::fmax(1, count - 1);
    for (auto& [position, running] : outcome.written) {
      const double kept = momentum * running.values[c];
      running.values[c] = kept + (1 - momentum) * (position == kMean ? moments.mean : unbiased);
      running.magnitudes[c] =
          std::fabs(kept) + (1 - momentum) * (position == kMean ? mean_size : unbiased);
    }
  }
  return outcome;
}

/// For a large mean, whose rounding is magnified beyond what the finite differences allow for.
std::vector<Tensor> batch_norm_train_gradients(const Arguments& args, const Tensor& seed) {
  const Tensor& x = args.tensor(0);
  const Lanes channels = channels_of(x, args.integer(7, 1));
  const auto count = static_cast<double>(channels.length);
  Tensor of_x = with_magnitudes(filled(x.dtype, x.shape));
  Tensor of_gamma = with_magnitudes(filled(x.dtype, {channels.count}));
  Tensor of_beta = of_gamma;
  for (int64_t c = 0; c < channels.count && count > 0; ++c) {
    const Values lane = channels.values(x, c);
    const Values seeds = channels.values(seed, c);
    const Moments moments = moments_of(lane);
    const double spread = std::sqrt(moments.variance + args.real(6, 1e-5));
    const double mean_size = total_magnitude(lane) / count / spread;
    Values weighted(lane.size());
    for (size_t i = 0; i < lane.size(); ++i)
      weighted[i] = seeds[i] * (lane[i] - moments.mean) / spread;
    of_beta.values[c] = total(seeds);
    of_beta.magnitudes[c] = total_magnitude(seeds);
    of_gamma.values[c] = total(weighted);
    of_gamma.magnitudes[c] = total_magnitude(weighted) + mean_size * std::fabs(of_beta.values[c]);

    const double scale = channel_value(args, kGamma, c, 1) / spread;
    for (int64_t i = 0; i < channels.length; ++i) {
      const double normal = (lane[i] - moments.mean) / spread;
      const double shared = of_beta.values[c] + normal * of_gamma.values[c];
      const double shared_size = of_beta.magnitudes[c] +
                                 std::fabs(normal) * of_gamma.magnitudes[c] +
                                 mean_size * std::fabs(of_gamma.values[c]);
      const int64_t at = channels.offset(c, i);
      of_x.values[at] = scale * (seeds[i] - shared / count);
      of_x.magnitudes[at] = std::fabs(scale) * (std::fabs(seeds[i]) + shared_size / count);
    }
  }
  std::vector<Tensor> gradients{of_x};
  if (args.has(kGamma)) gradients.push_back(of_gamma);
  if (args.has(kBeta)) gradients.push_back(of_beta);
  return gradients;
}

template <bool logarithm>
Outcome softmax(const Arguments& args) {
  const Tensor& x = args.tensor(0);
  const Lanes lanes(x.shape, {args.integer(1, -1)});
  Tensor result = with_magnitudes(x);
  for (int64_t lane = 0; lane < lanes.count; ++lane) {
    Values terms = lanes.values(x, lane);
    double top = -kInfinity;
    for (const double value : terms) top = std::fmax(top, value);
    for (double& value : terms) value = std::exp(value - top);
    const double sum = total(terms);
    for (int64_t i = 0; i < lanes.length; ++i) {
      const int64_t at = lanes.offset(lane, i);
      const double below = top - x.values[at];
      result.values[at] = logarithm ? -below - std::log(sum) : terms[i] / sum;
      // The distance below the top is rounded before it enters the exponential.
      result.magnitudes[at] =
          logarithm ? 1 - result.values[at] : result.values[at] * (1 + below / 4);
    }
  }
  return result;
}

Row softmax_row(const char* op, const Reference& reference) {
  const Argument x = input({2, 3, 4});
  return {.op = op,
          .reference = reference,
          .examples = {{x},
                       {x, 0},
                       {input({2, 3, 2, 2}), 1},
                       {input({2, 37})},
                       {input({3, 1})},
                       {input({0, 3})},
                       {input({3, 0})},
                       {given({4, 3}, {1000, 999, -1000, -1000, -1001, -1002, 0, -80, -kInfinity,
                                       -kInfinity, -kInfinity, -kInfinity})}},
          .stress = {{input({10007, 10})},
                     {input({67, 1001})},
                     {input({2, 50021})},
                     {input({1001, 67}), 0},
                     {input({3, 21, 31, 33}), 1}},
          .refusals = {{{x, 3}, {"3"}}, {{x, -4}, {"-4"}}},
          .ulps = 4,
          .takes = Takes::kFloats};
}

Call normalizing(const Shape& shape, int64_t axis, const Call& settings, Range range = {}) {
  const Shape channels = select(shape, {axis});
  Call call{input(shape, range), input(channels), input(channels, kPositive), input(channels),
            input(channels)};
  for (const Argument& setting : settings) call.push_back(setting);
  return call;
}

/// `settings` are the arguments between beta and the axis.
std::vector<Call> batch_norm_stress(const char* op, const Call& settings) {
  std::vector<Call> calls{normalizing({8, 16, 32, 31}, 1, {}), normalizing({2, 515, 7, 7}, 1, {}),
                          normalizing({30011, 3}, 1, {}), normalizing({2, 3, 17 * 263}, 1, {})};
  Random random(op);
  for (int i = 0; i < 16; ++i) {
    Shape shape(random.integer(2, 5));
    for (int64_t& extent : shape) extent = random.integer(3, 7);
    const int64_t axis = random.one_in(3) ? random.integer(-2, 0) : 1;
    shape[wrap_index(axis, std::ssize(shape))] = random.integer(1, 130);
    calls.push_back(normalizing(shape, axis, settings));
    calls.back().emplace_back(axis);
  }
  return calls;
}

std::vector<Call> batch_norm_train_stress() {
  std::vector<Call> calls = batch_norm_stress("batch_norm_train", {0.5, 0.01});
  // The mean square less the squared mean would lose this variance entirely. With no momentum, the
  // running variance shows it to a few ulps.
  for (const Shape& shape : {Shape{8, 5, 31, 33}, Shape{64, 19}}) {
    const Argument x = input_of(TN_FLOAT32, shape, {999.9, 1000.1});
    const Argument per_channel = input_of(TN_FLOAT32, {shape[1]});
    calls.push_back({x, per_channel, per_channel, per_channel, per_channel, 0});
  }
  return calls;
}

}  // namespace

Rows normalization_rows() {
  const Argument image = input({3, 2, 3, 4});
  const Argument two = input({2});
  const Argument variance = input({2}, kPositive);
  const Argument five = input({5});
  return {
      {.op = "batch_norm",
       .reference = batch_norm,
       .examples = {normalizing({3, 2, 3, 4}, 1, {}),
                    {image, two, variance},
                    {image, two, variance, none(), two, 0.25},
                    normalizing({4, 3}, 1, {0}),
                    normalizing({2, 3, 4}, -1, {0.25, -1}),
                    normalizing({0, 2, 3}, 1, {})},
       .stress = batch_norm_stress("batch_norm", {0.01}),
       .refusals = {{{image, five, variance}, {"mean", "(5"}},
                    {{image, two, variance, five}, {"gamma", "(5"}},
                    {{image, two, variance, two, two, 0.1, 4}, {"4"}},
                    {{image, two, variance, two, two, -0.5}, {"-0.5"}}},
       .ulps = 3,
       .takes = Takes::kFloats,
       .promotes = true},
      {.op = "batch_norm_train",
       .reference = batch_norm_train,
       .examples = {normalizing({3, 2, 3, 4}, 1, {}),
                    {image},
                    {image, two, variance, two, none(), 0.25, 0.25},
                    {image, none(), none(), none(), two},
                    normalizing({5, 3}, 1, {0.5, 0.25}),
                    normalizing({1, 3}, 1, {0.5, 0.25}),
                    normalizing({2, 3, 4}, -1, {0.5, 0.25, -1}),
                    normalizing({0, 2, 3}, 1, {})},
       .stress = batch_norm_train_stress(),
       .refusals = {{{image, five, variance}, {"running_mean", "(5"}},
                    {{image, two, variance, two, five}, {"beta", "(5"}},
                    {{input({4})}, {"1"}}},
       .ulps = 4,
       .takes = Takes::kFloats,
       .planted = {kNaN},  // an infinity makes the running mean NaN or infinite, by the algorithm
       .gradients = batch_norm_train_gradients},
      softmax_row("softmax", softmax<false>),
      softmax_row("log_softmax", softmax<true>),
  };
}

}  // namespace tenon::test
