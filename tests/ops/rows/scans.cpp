#include <algorithm>
#include <cmath>

#include "ops/reference/lanes.h"
#include "ops/rows/families.h"

namespace tenon::test {
namespace {

template <bool kMultiplies>
Outcome running(const Arguments& args) {
  Tensor result = args.tensor(0);
  if (!args.has(1)) result.shape = {result.size()};
  const tn_dtype dtype = args.dtype(2, total_dtype(result.dtype));
  if (!is_floating(dtype)) result = cast(result, dtype);
  result.dtype = dtype;
  result.magnitudes = result.values;
  const Lanes lanes(result.shape, {args.integer(1)});
  for (int64_t lane = 0; lane < lanes.count; ++lane) {
    long double so_far = kMultiplies ? 1 : 0;
    double sizes = 0;
    for (int64_t i = 0; i < lanes.length; ++i) {
      const int64_t at = lanes.offset(lane, i);
      const double next = result.values[at];
      so_far = kMultiplies ? so_far * next : so_far + next;
      sizes += std::fabs(next);
      result.values[at] = static_cast<double>(so_far);
      result.magnitudes[at] =
          kMultiplies ? std::fabs(result.values[at]) * static_cast<double>(i + 1) : sizes;
    }
  }
  return result;
}

/// By the binomial coefficients, where the engine subtracts again and again.
Outcome diff(const Arguments& args) {
  const Tensor& x = args.tensor(0);
  const int64_t n = args.integer(1, 1);
  const int64_t axis = wrap_index(args.integer(2, -1), x.rank());
  Shape shape = x.shape;
  shape[axis] = std::max<int64_t>(shape[axis] - n, 0);
  const Ints strides = row_major_strides(x.shape);
  Tensor result{x.dtype, shape};
  for (const int64_t start : view_offsets(shape, strides)) {
    double weight = n % 2 == 0 ? 1 : -1;
    Values terms;
    for (int64_t k = 0; k <= n; ++k) {
      terms.push_back(weight * x.values[start + k * strides[axis]]);
      weight = -weight * static_cast<double>(n - k) / static_cast<double>(k + 1);
    }
    result.values.push_back(x.dtype == TN_BOOL ? std::fmod(total(terms), 2) : total(terms));
    result.magnitudes.push_back(total_magnitude(terms));
  }
  return result;
}

}  // namespace

Rows scans_rows() {
  const Argument x = input({2, 3, 4});
  const Range near_one{0.99, 1.01, true};
  return {
      {.op = "cumsum",
       .reference = running<false>,
       .examples = {{x},
                    {x, 1},
                    {input({2, 35}), -1},
                    {input({})},
                    {input({2, 0}), 1},
                    {input({1, 3}), 0},
                    {input({5}), 0, dtype(TN_FLOAT64)},
                    {input({5}, kPositive), 0, dtype(TN_INT8)}},
       .stress = {{input({40009})}, {input({1031, 5}), 0}, {input({3, 35, 301}), 1}},
       .refusals = {{{x, 3}, {"3"}}, {{x, 0, dtype(TN_COMPLEX64)}, {"complex64"}}},
       .ulps = 2},
      {.op = "cumprod",
       .reference = running<true>,
       .examples = {{x, 1},
                    {input({2, 3})},
                    {input({})},
                    {input({2, 0}), 1},
                    {given({4, 4}, {0, 2, 3, 1, 2, 0, 3, 2, 2, 0, 3, 0, 1, 2, 3, 0}), 1}},
       .stress = {{input_of(TN_FLOAT32, {1031, 3}, near_one), 0},
                  {input_of(TN_FLOAT64, {3, 70}, near_one), 1}},
       .refusals = {{{x, -4}, {"-4"}}},
       .ulps = 0.5},
      {.op = "diff",
       .reference = diff,
       .examples = {{x}, {x, 2, 1}, {x, 0}, {x, 3, 0}, {input({0, 3})}},
       .stress = {{input({67, 131}), 3, 0}},
       .refusals = {{{x, -1}, {"-1"}}, {{input({})}, {"axis"}}},
       .ulps = 2},
  };
}

}  // namespace tenon::test
