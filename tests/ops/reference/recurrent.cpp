// Recurrent networks, one sequence and one step at a time.
#include <cmath>

#include "ops/reference/layers.h"

namespace tenon::test {
namespace {

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

/// The two shares of one hidden unit's gates.
struct Gates {
  const double* of_input;
  const double* of_state;
  int64_t stride;

  double input(int gate) const { return of_input[gate * stride]; }
  double state(int gate) const { return of_state[gate * stride]; }
  double sum(int gate) const { return input(gate) + state(gate); }
};

using Step = void (*)(const Gates& gates, double& state, double& cell);

void tanh_step(const Gates& gates, double& state, double& /*cell*/) {
  state = std::tanh(gates.sum(0));
}

void relu_step(const Gates& gates, double& state, double& /*cell*/) {
  state = gates.sum(0) < 0 ? 0 : gates.sum(0);
}

void gru_step(const Gates& gates, double& state, double& /*cell*/) {
  const double candidate = std::tanh(gates.input(2) + sigmoid(gates.sum(0)) * gates.state(2));
  const double update = sigmoid(gates.sum(1));
  state = (1 - update) * candidate + update * state;
}

void lstm_step(const Gates& gates, double& state, double& cell) {
  cell = sigmoid(gates.sum(1)) * cell + sigmoid(gates.sum(0)) * std::tanh(gates.sum(2));
  state = sigmoid(gates.sum(3)) * std::tanh(cell);
}

Values affine(const Tensor& weight, const Tensor* bias, const double* vector) {
  Values sums = bias != nullptr ? bias->values : Values(weight.shape[0]);
  const int64_t width = weight.shape[1];
  for (int64_t i = 0; i < weight.size(); ++i)
    sums[i / width] += weight.values[i] * vector[i % width];
  return sums;
}

/// `settings` is the position of `layers`, and `source` that of the generator.
Outcome network(const Arguments& args, Step step, size_t settings, size_t source) {
  const std::vector<Tensor>& parameters = args.items[1].tensors;
  const int64_t layers = args.integer(settings, 1);
  const int64_t directions = args.flag(settings + 1) ? 2 : 1;
  const bool batch_first = args.flag(settings + 2);
  const double rate = args.real(settings + 3);
  const bool has_cell = step == lstm_step;
  const int64_t per_unit = std::ssize(parameters) / (layers * directions);
  const int64_t hidden = parameters[1].shape[1];
  const tn_dtype dtype = args.common_dtype({0, 1, 2, has_cell ? 3 : 2});

  Tensor x = batch_first ? permute(args.tensor(0), {1, 0, 2}) : args.tensor(0);
  const int64_t steps = x.shape[0];
  const int64_t batch = x.shape[1];
  const Tensor zeros = filled(dtype, {layers * directions, batch, hidden});
  Tensor states = args.has(2) ? args.tensor(2) : zeros;
  Tensor cells = has_cell && args.has(3) ? args.tensor(3) : zeros;
  for (int64_t layer = 0; layer < layers; ++layer) {
    for (int64_t i = 0; layer > 0 && rate > 0 && i < x.size(); ++i) {
      const double draw = unit_draw(args, source, i, (layer - 1) * ((x.size() + 1) / 2));
      x.values[i] = draw < rate ? 0 : x.values[i] / (1 - rate);
    }
    Tensor y = filled(dtype, {steps, batch, directions * hidden});
    for (int64_t line = 0; line < directions * batch; ++line) {
      const int64_t direction = line / batch;
      const Tensor* own = &parameters[(layer * directions + direction) * per_unit];
      double* state = &states.values[(layer * directions * batch + line) * hidden];
      double* cell = &cells.values[(layer * directions * batch + line) * hidden];
      for (int64_t turn = 0; turn < steps; ++turn) {
        const int64_t row = (direction == 0 ? turn : steps - 1 - turn) * batch + line % batch;
        const Values of_input =
            affine(own[0], per_unit == 4 ? &own[2] : nullptr, x.values.data() + row * x.shape[2]);
        const Values of_state = affine(own[1], per_unit == 4 ? &own[3] : nullptr, state);
        for (int64_t i = 0; i < hidden; ++i) {
          step({&of_input[i], &of_state[i], hidden}, state[i], cell[i]);
          y.values[(row * directions + direction) * hidden + i] = state[i];
        }
      }
    }
    x = y;
  }

  Outcome outcome(batch_first ? permute(x, {1, 0, 2}) : x);
  outcome.results.push_back(states);
  if (has_cell) outcome.results.push_back(cells);
  for (Tensor& result : outcome.results) {
    result.dtype = dtype;
    // The rows keep each gate's terms near 1 in total.
    for (const double value : result.values) result.magnitudes.push_back(1 + std::fabs(value));
  }
  return outcome;
}

}  // namespace

Outcome rnn(const Arguments& args) {
  return network(args, args.word(7, "tanh") == "relu" ? relu_step : tanh_step, 3, 8);
}
Outcome gru(const Arguments& args) { return network(args, gru_step, 3, 7); }
Outcome lstm(const Arguments& args) { return network(args, lstm_step, 4, 8); }

}  // namespace tenon::test
