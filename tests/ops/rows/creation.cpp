#include <cmath>
#include <numbers>

#include "ops/reference/philox.h"
#include "ops/rows/families.h"

namespace tenon::test {
namespace {

Outcome zeros(const Arguments& args) { return filled(args.dtype(1), args.ints(0), 0); }
Outcome ones(const Arguments& args) { return filled(args.dtype(1), args.ints(0), 1); }
Outcome full(const Arguments& args) { return filled(args.dtype(2), args.ints(0), args.real(1)); }

Tensor progression(tn_dtype dtype, double start, double step, int64_t count) {
  Tensor result{dtype, {count}};
  for (int64_t i = 0; i < count; ++i) {
    const double distance = step * static_cast<double>(i);
    result.values.push_back(start + distance);
    result.magnitudes.push_back(std::fabs(start) + std::fabs(distance));
  }
  return result;
}

Outcome arange(const Arguments& args) {
  const double step = args.real(2, 1);
  const double count = std::fmax(0, std::ceil((args.real(1) - args.real(0)) / step));
  return progression(args.dtype(3, args.common_dtype({0, 1, 2})), args.real(0), step,
                     static_cast<int64_t>(count));
}

Outcome linspace(const Arguments& args) {
  const double intervals = std::fmax(1, args.real(2) - (args.flag(3, true) ? 1 : 0));
  const double step = (args.real(1) - args.real(0)) / intervals;
  return progression(args.dtype(4), args.real(0), step, args.integer(2));
}

Outcome eye(const Arguments& args) {
  const int64_t columns = args.integer(1, args.integer(0));
  Tensor result = filled(args.dtype(3), {args.integer(0), columns});
  for (int64_t i = 0; i < result.size(); ++i) {
    if (i % columns - i / columns == args.integer(2)) result.values[i] = 1;
  }
  return result;
}

uint64_t bits_of(const Arguments& args, int64_t element) {
  const Ints& state = args.items.at(5).integers;
  return random_bits(state[0], state[1], element);
}

Outcome random_uniform(const Arguments& args) {
  const double low = args.real(1, 0);
  const double width = args.real(2, 1) - low;
  Tensor result = filled(args.dtype(3), args.ints(0));
  const int precision = result.dtype == TN_FLOAT64 ? 53 : 24;
  for (int64_t i = 0; i < result.size(); ++i) {
    const double unit = std::ldexp(bits_of(args, i) >> (64 - precision), -precision);
    const double value = low + width * unit;
    result.values[i] = convert(result.dtype, value) < low + width ? value : low;
    result.magnitudes.push_back(std::fabs(low) + width * unit);
  }
  return result;
}

Outcome random_normal(const Arguments& args) {
  // Box and Muller's transform: of each pair, the first gives the radius and the second the angle.
  const auto unit = [&](int64_t element) { return std::ldexp(bits_of(args, element) >> 11, -53); };
  Tensor result = filled(args.dtype(3), args.ints(0));
  for (int64_t i = 0; i < result.size(); ++i) {
    const double radius = args.real(2, 1) * std::sqrt(-2 * std::log1p(-unit(i - i % 2)));
    const double angle = 2 * std::numbers::pi * unit(i - i % 2 + 1);
    result.values[i] = args.real(1, 0) + radius * (i % 2 == 0 ? std::cos(angle) : std::sin(angle));
    result.magnitudes.push_back(std::fabs(args.real(1, 0)) + radius);
  }
  return result;
}

uint64_t high_half_of_product(uint64_t a, uint64_t b) {
  uint64_t high = 0;
  for (int bit = 0; bit < 64; ++bit) {
    const uint64_t addend = (b >> bit & 1) * a;
    high = high / 2 + addend / 2 + (high & addend & 1);
  }
  return high;
}

Outcome random_integers(const Arguments& args) {
  const auto low = static_cast<uint64_t>(args.integer(1));
  const uint64_t range = args.integer(2) - low;
  Tensor result = filled(args.dtype(3, TN_INT64), args.ints(0));
  for (int64_t i = 0; i < result.size(); ++i) {
    result.values[i] = static_cast<int64_t>(low + high_half_of_product(range, bits_of(args, i)));
  }
  return result;
}

Row constant(const char* op, Outcome (*reference)(const Arguments&)) {
  const Argument here = tested_device();
  return {.op = op,
          .reference = reference,
          .examples = {{ints({2, 3}), dtype(), here},
                       {ints({}), dtype(), here},
                       {ints({2, 0}), dtype(), here},
                       {5, none(), here}},
          .stress = {{ints({7, 30011}), dtype(), here}},
          .refusals = {{{ints({2, -3})}, {"-3"}}},
          .differentiable = false};
}

}  // namespace

Rows creation_rows() {
  const Argument here = tested_device();
  const Argument seeded = generator(0x0123456789abcdef);
  const Argument before_carry = generator(7, 0xfffffffd);
  return {
      constant("zeros", zeros),
      constant("ones", ones),
      {.op = "full",
       .reference = full,
       .examples = {{ints({2, 3}), 1, dtype(), here},
                    {ints({}), true, dtype(), here},
                    {ints({0}), 0, dtype(), here},
                    {ints({19}), 0.1, none(), here},
                    {ints({3}), 0.1, dtype(TN_FLOAT64), here},
                    {ints({3}), -0.0, none(), here},
                    {ints({3}), kNaN, dtype(TN_FLOAT16), here},
                    {ints({3}), -kInfinity, dtype(TN_BFLOAT16), here},
                    {ints({3}), -128, dtype(TN_INT8), here}},
       .stress = {{ints({7, 30011}), 1, dtype(), here}},
       .refusals = {{{ints({2}), 300, dtype(TN_UINT8)}, {"300", "uint8"}},
                    {{ints({2}), -1, dtype(TN_UINT8)}, {"-1", "uint8"}},
                    {{ints({2}), kNaN, dtype(TN_INT32)}, {"int32"}},
                    {{ints({2}), 1e19, dtype(TN_INT64)}, {"int64"}}},
       .differentiable = false},
      {.op = "arange",
       .reference = arange,
       .examples = {{0, 37, 1, dtype(), here},
                    {100, 3, -7, dtype(), here},
                    {5, 5, 1, dtype(), here},
                    {5, 2, none(), none(), here},
                    {-3, 4, none(), none(), here},
                    {0, 1, 0.1, none(), here},
                    {-1.5, 2, 0.3, dtype(TN_FLOAT64), here}},
       .stress = {{-7, 200001, 1, none(), here}, {0.5, 20000, 0.1, none(), here}},
       .refusals = {{{0, 5, 0}, {"step"}}, {{0, kInfinity}, {"inf"}}, {{kNaN, 1}, {"nan"}}},
       .ulps = 1,
       .differentiable = false},
      {.op = "linspace",
       .reference = linspace,
       .examples = {{0, 72, 37, true, dtype(), here},
                    {8, 0, 4, false, dtype(), here},
                    {2, 3, 1, true, dtype(), here},
                    {2, 3, 0, true, dtype(), here},
                    {-0.3, 1.7, 23, none(), none(), here},
                    {-0.3, 1.7, 23, false, dtype(TN_FLOAT64), here}},
       .stress = {{-1, 3, 200001, true, none(), here}},
       .refusals = {{{0, 1, -2}, {"-2"}}},
       .ulps = 2,
       .differentiable = false},
      {.op = "eye",
       .reference = eye,
       .examples = {{3, none(), none(), dtype(), here},
                    {3, 5, 1, dtype(), here},
                    {5, 3, -3, none(), here},
                    {2, 2, 7, none(), here},
                    {2, 2, INT64_MIN, none(), here},
                    {0, 3, 0, none(), here}},
       .stress = {{401, 503, 17, dtype(), here}},
       .refusals = {{{-2}, {"-2"}}},
       .differentiable = false},
      {.op = "random_uniform",
       .reference = random_uniform,
       .examples = {{ints({3, 7}), none(), none(), dtype(), here, seeded},
                    {ints({37}), -2, 6, dtype(), here, before_carry},
                    {ints({}), 0, 1, none(), here, seeded},
                    {ints({0, 2}), 0, 1, dtype(), here, seeded}},
       .stress = {{ints({200001}), 0, 1, dtype(), here, seeded}},
       .refusals = {{{ints({2}), 3, 2}, {"3", "2"}}, {{ints({2}), 0, kInfinity}, {"inf"}}},
       .ulps = 1,
       .takes = Takes::kFloats,
       .differentiable = false},
      {.op = "random_normal",
       .reference = random_normal,
       .examples = {{ints({3, 7}), none(), none(), dtype(), here, seeded},
                    {ints({37}), -2, 0.5, dtype(), here, before_carry},
                    {ints({}), 3, 0, none(), here, seeded},
                    {ints({0, 2}), 0, 1, dtype(), here, seeded}},
       .stress = {{ints({200001}), 0, 1, dtype(), here, seeded}},
       .refusals = {{{ints({2}), 0, -1.5}, {"-1.5"}}},
       .ulps = 4,
       .takes = Takes::kFloats,
       .differentiable = false},
      {.op = "random_integers",
       .reference = random_integers,
       .examples = {{ints({3, 7}), 0, 2, dtype(), here, seeded},
                    {ints({37}), -5, 1000, none(), here, before_carry},
                    {ints({37}), INT64_MIN, INT64_MAX, none(), here, seeded},
                    {ints({37}), -128, 128, dtype(TN_INT8), here, seeded},
                    {ints({}), 3, 4, none(), here, seeded},
                    {ints({0, 2}), 0, 1, dtype(), here, seeded}},
       .stress = {{ints({200001}), 0, 1000003, none(), here, seeded}},
       .refusals = {{{ints({2}), 3, 3}, {"3"}},
                    {{ints({2}), -5, 3, dtype(TN_UINT8)}, {"-5", "uint8"}},
                    {{ints({2}), 0, 257, dtype(TN_UINT8)}, {"256", "uint8"}}},
       .differentiable = false},
  };
}

}  // namespace tenon::test
