#include <algorithm>
#include <cmath>

#include "ops/reference/lanes.h"
#include "ops/rows/families.h"

namespace tenon::test {
namespace {

/// A lane's result, and the size of its terms.
using Statistic = std::pair<double, double> (*)(const Arguments&, const Values& lane);

std::pair<double, double> variance(const Arguments& args, const Values& lane) {
  const auto count = static_cast<double>(lane.size());
  const double mean = total(lane) / count;
  Values squares;
  Values sizes;
  for (const double value : lane) {
    squares.push_back((value - mean) * (value - mean));
    sizes.push_back(std::fabs(value - mean) * (std::fabs(value) + std::fabs(mean)));
  }
  const double divisor = std::max(count - static_cast<double>(args.integer(3)), 0.0);
  return {total(squares) / divisor, total(sizes) / divisor};
}

std::pair<double, double> deviation(const Arguments& args, const Values& lane) {
  const auto [square, size] = variance(args, lane);
  return {std::sqrt(square), square == 0 ? 0 : size / std::sqrt(square)};
}

std::pair<double, double> logsumexp(const Arguments& /*args*/, const Values& lane) {
  long double sum = 0;
  for (const double value : lane) sum += std::exp(static_cast<long double>(value));
  const auto result = static_cast<double>(std::log(sum));
  return {result, std::fabs(result) + 1 + std::log(static_cast<double>(lane.size() + 1))};
}

template <Statistic statistic>
Outcome over_lanes(const Arguments& args) {
  const Tensor& x = args.tensor(0);
  Ints axes = args.ints(1, count_to(x.rank()));
  for (int64_t& axis : axes) axis = wrap_index(axis, x.rank());
  const Lanes lanes(x.shape, axes);
  Tensor result{x.dtype, args.flag(2) ? lanes.with_ones : lanes.other_axes};
  for (int64_t lane = 0; lane < lanes.count; ++lane) {
    const auto [value, magnitude] = statistic(args, lanes.values(x, lane));
    result.values.push_back(value);
    result.magnitudes.push_back(magnitude);
  }
  return result;
}

Row statistic_row(const char* op, const Reference& reference) {
  return {.op = op,
          .reference = reference,
          .examples = {{input({2, 3, 4})}, {input({2, 3, 4}), ints({0, -1}), true}},
          .stress = {{input({5, 70, 9}), 1}, {input({0, 3}), 1}, {input({3, 0}), 1}},
          .refusals = {{{input({2, 3}), 2}, {"2"}}},
          .ulps = 4,
          .takes = Takes::kFloats};
}

Row spread_row(const char* op, const Reference& reference) {
  Row row = statistic_row(op, reference);
  row.examples.push_back({input({2, 5}), 1, false, 1});
  row.stress.push_back({input_of(TN_FLOAT32, {2, 300}, {20, 24}), 1});
  row.refusals.push_back({{input({3}), none(), false, -1}, {"ddof", "-1"}});
  return row;
}

Row logsumexp_row() {
  Row row = statistic_row("logsumexp", over_lanes<logsumexp>);
  row.examples.push_back({input({})});
  row.stress.push_back({given({2, 2}, {500, 501, -500, -501}), 1});
  row.stress.push_back({given({2, 2}, {-kInfinity, -kInfinity, -kInfinity, 1}), 1});
  return row;
}

Outcome clip_by_global_norm(const Arguments& args) {
  Values squares;
  tn_dtype dtype = TN_FLOAT32;
  for (const Tensor& array : args.items[0].tensors) {
    for (const double value : array.values) squares.push_back(value * value);
    if (array.dtype == TN_FLOAT64) dtype = TN_FLOAT64;
  }
  const double norm = std::sqrt(total(squares));
  Outcome outcome;
  for (Tensor array : args.items[0].tensors) {
    for (double& value : array.values) value *= norm <= args.real(1) ? 1 : args.real(1) / norm;
    outcome.results.push_back(array);
  }
  outcome.results.push_back({dtype, {}, {norm}});
  return outcome;
}

}  // namespace

Rows statistics_rows() {
  const Argument arrays = list_of({input({2, 3}), input({}), input({4})});
  return {spread_row("var", over_lanes<variance>),
          spread_row("std", over_lanes<deviation>),
          logsumexp_row(),
          {.op = "clip_by_global_norm",
           .reference = clip_by_global_norm,
           .examples = {{arrays, 0.5}, {arrays, 100}},
           .stress = {{list_of({input({33, 70}), input({0, 2}), input({129})}), 1}},
           .refusals = {{{arrays, 0}, {"max_norm", "0"}}, {{list_of({}), 1}, {"at least one"}}},
           .ulps = 4,
           .takes = Takes::kFloats}};
}

}  // namespace tenon::test
