#include "ops/reference/losses.h"

#include "ops/rows/families.h"

namespace tenon::test {
namespace {

Argument whole(const Shape& shape, const Values& values) { return given(shape, values, TN_INT32); }

}  // namespace

Rows loss_rows() {
  const Argument logits = input({4, 3});
  const Argument labels = indices({4}, 0, 2);
  const Argument steps = input({5, 2, 4}, {-2, 0});
  const Argument targets = whole({2, 3}, {1, 1, 2, 3, 2, 3});
  return {
      {.op = "cross_entropy",
       .reference = cross_entropy,
       .examples = {{logits, labels},
                    {logits, whole({4}, {2, -100, 0, 0}), input({3}, kPositive), none(), 0.25},
                    {input({2, 3, 2}), indices({2, 2}, 0, 2, TN_FLOAT32), none(), 1, 0.0,
                     word("none")},
                    {input({0, 3}), indices({0}, 0, 2), none(), none(), none(), word("sum")}},
       .stress = {{input({150, 131}), indices({150}, 0, 130, TN_UINT8)},
                  {input({3, 1100}), indices({3}, 0, 1099), none(), none(), 0.125, word("none")},
                  {input({3, 5, 7, 9}), indices({3, 7, 9}, -1, 4), input({5}, kPositive), -1, 0.5},
                  {input({2, 3, 19}), indices({2, 3}, 0, 18), input({19}, kPositive), 3, 0.0,
                   word("sum"), -1},
                  {input({5}), indices({}, 0, 4), none(), none(), 1.0, none(), 0},
                  {logits, whole({4}, {7, 7, 7, 7}), none(), 7}},
       .refusals = {{{logits, whole({4}, {0, 3, 0, 0})}, {"3"}},
                    {{logits, whole({4}, {0, -1, 0, 0})}, {"-1"}},
                    {{logits, given({4}, {0, 0.5, 0, 0})}, {"0.5"}},
                    {{logits, indices({4}, 0, 1, TN_BOOL)}, {"labels", "bool"}},
                    {{logits, indices({4, 1}, 0, 2)}, {"(4, 1)", "(4, 3)"}},
                    {{input({4, 0}), labels}, {"no class"}},
                    {{logits, labels, input({4})}, {"weight", "3 classes"}},
                    {{logits, labels, none(), none(), 1.5}, {"label_smoothing", "1.5"}},
                    {{logits, labels, none(), none(), none(), word("max")}, {"max", "mean"}}},
       .ulps = 4,
       .takes = Takes::kFloats},
      {.op = "ctc_loss",
       .reference = ctc_loss,
       .examples = {{steps, targets},
                    {steps, whole({2, 3}, {0, 2, -1, 1, 1, 9}), whole({2}, {3, 5}),
                     whole({2}, {2, 0}), 3, word("none")},
                    {input({5, 0, 4}), indices({0, 2}, 1, 3), none(), none(), 0, word("sum")}},
       .stress = {{input({19, 7, 5}, {-3, 0}), indices({7, 6}, 1, 4, TN_FLOAT32),
                   indices({7}, 12, 19), indices({7}, 0, 6, TN_UINT8)},
                  // More states than a GPU's block has threads.
                  {input({170, 1, 30}, {-1, 0}), indices({1, 130}, 1, 29)},
                  // The first target needs a blank between its equal labels.
                  {steps, targets, whole({2}, {3, 3}), none(), 0, word("none")},
                  {steps, targets, whole({2}, {3, 3}), none(), 0, word("sum"), true},
                  {steps, targets, whole({2}, {0, 0}), whole({2}, {0, 1}), 0, word("none")},
                  {steps, indices({2, 0}, 1, 3)}},
       .refusals = {{{input({5, 4}), targets}, {"(5, 4)", "steps"}},
                    {{steps, indices({3, 2}, 1, 3)}, {"(3, 2)", "(5, 2, 4)"}},
                    {{steps, whole({2, 1}, {1, 0})}, {"(1, 0)", "blank"}},
                    {{steps, whole({2, 1}, {4, 1})}, {"has 4", "4 classes"}},
                    {{steps, targets, whole({2}, {5, 6})}, {"input_lengths", "6", "sequence 1"}},
                    {{steps, targets, none(), whole({2}, {-1, 1})}, {"target_lengths", "-1"}},
                    {{steps, targets, whole({1}, {5})}, {"input_lengths", "2 sequences"}},
                    {{steps, targets, none(), none(), 4}, {"blank is 4"}}},
       .ulps = 4,
       .takes = Takes::kFloats,
       .planted = {-kInfinity},
       .differentiable_once = [](const Arguments& /*args*/) { return true; }},
  };
}

}  // namespace tenon::test
