// api/complex_test.cpp has the arithmetic, and real arguments.
#include "ops/rows/families.h"

namespace tenon::test {
namespace {

Outcome same_pairs(const Arguments& args) {
  return Tensor{TN_FLOAT32, args.tensor(0).shape, args.tensor(0).values};
}

template <int kPart>
Outcome part(const Arguments& args) {
  const Tensor& pairs = args.tensor(0);
  Tensor result{TN_FLOAT32, Shape(pairs.shape.begin(), pairs.shape.end() - 1)};
  for (int64_t i = kPart; i < pairs.size(); i += 2) result.values.push_back(pairs.values[i]);
  return result;
}

Outcome conj(const Arguments& args) {
  Outcome outcome = same_pairs(args);
  Values& values = outcome.results[0].values;
  for (size_t i = 1; i < values.size(); i += 2) values[i] = -values[i];
  return outcome;
}

}  // namespace

Rows complex_rows() {
  const std::vector<Call> small = {{input({2, 3, 2})}};
  const std::vector<Call> others = {{input({19, 37, 2})}, {input({2})}, {input({0, 2})}};
  return {
      {.op = "view_as_complex",
       .reference = same_pairs,
       .examples = small,
       .stress = others,
       .refusals = {{{input({2, 3})}, {"size 2", "(2, 3)"}}, {{input({})}, {"size 2"}}},
       .takes = Takes::kFloats,
       .complex_result = true},
      {.op = "view_as_real",
       .reference = same_pairs,
       .examples = small,
       .stress = others,
       .refusals = {{{input({3, 2})}, {"complex64", "float32"}}},
       .complex_input = true},
      {.op = "real",
       .reference = part<0>,
       .examples = small,
       .stress = others,
       .complex_input = true},
      {.op = "imag",
       .reference = part<1>,
       .examples = small,
       .stress = others,
       .complex_input = true},
      {.op = "conj",
       .reference = conj,
       .examples = small,
       .stress = others,
       .complex_input = true,
       .complex_result = true},
  };
}

}  // namespace tenon::test
