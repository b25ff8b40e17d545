#include <cmath>

#include "ops/reference/layers.h"
#include "ops/rows/families.h"

namespace tenon::test {
namespace {

struct Design {
  int64_t steps = 3;
  int64_t batch = 2;
  int64_t inputs = 3;
  int64_t hidden = 2;
  int64_t layers = 1;
  bool bidirectional = false;
  bool batch_first = false;
  bool biases = true;
  bool states = true;
  double dropout = 0;
  const char* activation = "tanh";  // for rnn alone
};

Argument parameters_of(const Design& design, int64_t gates) {
  const int64_t directions = design.bidirectional ? 2 : 1;
  const int64_t width = gates * design.hidden;
  const auto weight = [&](int64_t columns) {
    const double bound = 1 / std::sqrt(static_cast<double>(columns + 1));
    return input({width, columns}, {-bound, bound});
  };
  std::vector<Argument> arrays;
  for (int64_t unit = 0; unit < design.layers * directions; ++unit) {
    arrays.push_back(weight(unit < directions ? design.inputs : directions * design.hidden));
    arrays.push_back(weight(design.hidden));
    if (design.biases) arrays.insert(arrays.end(), 2, input({width}, {-0.5, 0.5}));
  }
  return list_of(arrays);
}

Call call_of(const Design& design, int64_t gates) {
  const int64_t units = design.layers * (design.bidirectional ? 2 : 1);
  const Argument state = design.states ? input({units, design.batch, design.hidden}) : none();
  Shape x{design.steps, design.batch, design.inputs};
  if (design.batch_first) std::swap(x[0], x[1]);
  Call call{input(x), parameters_of(design, gates), state};
  if (gates == 4) call.push_back(state);
  call.insert(call.end(),
              {design.layers, design.bidirectional, design.batch_first, design.dropout});
  if (gates == 1) call.push_back(word(design.activation));
  call.push_back(generator(3, 8));
  return call;
}

Row recurrent(const char* op, const Reference& reference, int64_t gates) {
  const Argument x = input({2, 2, 3});
  const Argument parameters = parameters_of({}, gates);
  const auto changed = [&](size_t position, const Argument& argument) {
    Call call = call_of({}, gates);
    call[position] = argument;
    return call;
  };
  const size_t layers = gates == 4 ? 4 : 3;
  Row row{.op = op,
          .reference = reference,
          .examples = {call_of({.steps = 2}, gates)},
          .stress = {{x, parameters}},
          .refusals = {{{input({2, 3}), parameters}, {"(2, 3)"}},
                       {{input({2, 2, 4}), parameters}, {"parameters[0]", "input weight", "4"}},
                       {{x, parameters_of({}, 2)}, {"parameters[0]", "(4, 3)"}},
                       {{x, parameters_of({.hidden = 0}, gates)}, {"hidden size", "(0, 0)"}},
                       {changed(2, input({1, 3, 2})), {"state", "(1, 3, 2)", "(1, 2, 2)"}},
                       {changed(layers, 3), {"4 arrays", "3 layers"}},
                       {changed(layers, 0), {"layers", "0"}},
                       {changed(layers + 3, -0.5), {"dropout", "-0.5"}}},
          .ulps = 4,
          .takes = Takes::kFloats};
  if (gates == 1) row.refusals.push_back({changed(7, word("sigmoid")), {"sigmoid", "relu"}});
  if (gates == 4) row.refusals.push_back({changed(3, input({2})), {"cell", "(2)"}});
  for (const Design& design : std::initializer_list<Design>{
           {.layers = 2, .bidirectional = true, .batch_first = true},
           {.layers = 3, .biases = false, .dropout = 0.25, .activation = "relu"},
           {.steps = 1, .batch = 1, .hidden = 1, .bidirectional = true, .biases = false},
           {.steps = 9, .batch = 5, .inputs = 21, .hidden = 19, .states = false},
           {.steps = 0, .layers = 2},
           {.batch = 0, .bidirectional = true},
           {.inputs = 0, .activation = "relu"}}) {
    row.stress.push_back(call_of(design, gates));
  }
  return row;
}

}  // namespace

Rows recurrent_rows() {
  return {recurrent("rnn", rnn, 1), recurrent("gru", gru, 3), recurrent("lstm", lstm, 4)};
}

}  // namespace tenon::test
