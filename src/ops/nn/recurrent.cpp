// Recurrent networks: their arguments, layers and directions. recurrent_cells.cpp takes the steps.
#include "autograd/composite.h"
#include "autograd/conversions.h"
#include "dispatch/registry.h"
#include "ops/core/promotion.h"
#include "ops/core/shapes.h"
#include "ops/indexing/joining.h"
#include "ops/indexing/slicing.h"
#include "ops/nn/dropout.h"
#include "ops/nn/recurrent_cells.h"
#include "ops/random/draws.h"

namespace tn {
namespace {

struct RecurrentSettings {
  Cell cell;
  int64_t layers;
  bool bidirectional;
  bool batch_first;
  double dropout;
};

Value joined(const std::vector<Value>& parts, int axis) {
  return parts.size() == 1 ? parts[0] : concatenate(parts, axis);
}

// The order of the arrays that run_layers() takes. The parameters follow, and then a dropout mask
// for each layer but the first.
enum Place { kSequence, kState, kMemory, kFirstParameter };
enum ParameterRole { kInputWeight, kHiddenWeight, kInputBias, kHiddenBias };

// A checked network. A unit is one direction of one layer.
class Network {
 public:
  Network(const RecurrentSettings& settings, const Value& x, Values parameters, const Value& state,
          const Value& memory)
      : settings_(settings),
        directions_(settings.bidirectional ? 2 : 1),
        dtype_(floating_dtype({&x, &state, &memory})) {
    require(x.rank() == 3, "x must be ", settings.batch_first ? "(batch, steps" : "(steps, batch",
            ", inputs), but is ", x.shape);
    check_probability("dropout", settings.dropout);
    count_parameters(std::ssize(parameters));
    check_parameters(parameters, x.shape[2]);
    steps_ = x.shape[settings.batch_first ? 1 : 0];
    batch_ = x.shape[settings.batch_first ? 0 : 1];
    const Dims state_shape{settings.layers * directions_, batch_, hidden_};
    const auto check = [&](const char* name, const Value& given) {
      require(!given.defined() || given.shape == state_shape, name, " is ", given.shape,
              ", but must be (layers * directions, batch, hidden), which is ", state_shape);
    };
    check("state", state);
    check("cell", memory);
  }

  Tensor draw_mask(Backend& device, Generator& generator) const {
    return draw_kept(Dims{steps_, batch_, directions_ * hidden_}, settings_.dropout, device,
                     generator);
  }

  // Gives the output, the last states and, for an LSTM, the last cell states.
  std::vector<Value> run_layers(Values arrays) const {
    const Values masks = arrays.last(settings_.layers - 1);
    std::vector<Value> states;
    std::vector<Value> memories;
    Value x = swapped(widened(arrays[kSequence]));
    for (int64_t layer = 0; layer < settings_.layers; ++layer) {
      if (layer > 0) x = keep_only(x, masks[layer - 1], settings_.dropout);
      std::vector<Value> outputs;
      for (int64_t direction = 0; direction < directions_; ++direction) {
        const Value rows = run_unit(arrays, layer * directions_ + direction, direction == 1, x);
        const Value output = narrow(rows, 0, 1, steps_);
        outputs.push_back(direction == 1 ? flip_axes(output, 1) : output);
        states.push_back(narrow(rows, 0, steps_, 1));
        if (settings_.cell == Cell::kLstm) memories.push_back(narrow(rows, 0, steps_ + 1, 1));
      }
      x = joined(outputs, 2);
    }
    std::vector<Value> results{astype(swapped(x), dtype_), astype(joined(states, 0), dtype_)};
    if (!memories.empty()) results.push_back(astype(joined(memories, 0), dtype_));
    return results;
  }

 private:
  void count_parameters(int64_t count) {
    require(settings_.layers >= 1 && settings_.layers <= INT32_MAX, "layers is ", settings_.layers,
            ", but must be from 1 to ", INT32_MAX);
    const int64_t units = settings_.layers * directions_;
    require(count == 2 * units || count == 4 * units, "parameters has ", count, " arrays, but ",
            settings_.layers, " layers in ", directions_, " directions need ", 2 * units, ", or ",
            4 * units, " with biases");
    per_unit_ = count / units;
  }

  void check_parameters(Values parameters, int64_t inputs) {
    const Dims& first = parameters[kHiddenWeight].shape;
    require(first.size() == 2 && first[1] > 0, "parameters[1], the first hidden weight, is ", first,
            ", but must be (gates * hidden, hidden), with a hidden size of at least 1");
    hidden_ = first[1];
    const int64_t width = gate_count(settings_.cell) * hidden_;
    constexpr const char* kRoles[] = {"input weight", "hidden weight", "input bias", "hidden bias"};
    for (int64_t i = 0; i < std::ssize(parameters); ++i) {
      const int64_t layer = i / per_unit_ / directions_;
      const int64_t role = i % per_unit_;
      Dims shape{width};
      if (role == kInputWeight) shape.push_back(layer == 0 ? inputs : directions_ * hidden_);
      if (role == kHiddenWeight) shape.push_back(hidden_);
      require(parameters[i].shape == shape, "parameters[", i, "], layer ", layer, "'s ",
              kRoles[role], ", is ", parameters[i].shape, ", but ", inputs,
              " inputs and a hidden size of ", hidden_, " need ", shape);
      dtype_ = promote(dtype_, floating_dtype({&parameters[i]}));
    }
  }

