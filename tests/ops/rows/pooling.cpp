#include <algorithm>
#include <cmath>

#include "ops/reference/windows.h"
#include "ops/rows/families.h"

namespace tenon::test {
namespace {

/// Appends one window's result, given the plane that it slides over.
using Pooler = void (*)(const Arguments&, const double* plane, const Windows::Window&,
                        Tensor& result);

void largest(const Arguments& /*args*/, const double* plane, const Windows::Window& window,
             Tensor& result) {
  double best = -kInfinity;
  for (const Windows::Tap& tap : window.taps) {
    if (std::isnan(plane[tap.input]) || plane[tap.input] > best) best = plane[tap.input];
  }
  result.values.push_back(best);
  result.magnitudes.push_back(0);
}

void average(const Arguments& args, const double* plane, const Windows::Window& window,
             Tensor& result) {
  const auto count =
      static_cast<double>(args.flag(5, true) ? window.padded_size : std::ssize(window.taps));
  double sum = 0;
  double magnitude = 0;
  for (const Windows::Tap& tap : window.taps) {
    sum += plane[tap.input];
    magnitude += std::fabs(plane[tap.input]);
  }
  result.values.push_back(sum / count);
  result.magnitudes.push_back(magnitude / count);
}

template <Pooler pooler>
Outcome pool(const Arguments& args) {
  const Tensor& x = args.tensor(0);
  const Ints window = args.ints(1);
  const Windows windows(x.shape,
                        {window, args.ints(2, window), args.ints(3, {0}), {1}, args.flag(4)});
  Tensor result{x.dtype, windows.result_shape(x.shape[0], x.shape[1])};
  for (int64_t plane = 0; plane < x.shape[0] * x.shape[1]; ++plane) {
    for (const Windows::Window& each : windows.windows) {
      pooler(args, &x.values[plane * windows.input_size], each, result);
    }
  }
  return result;
}

/// Of the same arguments as the others, with p after them.
void lp_norm(const Arguments& args, const double* plane, const Windows::Window& window,
             Tensor& result) {
  const double p = args.real(5);
  double sum = 0;
  double magnitude = 0;
  for (const Windows::Tap& tap : window.taps) {
    sum += std::pow(plane[tap.input], p);
    magnitude += std::pow(std::fabs(plane[tap.input]), p);
  }
  result.values.push_back(std::copysign(std::pow(std::fabs(sum), 1 / p), sum));
  result.magnitudes.push_back(std::pow(magnitude, 1 / p));
}

Outcome lp_pool(const Arguments& args) {
  Call call = args.items;
  call.resize(6);
  std::rotate(call.begin() + 1, call.begin() + 2, call.end());
  return pool<lp_norm>({call});
}

template <Pooler pooler>
Outcome global_pool(const Arguments& args) {
  const Shape& shape = args.tensor(0).shape;
  const Argument window = ints(Ints(shape.begin() + 2, shape.end()));
  const Argument p = args.has(1) ? args.items[1] : none();
  Outcome outcome = pool<pooler>({{args.items[0], window, none(), none(), none(), p}});
  outcome.results[0].shape.resize(2);
  return outcome;
}

/// Lists the inputs of each bin, and pools them as a window with no padding.
template <Pooler pooler>
Outcome adaptive_pool(const Arguments& args) {
  const Tensor& x = args.tensor(0);
  Ints bins = args.ints(1);
  bins.resize(x.rank() - 2, bins[0]);
  Tensor result{x.dtype, {x.shape[0], x.shape[1]}};
  result.shape.insert(result.shape.end(), bins.begin(), bins.end());
  const Shape image(x.shape.begin() + 2, x.shape.end());
  const Ints strides = row_major_strides(image);
  const Ints bin_strides = row_major_strides(bins);
  for (int64_t out = 0; out < size_of(result.shape); ++out) {
    Shape extent;
    int64_t corner = 0;
    for (size_t axis = 0; axis < bins.size(); ++axis) {
      const int64_t bin = out / bin_strides[axis] % bins[axis];
      const int64_t start = bin * image[axis] / bins[axis];
      extent.push_back(((bin + 1) * image[axis] + bins[axis] - 1) / bins[axis] - start);
      corner += start * strides[axis];
    }
    Windows::Window window{};
    window.padded_size = size_of(extent);
    for (const int64_t place : view_offsets(extent, strides, corner)) {
      window.taps.emplace_back().input = place;
    }
    pooler(args, &x.values[out / size_of(bins) * size_of(image)], window, result);
  }
  return result;
}

Row adaptive_pooling(const char* op, const Reference& reference, double ulps) {
  return {.op = op,
          .reference = reference,
          .examples = {{input({1, 2, 5, 4}), ints({3, 2})}, {input({1, 2, 4}), 2}},
          .stress = {{input({2, 5, 13, 17}), 7},
                     {input({2, 11, 101, 31}), ints({3, 9})},
                     {input({2, 3, 3}), 7},
                     {input({1, 2, 4, 5, 3}), ints({2, 3, 1})},
                     {input({0, 2, 5}), 2}},
          .refusals = {{{input({1, 2, 4}), 0}, {"size", "0"}},
                       {{input({1, 2, 0}), 1}, {"(1, 2, 0)"}},
                       {{input({4, 4}), 2}, {"(4, 4)"}}},
          .ulps = ulps,
          .takes = Takes::kFloats};
}

Call random_pooling(Random& random) {
  const int64_t spatial_rank = random.pick({1, 2, 2, 3});
  Shape x{random.integer(1, 3),
          random.one_in(2) ? random.integer(1, 20) : random.integer(1, 130 / spatial_rank)};
  Ints window, stride, padding;
  for (int64_t axis = 0; axis < spatial_rank; ++axis) {
    window.push_back(random.integer(1, 4));
    stride.push_back(random.integer(1, 3));
    padding.push_back(random.integer(0, window.back() - 1));
    x.push_back(std::max<int64_t>(1, window.back() - 2 * padding.back()) +
                random.integer(0, 16 / spatial_rank));
  }
  return {input(x), ints(window), ints(stride), ints(padding), random.one_in(2)};
}

Row pooling(const char* op, const Reference& reference) {
  const Argument image = input({2, 2, 5, 4});
  Row row{
      .op = op,
      .reference = reference,
      .examples = {{image, 2},
                   {image, 3, 1, 1},
                   {image, ints({3, 2}), ints({2, 1}), ints({1, 0})},
                   {image, 2, none(), 0, true},
                   {image, 3, 2, 1, true},
                   {input({1, 2, 3, 3}), 2, 2, 1, true},  // a last window would hold only padding
                   {image, ints({5, 4})},
                   {input({1, 2, 3}), 4, 4, 3},
                   {input({1, 1, 2, 3}), 3, 2, 2, true},
                   {input({2, 3, 7}), 1, 3},
                   {input({1, 2, 3, 4, 3}), 2, ints({1, 2, 1}), ints({0, 1, 0})},
                   {input({0, 2, 4, 4}), 2},
                   {given({1, 1, 4}, {-kInfinity, -kInfinity, -1, -2}), 2, 1, 1}},
      .stress = {{input({11, 20, 24, 24}), 2}, {input({2, 33, 31, 29}), 3, 2, 1}},
      .refusals = {{{image, 0}, {"window", "0"}},
                   {{image, 7}, {"7"}},
                   {{image, ints({2, 2, 2})}, {"window"}},
                   {{image, 2, 0}, {"stride", "0"}},
                   {{image, 3, 1, 3}, {"padding", "3"}},
                   {{image, 3, 1, -1}, {"padding", "-1"}},
                   {{input({4, 4}), 2}, {"(4, 4)"}}},
      .takes = Takes::kFloats};
  Random random(op);
  for (int i = 0; i < 40; ++i) row.stress.push_back(random_pooling(random));
  return row;
}

Row average_pooling() {
  Row row = pooling("avg_pool", pool<average>);
  row.ulps = 2;
  row.examples.push_back({input({2, 2, 5, 4}), 3, 2, 1, true, false});
  for (size_t i = 2; i < row.stress.size(); i += 2) row.stress[i].emplace_back(false);
  return row;
}

Row lp_pooling() {
  const Argument image = input({1, 2, 5, 4});
  return {.op = "lp_pool",
          .reference = lp_pool,
          .examples = {{image, 2, 2}},
          .stress = {{image, 1, 3, 2, 1, true},
                     {image, 2, 4, 3, 3, true},
                     {input({2, 19, 9, 8}), 2, ints({3, 2}), ints({2, 3}), ints({0, 1}), true},
                     {input({2, 3, 7}, kPositive), 1.5, 3, 1},
                     {input({1, 2, 3, 4, 3}, {-2, -0.5}), 3, 2},
                     {given({1, 1, 4}, {0, 0, 3, 4}), 2, 2},
                     {input({0, 2, 4}), 2, 2}},
          .refusals = {{{image, 0, 2}, {"p is 0"}},
                       {{image, kInfinity, 2}, {"p is inf"}},
                       {{image, 2, 7}, {"7"}}},
          .ulps = 4,
          .takes = Takes::kFloats};
}

Row global_pooling(const char* op, const Reference& reference, double ulps, const Call& rest = {}) {
  const auto on = [&](const Shape& shape) {
    Call call{input(shape)};
    call.insert(call.end(), rest.begin(), rest.end());
    return call;
  };
  return {.op = op,
          .reference = reference,
          .examples = {on({2, 2, 3, 2})},
          .stress = {on({3, 35, 7, 7}), on({2, 3, 1}), on({1, 2, 3, 4, 5}), on({0, 2, 3})},
          .refusals = {{on({2, 3}), {"(2, 3)"}}, {on({2, 3, 0}), {"(2, 3, 0)"}}},
          .ulps = ulps,
          .takes = Takes::kFloats};
}

}  // namespace

Rows pooling_rows() {
  return {pooling("max_pool", pool<largest>),
          average_pooling(),
          lp_pooling(),
          adaptive_pooling("adaptive_max_pool", adaptive_pool<largest>, 0),
          adaptive_pooling("adaptive_avg_pool", adaptive_pool<average>, 3),
          global_pooling("global_max_pool", global_pool<largest>, 0),
          global_pooling("global_avg_pool", global_pool<average>, 2),
          global_pooling("global_lp_pool", global_pool<lp_norm>, 4, {2})};
}

}  // namespace tenon::test
