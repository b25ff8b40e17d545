#include "ops/reference/products.h"

#include <algorithm>

#include "ops/rows/families.h"

namespace tenon::test {
namespace {

/// Of the sum of the terms' sizes. Rounding errors of mixed signs stay below this at any length.
constexpr double kSumOfProductsUlps = 4;

/// Mostly just under, at or just over a multiple of a vector or a register tile.
int64_t awkward_size(Random& random) {
  if (random.one_in(3)) return random.integer(1, 130);
  return std::max<int64_t>(1,
                           random.pick({1, 4, 6, 8, 16, 32, 48, 64, 128}) + random.integer(-1, 1));
}

std::vector<Call> matmul_stress() {
  std::vector<Call> calls{
      {input({197, 301}), input({301, 139})}, {input({7, 4099}), input({4099, 19})},
      {input({3, 17}), input({17, 5003})},    {input({5003, 17}), input({17, 3})},
      {input({401, 523}), input({523})},      {input({523}), input({523, 401})},
      {input({100003}), input({100003})},     {input({301, 5, 7}), input({301, 7, 9})}};
  // A few rows, with B cut along its depth and across its columns.
  calls.push_back({input({3, 301}), input({301, 1031})});
  calls.push_back({input({2, 61}), input({61, 4201})});
  calls.push_back({input({3, 4, 4203}), input({3, 4203, 33})});
  Random random("matmul shapes");
  for (int i = 0; i < 40; ++i) {
    const int64_t inner = awkward_size(random);
    Shape a{awkward_size(random), inner};
    Shape b{inner, awkward_size(random)};
    if (random.one_in(3)) a.insert(a.begin(), random.pick({1, 3}));
    if (random.one_in(3)) b.insert(b.begin(), random.pick({1, 3}));
    calls.push_back({input(a), input(b)});
  }
  return calls;
}

std::vector<Call> linear_stress() {
  std::vector<Call> calls{{input({128, 784}), input({67, 784}), input({67})},
                          {input({1, 1031}), input({257, 1031}), input({257})}};
  calls.push_back({input({3, 4203}), input({37, 4203}), input({37})});
  Random random("linear shapes");
  for (int i = 0; i < 12; ++i) {
    const int64_t inputs = awkward_size(random);
    const int64_t outputs = awkward_size(random);
    calls.push_back({input({random.integer(1, 3), awkward_size(random), inputs}),
                     input({outputs, inputs}), random.one_in(3) ? none() : input({outputs})});
  }
  return calls;
}

Call random_convolution(Random& random) {
  constexpr int64_t kMostProducts = 2'000'000;
  const int64_t spatial_rank = random.pick({1, 2, 2, 2, 3});
  const bool depthwise = random.one_in(5);
  const int64_t groups = depthwise ? awkward_size(random) : random.pick({1, 1, 1, 2, 3});
  const int64_t depth = depthwise ? 1 : (awkward_size(random) + groups - 1) / groups;
  const int64_t per_group =
      depthwise ? random.pick({1, 1, 2}) : (awkward_size(random) + groups - 1) / groups;
  Shape x{random.integer(1, 3), groups * depth};
  Shape weight{groups * per_group, depth};
  Ints stride, padding, dilation;
  int64_t positions = x[0];
  for (int64_t axis = 0; axis < spatial_rank; ++axis) {
    weight.push_back(random.pick({1, 2, 3, 3, 3, 5}));
    stride.push_back(random.pick({1, 1, 1, 2, 3}));
    padding.push_back(random.pick({0, 0, 1, 1, 2, 4}));
    dilation.push_back(random.pick({1, 1, 1, 2, 3}));
    const int64_t needed = dilation.back() * (weight.back() - 1) + 1 - 2 * padding.back();
    x.push_back(std::max<int64_t>(1, needed) + random.integer(0, 24 / spatial_rank));
    positions *= (x.back() - needed) / stride.back() + 1;
  }
  if (positions * size_of(weight) > kMostProducts) return random_convolution(random);
  const Argument bias = random.one_in(2) ? none() : input({weight[0]});
  return {input(x), input(weight), bias, ints(stride), ints(padding), ints(dilation), groups};
}

/// 3x3 and 5x5 windows without strides over many channels, with tiles that the image does not fill.
Call random_tiled_convolution(Random& random) {
  constexpr int64_t kMostProducts = 6'000'000;
  const int64_t side = random.pick({3, 5});
  const Shape weight{15 + awkward_size(random), 15 + awkward_size(random), side, side};
  const Shape x{random.integer(1, 5), weight[1], random.integer(side, 30),
                random.integer(side, 30)};
  if (x[0] * x[2] * x[3] * size_of(weight) > kMostProducts) return random_tiled_convolution(random);
  const Argument bias = random.one_in(2) ? none() : input({weight[0]});
  return {input(x), input(weight), bias, 1,
          ints({random.integer(0, side - 1), random.integer(0, side - 1)})};
}

std::vector<Call> convolution_stress() {
  // The kinds of layer that real networks have, and so that fast paths are written for.
  std::vector<Call> calls{{input({5, 1, 28, 28}), input({20, 1, 5, 5}), input({20})},
                          {input({3, 20, 12, 12}), input({50, 20, 5, 5}), input({50})},
                          {input({3, 3, 32, 32}), input({16, 3, 3, 3}), none(), 1, 1},
                          {input({1, 3, 45, 47}), input({33, 3, 7, 7}), none(), 2, 3},
                          {input({3, 16, 32, 32}), input({16, 16, 3, 3}), none(), 1, 1},
                          {input({2, 64, 9, 7}), input({64, 64, 3, 3}), input({64}), 1, 1},
                          {input({2, 32, 16, 16}), input({64, 32, 3, 3}), none(), 2, 1},
                          {input({2, 130, 4, 4}), input({129, 130, 3, 3}), none(), 1, 1},
                          {input({2, 300, 7, 7}), input({70, 300, 1, 1})},
                          {input({2, 32, 16, 16}), input({64, 32, 1, 1}), none(), 2},
                          {input({2, 67, 29, 31}), input({67, 1, 3, 3}), input({67}), 1, 1, 1, 67},
                          {input({1, 2, 20011}), input({3, 2, 9}), none(), 1, 4}};
  Random random("convolution shapes");
  for (int i = 0; i < 80; ++i) calls.push_back(random_convolution(random));
  for (int i = 0; i < 16; ++i) calls.push_back(random_tiled_convolution(random));
  // Outputs much smaller than their inputs; more channels than one product sums over; many tiles.
  calls.push_back({input({7, 17, 9, 11}), input({21, 17, 5, 5}), none(), 1, ints({0, 1})});
  calls.push_back({input({7, 17, 6, 10}), input({21, 17, 3, 3})});
  calls.push_back({input({1, 301, 8, 7}), input({19, 301, 3, 3}), input({19}), 1, 1});
  calls.push_back({input({9, 17, 15, 16}), input({291, 17, 3, 3}), none(), 1, 1});
  // Along one axis: each length of piece, several pieces, and dilations.
  calls.push_back({input({3, 77, 43}), input({75, 77, 3}), input({75}), 1, 1});
  calls.push_back({input({1, 57, 1, 127}), input({59, 57, 1, 4}), none(), 1, ints({0, 3})});
  calls.push_back({input({1, 47, 135, 1}), input({45, 47, 5, 1}), input({45}), 1, 0, 2});
  calls.push_back({input({2, 33, 71}), input({35, 33, 7}), none(), 1, 9, 3});
  calls.push_back({input({1, 32, 130}), input({33, 32, 11}), input({33}), 1, 5});
  calls.push_back({input({3, 18, 53, 62}), input({17, 18, 3, 3}), input({17}), 1, 1});
  return calls;
}

}  // namespace

Rows product_rows() {
  const Argument image = input({2, 2, 5, 4});
  const Argument filters = input({3, 2, 3, 2});
  return {
      {.op = "matmul",
       .reference = matmul,
       .examples = {{input({3, 4}), input({4, 5})},
                    {input({4}), input({4})},
                    {input({4}), input({2, 4, 3})},
                    {input({2, 3, 4}), input({4})},
                    {input({2, 3, 4}), input({4, 2})},
                    {input({2, 1, 2, 3}), input({3, 3, 2})},
                    {input({3, 1}), input({1, 4})},
                    {input({2, 0}), input({0, 3})},
                    {input({0, 2}), input({2, 3})},
                    {input({0, 2, 3}), input({3, 2})}},
       .stress = matmul_stress(),
       .refusals = {{{input({2, 3}), input({4, 5})}, {"(2, 3)", "(4, 5)"}},
                    {{input({2, 2, 3}), input({5, 3, 2})}, {"(2, 2, 3)", "(5, 3, 2)"}},
                    {{input({}), input({2})}, {"()"}}},
       .ulps = kSumOfProductsUlps,
       .promotes = true,
       .gradients = matmul_gradients},
      {.op = "linear",
       .reference = linear,
       .examples = {{input({3, 4}), input({5, 4}), input({5})},
                    {input({4}), input({2, 4}), input({2})},
                    {input({2, 3, 2, 4}), input({3, 4})},
                    {input({0, 4}), input({2, 4}), input({2})},
                    {input({3, 0}), input({2, 0}), input({2})},
                    {input({3, 4}), input({0, 4})}},
       .stress = linear_stress(),
       .refusals = {{{input({2, 3}), input({4, 5})}, {"(2, 3)", "(4, 5)"}},
                    {{input({2, 3}), input({4, 3}), input({5})}, {"(5"}},
                    {{input({2, 3}), input({3})}, {"(3"}},
                    {{input({}), input({1, 1})}, {"()"}}},
       .ulps = kSumOfProductsUlps,
       .promotes = true,
       .gradients = linear_gradients},
      {.op = "convolution",
       .reference = convolution,
       .examples = {{image, filters, input({3})},
                    {image, filters, none(), ints({2, 1}), ints({1, 2}), ints({1, 2})},
                    {input({1, 4, 4, 3}), input({6, 2, 2, 2}), input({6}), 1, 1, 1, 2},
                    {input({2, 3, 4, 4}), input({3, 1, 3, 3}), none(), 2, 1, 1, 3},
                    {input({2, 3, 3, 3}), input({3, 3, 1, 1})},
                    {input({2, 2, 9}), input({3, 2, 2}), input({3}), 4, 3},
                    {input({1, 2, 3, 4, 3}), input({2, 2, 2, 3, 1}), none(), ints({1, 2, 1}), 1},
                    {input({0, 2, 5, 4}), filters, input({3})}},
       .stress = convolution_stress(),
       .refusals = {{{image, input({3, 4, 3, 2})}, {"(2, 2, 5, 4)", "(3, 4, 3, 2)"}},
                    {{image, input({3, 2, 3})}, {"(2, 2, 5, 4)", "(3, 2, 3)"}},
                    {{image, input({3, 2, 7, 2})}, {"7"}},
                    {{image, input({3, 2, 0, 2})}, {"0"}},
                    {{input({2, 2}), input({3, 2})}, {"(2, 2)"}},
                    {{image, filters, input({4})}, {"(4"}},
                    {{image, filters, none(), 0}, {"stride", "0"}},
                    {{image, filters, none(), ints({1, 1, 1})}, {"stride"}},
                    {{image, filters, none(), 1, -1}, {"padding", "-1"}},
                    {{image, filters, none(), 1, 0, 0}, {"dilation", "0"}},
                    {{image, filters, none(), 1, 0, 1, 0}, {"group", "0"}},
                    {{image, input({3, 1, 3, 2}), none(), 1, 0, 1, 2}, {"group", "3"}}},
       .ulps = kSumOfProductsUlps,
       .takes = Takes::kFloats,
       .promotes = true,
       .gradients = convolution_gradients,
       .uses_cudnn = true},
  };
}

}  // namespace tenon::test
