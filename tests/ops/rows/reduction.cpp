#include <cmath>

#include "ops/reference/lanes.h"
#include "ops/rows/families.h"

namespace tenon::test {
namespace {

struct Reduced {
  double value;
  double magnitude = 0;
};
using Reducer = Reduced (*)(const Values& lane);
using ResultDtype = tn_dtype (*)(tn_dtype input);

tn_dtype same(tn_dtype dtype) { return dtype; }

tn_dtype boolean(tn_dtype /*input*/) { return TN_BOOL; }
tn_dtype int64(tn_dtype /*input*/) { return TN_INT64; }

Reduced sum(const Values& lane) { return {total(lane), total_magnitude(lane)}; }

Reduced mean(const Values& lane) {
  const auto count = static_cast<double>(lane.size());
  return {total(lane) / count, total_magnitude(lane) / count};
}

Reduced product(const Values& lane) {
  long double result = 1;
  double roundings = 0;
  for (const double factor : lane) {
    result *= factor;
    roundings += std::fabs(factor) == 1 ? 0 : 1;
  }
  const auto value = static_cast<double>(result);
  return {value, std::fabs(value) * roundings};
}

/// The first NaN, or else the first largest of `sign` times the lane.
template <int sign>
Reduced arg_extreme(const Values& lane) {
  size_t best = 0;
  for (size_t i = 1; i < lane.size() && !std::isnan(lane[best]); ++i) {
    if (std::isnan(lane[i]) || sign * lane[i] > sign * lane[best]) best = i;
  }
  return {static_cast<double>(best)};
}

template <int sign>
Reduced extreme(const Values& lane) {
  return {lane[static_cast<size_t>(arg_extreme<sign>(lane).value)]};
}

size_t count_true(const Values& lane) {
  size_t count = 0;
  for (const double value : lane) count += value != 0 ? 1 : 0;
  return count;
}

Reduced all(const Values& lane) { return {count_true(lane) == lane.size() ? 1.0 : 0.0}; }
Reduced any(const Values& lane) { return {count_true(lane) > 0 ? 1.0 : 0.0}; }

Reference reducing(Reducer reducer, ResultDtype result_dtype) {
  return [=](const Arguments& args) {
    const Tensor& x = args.tensor(0);
    const Lanes lanes(x.shape, args.ints(1, count_to(x.rank())));
    Tensor result{result_dtype(x.dtype), args.flag(2) ? lanes.with_ones : lanes.other_axes};
    for (int64_t lane = 0; lane < lanes.count; ++lane) {
      const Reduced reduced = reducer(lanes.values(x, lane));
      result.values.push_back(reduced.value);
      result.magnitudes.push_back(reduced.magnitude);
    }
    return result;
  };
}

using Calls = std::vector<Call>;

Calls operator+(Calls calls, const Calls& more) {
  for (const Call& call : more) calls.push_back(call);
  return calls;
}

/// What argmax can take too: one axis or all, none of them empty.
Calls single_axis_examples(Range range = {}) {
  const Argument x = input({2, 3, 2}, range);
  return {{x},
          {x, 0},
          {x, -1, true},
          {x, none(), true},
          {input({2, 3, 2, 4}, range), 1},
          {input({3, 1}, range), 1},
          {input({}, range)},
          {input({0, 3}, range), 1}};
}

Calls examples(Range range = {}) {
  const Argument image = input({2, 3, 2, 2}, range);
  return single_axis_examples(range) + Calls{{image, ints({2, 3})},
                                             {image, ints({-1, 0, 2}), true},
                                             {input({2, 3}, range), ints({})}};
}

Calls long_lanes() { return {{input({2, 37}), 1}, {input({37, 2}), 0}}; }
Calls empty_lanes() { return {{input({2, 0, 3}), 1}, {input({0})}}; }

Calls stress(const char* op, bool several_axes) {
  Calls calls{{input({200003})},
              {input({3, 40009}), 1},
              {input({40009, 3}), 0},
              {input({263, 401}), 0},
              {input({10007, 10}), 1}};
  if (several_axes) calls.push_back({input({5, 19, 31, 35}), ints({0, 2, 3})});
  Random random(op);
  for (int i = 0; i < 12; ++i) {
    Shape shape(random.integer(1, 5));
    for (int64_t& extent : shape) extent = random.integer(1, 9);
    shape[random.index(shape.size())] = random.integer(1, 70);
    Ints axes;
    for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
      if (random.one_in(2)) axes.push_back(axis);
    }
    const Argument one_axis = random.integer(0, std::ssize(shape) - 1);
    calls.push_back({input(shape), several_axes ? ints(axes) : one_axis, random.one_in(2)});
  }
  return calls;
}

/// Lanes in which one element, at most, decides the answer.
Calls nearly_constant(double usual) {
  Values values(6 * 20011, usual);
  for (const size_t at : {0, 2 * 20011 - 1, 3 * 20011 + 10007}) values[at] = 1 - usual;
  return {
      {given({6, 20011}, values), 1}, {given({20011, 6}, values), 0}, {given({6, 20011}, values)}};
}

/// Mostly signs, so that the product neither overflows nor gathers many roundings.
Argument long_product() {
  Random random("long product");
  Values factors(100003);
  for (double& factor : factors) {
    factor = random.pick({-1, 1}) * (random.one_in(5000) ? random.real(0.5, 2) : 1);
  }
  return given({std::ssize(factors)}, factors, TN_FLOAT32);
}

/// Long enough for the kernels that read integers as they are stored.
Calls stored_integers() {
  Calls calls;
  for (const tn_dtype dtype : {TN_UINT8, TN_INT32, TN_INT64}) {
    const int64_t high = dtype == TN_UINT8 ? 255 : INT32_MAX;
    const int64_t low = dtype == TN_UINT8 ? 0 : INT32_MIN;
    calls.push_back({indices({131, 1101}, low, high, dtype), 0});
    calls.push_back({indices({5, 2201}, low, high, dtype), 1});
  }
  return calls;
}

Row summing(const char* op, Reducer reducer, ResultDtype result_dtype) {
  const Argument x = input({2, 3});
  return {.op = op,
          .reference = reducing(reducer, result_dtype),
          .examples = examples() + long_lanes() + empty_lanes(),
          .stress = stress(op, true) + stored_integers(),
          .refusals = {{{x, 2}, {"2"}}, {{x, -3}, {"-3"}}, {{x, ints({1, -1})}, {"1"}}},
          .ulps = 2};
}

Row extremum(const char* op, Reducer reducer) {
  return {
      .op = op,
      .reference = reducing(reducer, same),
      .examples = examples() + long_lanes() +
                  Calls{{special_values()},
                        {given({2}, {-kInfinity, -kInfinity})},
                        {given({2}, {kInfinity, kInfinity})}},
      .stress = stress(op, true) + stored_integers(),
      .refusals = {
          {{input({2, 0}), 1}, {"(2, 0)"}}, {{input({0})}, {"(0"}}, {{input({2, 3}), 2}, {"2"}}}};
}

Row arg_extremum(const char* op, Reducer reducer) {
  return {.op = op,
          .reference = reducing(reducer, int64),
          .examples = single_axis_examples() + long_lanes() +
                      Calls{{given({5}, {1, kNaN, 3, kNaN, 0})},
                            {given({2}, {-kInfinity, -kInfinity})},
                            {given({2}, {kInfinity, kInfinity})}},
          .stress = stress(op, false) + nearly_constant(0) + nearly_constant(1),
          .refusals = {{{input({2, 0}), 1}, {"(2, 0)"}}, {{input({2, 3}), -3}, {"-3"}}},
          .differentiable = false};
}

Row logical(const char* op, Reducer reducer, double identity) {
  return {.op = op,
          .reference = reducing(reducer, boolean),
          .examples = examples() + empty_lanes() +
                      Calls{{special_values(2), 1}, {given({3, 2}, {0, 0, 0, 0.5, -1, 1}), 1}},
          .stress = nearly_constant(identity),
          .refusals = {{{input({2, 3}), 2}, {"2"}}},
          .differentiable = false};
}

}  // namespace

Rows reduction_rows() {
  const Range near_one{0.99, 1.01, true};
  return {
      summing("sum", sum, total_dtype),
      summing("mean", mean, floating_or_float32),
      {.op = "prod",
       .reference = reducing(product, total_dtype),
       .examples = examples({0.5, 1.5, true}) + empty_lanes() +
                   Calls{{given({3, 3}, {2, 0, 3, 0, 0, 1, 1, 2, 3}), 1}},
       .stress = {{input({5003, 21}, near_one), 1},
                  {input({21, 5003}, near_one), 0},
                  {long_product()}},
       .refusals = {{{input({2, 3}), 2}, {"2"}}},
       .ulps = 0.5},
      extremum("max", extreme<1>),
      extremum("min", extreme<-1>),
      arg_extremum("argmax", arg_extreme<1>),
      arg_extremum("argmin", arg_extreme<-1>),
      logical("all", all, 1),
      logical("any", any, 0),
  };
}

}  // namespace tenon::test
