// Which values a rejection method gives is its own affair, so those rows keep to parameters that
// leave no choice. api/samplers_test.cpp tests the distributions.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "ops/reference/philox.h"
#include "ops/rows/families.h"

namespace tenon::test {
namespace {

constexpr uint64_t kSeed = 0x0123456789abcdef;

Outcome random_permutation(const Arguments& args) {
  Ints order = count_to(args.integer(0));
  std::ranges::sort(order, {}, [](int64_t i) { return random_bits(kSeed, 0, i); });
  return Tensor{args.dtype(1, TN_INT64), {args.integer(0)}, Values(order.begin(), order.end())};
}

Outcome random_multinomial(const Arguments& args) {
  const Values& chances = args.tensor(1).values;
  Shape shape = args.ints(2);
  shape.push_back(std::ssize(chances));
  Tensor counts = filled(TN_INT64, shape);
  const int64_t certain = std::find(chances.begin(), chances.end() - 1, 1) - chances.begin();
  for (int64_t i = certain; i < counts.size(); i += shape.back()) counts.values[i] = args.real(0);
  return counts;
}

/// Zeros, in the shape and dtype of the samples for that many parameters.
template <size_t kParameters>
Outcome zero_samples(const Arguments& args) {
  const Tensor& last = args.tensor(kParameters - 1);
  Shape shape = broadcast_shapes(args.tensor(0).shape, last.shape);
  for (const int64_t size : args.ints(kParameters)) shape.push_back(size);
  const tn_dtype common = floating_or_float32(promote(args.tensor(0).dtype, last.dtype));
  return filled(args.dtype(kParameters + 1, common), shape);
}

double standard_normal(int64_t element) {
  const auto unit = [](int64_t i) {
    return static_cast<double>(random_bits(kSeed, 0, i) >> 11) * 0x1p-53;
  };
  const double radius = std::sqrt(-2 * std::log(1 - unit(element & ~1)));
  const double angle = 2 * std::numbers::pi * unit(element | 1);
  return radius * (element % 2 == 0 ? std::cos(angle) : std::sin(angle));
}

Outcome sample_normal(const Arguments& args) {
  Tensor samples = zero_samples<2>(args).results[0];
  const Shape shape = broadcast_shapes(args.tensor(0).shape, args.tensor(1).shape);
  const Values means = broadcast(args.tensor(0), shape).values;
  const Values deviations = broadcast(args.tensor(1), shape).values;
  for (int64_t i = 0; i < samples.size(); ++i) {
    const int64_t parameter = i / size_of(args.ints(2));
    const double offset = deviations[parameter] * standard_normal(i);
    samples.values[i] = means[parameter] + offset;
    samples.magnitudes.push_back(std::fabs(means[parameter]) + std::fabs(offset));
  }
  return samples;
}

}  // namespace

Rows samplers_rows() {
  const Argument here = tested_device();
  const Argument seeded = generator(kSeed);
  const Argument nothing = indices({2}, 0, 0, kTestedDtype);
  const Argument scales = input({2}, kPositive);
  return {
      {.op = "random_permutation",
       .reference = random_permutation,
       .examples = {{19, dtype(), here, seeded}},
       .stress = {{5003, none(), here, seeded},
                  {0, none(), here, seeded},
                  {1, none(), here, seeded}},
       .refusals = {{{-1}, {"-1"}},
                    {{257, dtype(TN_UINT8)}, {"256", "uint8"}},
                    {{3000, dtype(TN_FLOAT16)}, {"3000", "float16"}}},
       .takes = Takes::kNumbers,
       .differentiable = false},
      {.op = "random_multinomial",
       .reference = random_multinomial,
       .examples = {{7, given({2}, {1, 0}), ints({2})}},
       .stress = {{1'000'000, given({5}, {0, 0, 1, 0, 0}), ints({2, 3})},
                  {5, given({3}, {0, 0, 0})},
                  {5, given({1}, {1})},
                  {0, given({2}, {0, 1})},
                  {5, given({2}, {0, 1}), ints({0})}},
       .refusals = {{{-1, given({1}, {1})}, {"-1"}},
                    {{1, given({3}, {0.75, 0.5, 0})}, {"1.25"}},
                    {{1, given({2}, {-0.5, 1})}, {"-0.5"}},
                    {{1, given({2}, {kNaN, 1})}, {"nan"}},
                    {{1, input({2, 2})}, {"vector", "(2, 2)"}}},
       .differentiable = false},
      {.op = "sample_normal",
       .reference = sample_normal,
       .examples = {{input({2, 1}), scales, ints({3}), none(), seeded}},
       .stress = {{input({19}), input({}, kPositive), ints({7, 11}), dtype(TN_FLOAT64), seeded},
                  {input({}), input({}, kPositive), none(), none(), seeded},
                  {input({0, 2}), scales, ints({3}), none(), seeded}},
       .refusals = {{{scales, given({2}, {1, -2})}, {"stddev", "-2"}},
                    {{input({3}), scales}, {"(3", "(2"}},
                    {{scales, scales, none(), dtype(TN_INT32)}, {"int32"}}},
       .ulps = 4},
      {.op = "sample_gamma",
       .reference = zero_samples<2>,
       .examples = {{nothing, scales}},
       .stress = {{nothing, input({3, 1}, kPositive), ints({5, 7})},
                  {nothing, scales, ints({0}), dtype(TN_FLOAT16)}},
       .refusals = {{{given({2}, {1, -2}), scales}, {"alpha", "-2"}},
                    {{scales, given({2}, {kNaN, -3})}, {"scale", "-3"}},
                    {{scales, scales, ints({-1})}, {"negative"}}}},
      {.op = "sample_poisson",
       .reference = zero_samples<1>,
       .examples = {{nothing, ints({3})}},
       .stress = {{nothing, ints({0})}, {nothing, none(), dtype(TN_INT64)}},
       .refusals = {{{given({2}, {1, -2})}, {"rate", "-2"}},
                    {{given({}, {1e19}), none(), dtype(TN_INT64)}, {"1e18"}},
                    {{scales, none(), dtype(TN_INT8)}, {"int8"}}},
       .differentiable = false},
  };
}

}  // namespace tenon::test
