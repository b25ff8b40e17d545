#include "ops/reference/layers.h"

#include "ops/rows/families.h"

namespace tenon::test {
namespace {

Call random_transposed_convolution(Random& random) {
  const int64_t spatial_rank = random.pick({1, 2, 2, 3});
  const int64_t groups = random.pick({1, 1, 2, 3});
  const int64_t channels = groups * random.pick({1, 2, 5});
  Shape x{random.integer(1, 3), channels};
  Shape weight{channels, random.pick({1, 3, 9})};
  Ints stride, padding, output_padding, dilation;
  for (int64_t axis = 0; axis < spatial_rank; ++axis) {
    x.push_back(random.integer(1, 9 / spatial_rank));
    weight.push_back(random.integer(1, spatial_rank == 3 ? 2 : 4));
    stride.push_back(random.integer(1, 3));
    dilation.push_back(random.pick({1, 1, 2, 3}));
    output_padding.push_back(random.integer(0, std::max(stride.back(), dilation.back()) - 1));
    const int64_t last = (x.back() - 1) * stride.back() + (weight.back() - 1) * dilation.back();
    padding.push_back(random.integer(0, std::min<int64_t>(last / 2, 3)));
  }
  return {input(x),       input(weight), random.one_in(2) ? input({weight[1] * groups}) : none(),
          ints(stride),   ints(padding), ints(output_padding),
          ints(dilation), groups};
}

Row transposed_convolution_row() {
  const Argument x = input({2, 2, 3, 2});
  const Argument weight = input({2, 3, 2, 2});
  Row row{.op = "transposed_convolution",
          .reference = transposed_convolution,
          .examples = {{x, weight, input({3}), 2, 1, 1}, {input({1, 2, 4}), input({2, 1, 3})}},
          .stress = {{input({3, 20, 6, 6}), input({20, 17, 4, 4}), input({17}), 2, 1},
                     {input({2, 19, 5, 4}), input({19, 1, 3, 3}), none(), 2, 1, 1, 1, 19},
                     {input({2, 1, 3}), input({1, 2, 2}), none(), 1, 0, 2, 3},
                     {input({0, 2, 3}), input({2, 3, 2}), input({3})},
                     {input({2, 0, 3}), input({0, 3, 2}), input({3})}},
          .refusals = {{{x, input({3, 2, 2, 2})}, {"channels", "(3, 2, 2, 2)"}},
                       {{x, input({2, 3, 2})}, {"rank", "(2, 3, 2)"}},
                       {{x, weight, input({2})}, {"bias", "(2)", "(3)"}},
                       {{x, weight, none(), 2, 0, 2}, {"output_padding", "2"}},
                       {{x, weight, none(), 1, 2}, {"padding", "(2, 2)"}},
                       {{x, weight, none(), 1, 0, 0, 1, 3}, {"3 groups"}},
                       {{input({2, 2, 0, 2}), weight}, {"(2, 2, 0, 2)"}}},
          .ulps = 4,
          .takes = Takes::kFloats};
  Random random(row.op);
  for (int i = 0; i < 24; ++i) row.stress.push_back(random_transposed_convolution(random));
  return row;
}

}  // namespace

Rows layers_rows() {
  const Argument seeded = generator(5, 11);
  const Argument table = input({4, 3});
  return {
      transposed_convolution_row(),
      {.op = "layer_norm",
       .reference = layer_norm,
       .examples = {{input({2, 3, 4}), ints({3, 4}), input({3, 4}), input({3, 4})},
                    {input({3, 7}), 7, none(), none(), 0.25}},
       .stress = {{input({5, 13, 70}), 70, input({70}), input({70})},
                  {input_of(TN_FLOAT32, {3, 1100}, {20, 24}), 1100},
                  {input({9, 264}), 264, input({264}), input({264})},
                  {input({601, 5}), 5, input({5}), input({5})},
                  {input({9}), 9, none(), input({9})},
                  {input({3, 1}), 1, input({1}), input({1}), 1},
                  {input({0, 3}), 3, input({3}), input({3})},
                  {input({3, 0}), 0, input({0}), input({0})}},
       .refusals = {{{table, 4}, {"(4)", "(4, 3)"}},
                    {{input({}), 1}, {"(1)", "()"}},
                    {{table, 3, input({4})}, {"gamma", "(4)", "(3)"}},
                    {{table, 3, none(), input({1, 3})}, {"beta", "(1, 3)"}},
                    {{table, 3, none(), none(), -1}, {"epsilon", "-1"}}},
       .ulps = 4,
       .takes = Takes::kFloats},
      {.op = "group_norm",
       .reference = group_norm,
       .examples = {{input({2, 4, 3}), 2, input({4}), input({4})}},
       .stress = {{input({3, 18, 7, 5}), 3, input({18}), input({18})},
                  {input({2, 10, 23, 13}), 2, input({10})},
                  {input_of(TN_FLOAT32, {2, 10, 23, 13}, {99, 101}), 2},
                  {input({2, 6}), 1, none(), input({6}), 0.25},
                  {input({0, 4, 3}), 2, input({4})}},
       .refusals = {{{table, 2}, {"3 channels", "2 groups"}},
                    {{table, 0}, {"0 groups"}},
                    {{input({4}), 1}, {"(4)"}},
                    {{table, 3, input({4})}, {"gamma", "(4)", "(3)"}}},
       .ulps = 4,
       .takes = Takes::kFloats},
      {.op = "instance_norm",
       .reference = instance_norm,
       .examples = {{input({1, 2, 2, 3})}},
       .stress = {{input({3, 5, 9, 8}), input({5}), input({5}), 0.5}, {input({2, 0, 3})}},
       .refusals = {{{table, none(), input({4})}, {"beta", "(4)"}}},
       .ulps = 4,
       .takes = Takes::kFloats},
      {.op = "rotary_embedding",
       .reference = rotary_embedding,
       .examples = {{input({2, 3, 4}), input({3, 2}), input({3, 2})},
                    {input({2, 5}), input({2}), input({2}), true}},
       .stress = {{input({2, 3, 9, 34}), input({2, 1, 9, 16}), input({2, 1, 9, 16})},
                  {input({3, 7, 40}), input({7, 20}), input({7, 20}), true},
                  {input({0, 4}), input({2}), input({2})}},
       .refusals = {{{table, input({2}), input({2})}, {"(2)", "(4, 3)"}},
                    {{table, input({3, 1}), input({3, 1})}, {"(3, 1)", "(4, 3)"}},
                    {{table, input({1}), input({4, 1})}, {"(1)", "(4, 1)"}}},
       .ulps = 2,
       .takes = Takes::kFloats},
      {.op = "dropout",
       .reference = dropout,
       .examples = {{input({2, 3, 5}), 0.25, seeded}, {input({}), none(), seeded}},
       .stress = {{input({3, 17, 33, 31}), 0.125, seeded},
                  {table, 0, seeded},
                  {table, 1, seeded},
                  {input({2, 0}), 0.5, seeded}},
       .refusals = {{{table, 1.5}, {"rate", "1.5"}}, {{table, kNaN}, {"rate", "nan"}}},
       .ulps = 1,
       .takes = Takes::kFloats},
      {.op = "embedding",
       .reference = embedding,
       .examples = {{indices({2, 5}, 0, 3), table}, {indices({}, 0, 3, TN_INT32), table}},
       .stress = {{indices({7, 31}, 0, 49, TN_FLOAT32), input({50, 37})},
                  {indices({0, 2}, 0, 3), table}},
       .refusals = {{{given({1}, {4}, TN_INT64), table}, {"4"}},
                    {{given({1}, {-1}, TN_INT64), table}, {"-1"}},
                    {{given({1}, {0.5}), table}, {"0.5"}},
                    {{indices({2}, 0, 3), input({4})}, {"weight", "(4)"}}},
       .planted = {}},
      {.op = "prelu",
       .reference = prelu,
       .examples = {{input({2, 3, 4}), input({3})}, {input({5}), input({})}},
       .stress = {{input({3, 19, 9, 7}), input({19})},
                  {input({}), input({1})},
                  {input({0, 3}), input({3})}},
       .refusals = {{{table, input({4})}, {"alpha", "(4)", "(4, 3)"}}},
       .takes = Takes::kFloats},
  };
}

}  // namespace tenon::test
