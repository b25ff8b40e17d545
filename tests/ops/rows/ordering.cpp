#include <algorithm>
#include <cmath>
#include <map>

#include "ops/reference/lanes.h"
#include "ops/rows/families.h"

namespace tenon::test {
namespace {

bool is_less(double a, double b) { return std::isnan(b) ? !std::isnan(a) : a < b; }

/// The first `count` elements of each lane in order, and the places that they came from.
Outcome leading(const Tensor& x, int64_t axis, int64_t count, bool descending) {
  Shape shape = x.shape;
  shape[wrap_index(axis, x.rank())] = count;
  const Lanes from(x.shape, {axis});
  const Lanes to(shape, {axis});
  Outcome outcome(filled(x.dtype, shape));
  outcome.results.push_back(filled(TN_INT64, shape));
  for (int64_t lane = 0; lane < from.count; ++lane) {
    const Values keys = from.values(x, lane);
    const double* key = keys.data();
    Ints order = count_to(from.length);
    std::stable_sort(order.data(), order.data() + order.size(), [&](int64_t a, int64_t b) {
      return descending ? is_less(key[b], key[a]) : is_less(key[a], key[b]);
    });
    for (int64_t i = 0; i < count; ++i) {
      outcome.results[0].values[to.offset(lane, i)] = key[order[i]];
      outcome.results[1].values[to.offset(lane, i)] = static_cast<double>(order[i]);
    }
  }
  return outcome;
}

template <size_t kResult>
Outcome sorting(const Arguments& args) {
  const Tensor& x = args.tensor(0);
  const int64_t axis = args.integer(1, -1);
  return leading(x, axis, x.shape[wrap_index(axis, x.rank())], args.flag(2)).results[kResult];
}

Outcome top_k(const Arguments& args) {
  return leading(args.tensor(0), args.integer(2, -1), args.integer(1), args.flag(3, true));
}

Outcome unique(const Arguments& args) {
  const Tensor& given = args.tensor(0);
  const Tensor x = args.has(1) ? given : Tensor{given.dtype, {given.size()}, given.values};
  const int64_t axis = wrap_index(args.integer(1), x.rank());
  Ints others = count_to(x.rank());
  others.erase(others.begin() + axis);
  const Lanes slices(x.shape, others);
  const auto precedes = [](const Values& a, const Values& b) {
    return std::lexicographical_compare(a.begin(), a.end(), b.begin(), b.end(), is_less);
  };
  std::map<Values, Ints, decltype(precedes)> places;
  for (int64_t i = 0; i < slices.count; ++i) places[slices.values(x, i)].push_back(i);

  Shape shape = x.shape;
  shape[axis] = std::ssize(places);
  const Lanes distinct(shape, others);
  Outcome outcome(filled(x.dtype, shape));
  Tensor inverse = filled(TN_INT64, args.has(1) ? Shape{slices.count} : given.shape);
  Tensor counts{TN_INT64, {shape[axis]}};
  for (const auto& [slice, sources] : places) {
    const int64_t number = counts.size();
    for (int64_t i = 0; i < slices.length; ++i)
      outcome.results[0].values[distinct.offset(number, i)] = slice[i];
    for (const int64_t source : sources) inverse.values[source] = static_cast<double>(number);
    counts.values.push_back(static_cast<double>(sources.size()));
  }
  outcome.results.push_back(inverse);
  outcome.results.push_back(counts);
  return outcome;
}

/// `first` is the position of the axes, which keepdims follows.
Outcome quantile(const Arguments& args, double q, size_t first) {
  const Tensor& x = args.tensor(0);
  const Lanes lanes(x.shape, args.ints(first, count_to(x.rank())));
  Tensor result{floating_or_float32(x.dtype),
                args.flag(first + 1) ? lanes.with_ones : lanes.other_axes};
  const double place = q * static_cast<double>(lanes.length - 1) / 100;
  const double share = place - std::floor(place);
  for (int64_t lane = 0; lane < lanes.count; ++lane) {
    Values values = lanes.values(x, lane);
    std::sort(values.data(), values.data() + values.size(), is_less);
    const double low = values[std::llround(std::floor(place))];
    const double high = values[std::llround(std::ceil(place))];
    const double between = share == 0 ? low : (1 - share) * low + share * high;
    result.values.push_back(std::isnan(values.back()) ? kNaN : between);
    result.magnitudes.push_back(std::fabs(low) + std::fabs(high));
  }
  return result;
}

/// Lines that are hard on buckets and on a running selection: sizes far apart, many ties, NaNs, and
/// runs in which every element is a new best.
Argument uneven_lines(tn_dtype dtype) {
  constexpr int64_t kLength = 3001;
  Random random("uneven lines");
  Values values;
  for (int64_t i = 0; i < 4 * kLength; ++i) {
    const double any = std::exp2(random.real(-100, 100)) * random.pick({-1, 1});
    const double lines[] = {random.pick({any, any, 1 + any * 0x1p-110, 0.0, -0.0, kInfinity, kNaN}),
                            std::floor(static_cast<double>(i) / 3), static_cast<double>(-i), 5};
    values.push_back(convert(dtype, lines[i / kLength]));
  }
  return given({4, kLength}, values, dtype);
}

}  // namespace

Rows ordering_rows() {
  const Argument x = input({2, 3, 4});
  const Argument ties = given({8}, {1, 0, kNaN, -0.0, 1, kNaN, 0, kInfinity});
  const std::vector<Call> examples{
      {x},    {x, 1, true},   {input({37, 2}), 0}, {input({2, 0}), 1}, {input({0, 2})},
      {ties}, {ties, 0, true}};
  const std::vector<Refusal> refusals{{{input({})}, {"axis"}}, {{x, 3}, {"3"}}};
  return {
      {.op = "sort",
       .reference = sorting<0>,
       .examples = examples,
       .stress = {{input({67, 131}), 0, true}, {input_of(TN_FLOAT64, {3, 101})}},
       .refusals = refusals,
       .ranks_elements = true},
      {.op = "argsort",
       .reference = sorting<1>,
       .examples = examples,
       .stress = {{input({10007})},
                  {uneven_lines(TN_FLOAT32)},
                  {uneven_lines(TN_FLOAT64), 1, true},
                  {indices({4099}, -(int64_t{1} << 52), int64_t{1} << 52)},
                  {indices({3, 1031}, 0, 9, kTestedDtype), 1, true}},
       .refusals = refusals,
       .differentiable = false},
      {.op = "top_k",
       .reference = top_k,
       .examples =
           {{x, 2}, {x, 1, 1}, {x, 1, 0, false}, {x, 0}, {input({0, 2}), 1}, {ties, 1}, {ties, 5}},
       .stress = {{input({33, 101}), 5},
                  {input({1201, 3, 5}), 70, 0, false},
                  {input({5, 307}), 200},
                  {indices({7, 1031}, 0, 9), 1, 1, false},
                  {uneven_lines(TN_FLOAT32), 7},
                  {uneven_lines(TN_FLOAT64), 300, 1, false}},
       .refusals = {{{x, 5}, {"5", "4"}}, {{x, -1}, {"-1"}}, {{input({}), 1}, {"axis"}}},
       .ranks_elements = true},
      {.op = "unique",
       .reference = unique,
       .examples = {{indices({3, 4}, 0, 4, kTestedDtype)},
                    {indices({9, 3}, 0, 1, kTestedDtype), 0},
                    {input({2, 3, 2}), -2},
                    {ties},
                    {input({})},
                    {input({0, 2})},
                    {input({3, 0}), 0}},
       .stress = {{indices({2003}, 0, 200, kTestedDtype)},
                  {indices({7, 301}, 0, 1, kTestedDtype), 1}},
       .refusals = {{{x, 3}, {"3"}}},
       .differentiable = false,
       .planted = {kNaN}},
      {.op = "percentile",
       .reference = [](const Arguments& args) { return quantile(args, args.real(1), 2); },
       .examples = {{x, 30.0},
                    {x, 85.0, ints({0, -1}), true},
                    {x, 100, 1},
                    {input({5}), 0},
                    {input({}), 40}},
       .stress = {{input({41, 53}), 99.5, 0},
                  {input({3, 2003}), 3.3, 1},
                  {indices({5, 1030}, 0, 9), 40, 1}},
       .refusals = {{{x, 101}, {"101"}}, {{x, kNaN}, {"nan"}}, {{input({2, 0}), 5}, {"(2, 0)"}}},
       .ulps = 1,
       .ranks_elements = true},
      {.op = "median",
       .reference = [](const Arguments& args) { return quantile(args, 50, 1); },
       .examples = {{x}, {x, 1, true}, {input({0, 2}), 1}},
       .stress = {{input({10006})}, {input({301, 9}), 0}},
       .refusals = {{{x, ints({1, 1})}, {"1"}}},
       .ulps = 1,
       .ranks_elements = true},
  };
}

}  // namespace tenon::test