  Value swapped(const Value& x) const { return settings_.batch_first ? permute(x, {1, 0, 2}) : x; }

  Value widened(const Value& x) const { return astype(x, compute_type(dtype_)); }

  Value run_unit(Values arrays, int64_t unit, bool is_reversed, const Value& x) const {
    const auto parameter = [&](int64_t role) {
      return role < per_unit_ ? widened(arrays[kFirstParameter + unit * per_unit_ + role])
                              : Value();
    };
    const auto first = [&](const Value& all) {
      return all.defined() ? widened(narrow(all, 0, unit, 1)) : all;
    };
    return run_cell(settings_.cell, is_reversed,
                    {x, parameter(kInputWeight), parameter(kInputBias), parameter(kHiddenWeight),
                     parameter(kHiddenBias), first(arrays[kState]), first(arrays[kMemory])});
  }

  RecurrentSettings settings_;
  int64_t directions_;
  DType dtype_;
  int64_t per_unit_ = 0;
  int64_t hidden_ = 0;
  int64_t steps_ = 0;
  int64_t batch_ = 0;
};

std::vector<Value> run_network(const RecurrentSettings& settings, const Value& x, Values parameters,
                               const Value& state, const Value& memory, Generator& generator) {
  const Network network(settings, x, parameters, state, memory);
  std::vector<Value> arrays{x, state, memory};
  arrays.insert(arrays.end(), parameters.begin(), parameters.end());
  for (int64_t layer = 1; layer < settings.layers; ++layer) {
    arrays.emplace_back(network.draw_mask(x.backend(), generator));
  }
  return saving_narrow(arrays, [network](Values inputs) { return network.run_layers(inputs); });
}

std::array<Value, 2> rnn(const Value& x, Values parameters, const Value& state, int64_t layers,
                         bool bidirectional, bool batch_first, double rate,
                         std::string_view activation, Generator& generator) {
  require(activation == "tanh" || activation == "relu", "activation is \"", activation,
          "\", but must be tanh or relu");
  const RecurrentSettings settings{activation == "tanh" ? Cell::kTanh : Cell::kRelu, layers,
                                   bidirectional, batch_first, rate};
  const auto results = run_network(settings, x, parameters, state, {}, generator);
  return {results[0], results[1]};
}

std::array<Value, 2> gru(const Value& x, Values parameters, const Value& state, int64_t layers,
                         bool bidirectional, bool batch_first, double rate, Generator& generator) {
  const RecurrentSettings settings{Cell::kGru, layers, bidirectional, batch_first, rate};
  const auto results = run_network(settings, x, parameters, state, {}, generator);
  return {results[0], results[1]};
}

std::array<Value, 3> lstm(const Value& x, Values parameters, const Value& state, const Value& cell,
                          int64_t layers, bool bidirectional, bool batch_first, double rate,
                          Generator& generator) {
  const RecurrentSettings settings{Cell::kLstm, layers, bidirectional, batch_first, rate};
  const auto results = run_network(settings, x, parameters, state, cell, generator);
  return {results[0], results[1], results[2]};
}

const OpDefinitions kRecurrentOps([](Registry& registry) {
  registry.define(
      "rnn(x, parameters, state=none, layers=1, bidirectional=false, batch_first=false, dropout=0, "
      "activation=tanh, generator=none)",
      rnn, kDifferentiable,
      "A recurrent network, with tanh or relu, over x, (steps, batch, inputs). Gives the last "
      "layer's output, (steps, batch, directions * hidden), and the last state, (layers * "
      "directions, batch, hidden); the first state is 0 by default. For each layer, and in it each "
      "direction, parameters holds the input weight, the hidden weight and, optionally, their two "
      "biases, as in PyTorch. Dropout acts between layers.");
  registry.define(
      "gru(x, parameters, state=none, layers=1, bidirectional=false, batch_first=false, dropout=0, "
      "generator=none)",
      gru, kDifferentiable,
      "As rnn, with gated recurrent units. A parameter's rows are those of the reset, update and "
      "candidate gates, and the reset gate acts after the hidden weight and bias.");
  registry.define(
      "lstm(x, parameters, state=none, cell=none, layers=1, bidirectional=false, "
      "batch_first=false, dropout=0, generator=none)",
      lstm, kDifferentiable,
      "As rnn, with long short-term memory, and the last cell state as a third result. A "
      "parameter's rows are those of the input, forget, candidate and output gates.");
});

}  // namespace
}  // namespace tn
