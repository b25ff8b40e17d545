// RNN, GRU and LSTM. The usual forms are one op, and the others go step by step.
#include "base/letters.h"
#include "graph/layers.h"
#include "graph/onnx/ops/quantization.h"
#include "graph/operator.h"

namespace tn::graph::onnx {
namespace {

enum class Cell { kPlain, kGru, kLstm };

struct Activation {
  std::string name;
  double alpha = 0;
  double beta = 0;

  Array operator()(const Array& x) const {
    if (name == "sigmoid") return op<"sigmoid">(x);
    if (name == "tanh") return op<"tanh">(x);
    if (name == "relu") return op<"relu">(x);
    if (name == "softsign") return op<"softsign">(x);
    if (name == "softplus") return op<"softplus">(x);
    if (name == "affine") return x * alpha + beta;
    if (name == "leakyrelu") return op<"leaky_relu">(x, alpha);
    if (name == "thresholdedrelu") return where(x >= alpha, x, 0);
    if (name == "scaledtanh") return op<"tanh">(x * beta) * alpha;
    if (name == "hardsigmoid") return op<"clip">(x * alpha + beta, 0, 1);
    require(name == "elu", "unknown activation ", in_quotes(name));
    return op<"elu">(x, alpha);
  }
};

std::vector<std::string> usual_activations(Cell cell) {
  if (cell == Cell::kPlain) return {"tanh"};
  if (cell == Cell::kGru) return {"sigmoid", "tanh"};
  return {"sigmoid", "tanh", "tanh"};
}

// Those of all directions. Each takes the next alpha and beta only if it has such a setting.
std::vector<Activation> activations_of(const Call& call, Cell cell, int directions) {
  constexpr struct {
    std::string_view name;
    double alpha;
    std::optional<double> beta;
  } kSettings[] = {{"affine", 1, 0},     {"leakyrelu", 0.01F, {}},   {"thresholdedrelu", 1, {}},
                   {"scaledtanh", 1, 1}, {"hardsigmoid", 0.2F, 0.5}, {"elu", 1, {}}};
  const std::vector<std::string> usual = usual_activations(cell);
  const RealList alphas = call.reals("activation_alpha", {});
  const RealList betas = call.reals("activation_beta", {});
  auto alpha = alphas.begin();
  auto beta = betas.begin();
  const auto& names = call.has("activations") ? call.attribute("activations").texts : usual;
  require(!call.has("activations") || names.size() >= usual.size() * directions,
          "it has too few activations");
  std::vector<Activation> all;
  for (size_t i = 0; i < usual.size() * directions; ++i) {
    Activation& made = all.emplace_back(Activation{lower_case(names[i % names.size()])});
    for (const auto& setting : kSettings) {
      if (setting.name != made.name) continue;
      made.alpha = alpha != alphas.end() ? *alpha++ : setting.alpha;
      if (setting.beta) made.beta = beta != betas.end() ? *beta++ : *setting.beta;
    }
  }
  return all;
}

// One direction of a layer. Gates are in ONNX's order: z, r, h for a GRU and i, o, f, c for an
// LSTM.
struct Direction {
  const Call& call;
  Cell cell;
  std::span<const Activation> activations;
  Array weight = {};
  Array hidden_weight = {};
  Array bias = {};
  Array hidden_bias = {};
  Array peepholes = {};
  Array state = {};   // (batch, hidden)
  Array memory = {};  // an LSTM's cell state

  int64_t hidden() const { return hidden_weight.size(1); }

  bool is_usual() const {
    return std::ranges::equal(activations, usual_activations(cell), {}, &Activation::name) &&
           !call.has("clip") && !call.flag("input_forget") && !peepholes.defined() &&
           (cell != Cell::kGru || call.flag("linear_before_reset"));
  }

  Arrays gates(const Array& all, int64_t axis = -1) const {
    require(hidden() > 0, "its hidden size is 0");
    const int64_t count = cell == Cell::kLstm ? 4 : 3;
    return split_sizes(all, axis, IntList(count, hidden()));
  }

  Array in_tenons_order(const Array& rows) const {
    if (cell == Cell::kPlain) return rows;
    return call.remembered({rows}, [&] {
      const Arrays g = gates(rows, 0);
      return Arrays{op<"concatenate">(cell == Cell::kGru ? Arrays{g[1], g[0], g[2]}
                                                         : Arrays{g[0], g[2], g[3], g[1]})};
    })[0];
  }

  Array run_as_one_op(const Array& x) {
    const Arrays parameters{in_tenons_order(weight), in_tenons_order(hidden_weight),
                            in_tenons_order(bias), in_tenons_order(hidden_bias)};
    const Array first = unsqueeze(state, 0);
    Arrays results;
    if (cell == Cell::kLstm) {
      results = op_results<"lstm">(x, parameters, first, unsqueeze(memory, 0));
      memory = select(results[2], 0, 0);
    } else {
      results = cell == Cell::kGru ? op_results<"gru">(x, parameters, first)
                                   : op_results<"rnn">(x, parameters, first);
    }
    state = select(results[1], 0, 0);
    return results[0];
  }

  Array activate(size_t which, const Array& x) const {
    if (!call.has("clip")) return activations[which](x);
    return activations[which](op<"clip">(x, -call.real("clip"), call.real("clip")));
  }

  Array gru_step(const Array& from_input) const {
    const Arrays x = gates(from_input);
    const Arrays h = gates(op<"linear">(state, hidden_weight, hidden_bias));
    const Array update = activate(0, x[0] + h[0]);
    const Array reset = activate(0, x[1] + h[1]);
    const Array carried =
        call.flag("linear_before_reset")
            ? reset * h[2]
            : op<"linear">(reset * state, gates(hidden_weight, 0)[2], gates(hidden_bias)[2]);
    return (1 - update) * activate(1, x[2] + carried) + update * state;
  }

  // The new state and, for an LSTM, the new memory.
  Arrays step(const Array& from_input) const {
    if (cell == Cell::kGru) return {gru_step(from_input)};
    const Array sums = from_input + op<"linear">(state, hidden_weight, hidden_bias);
    if (cell == Cell::kPlain) return {activate(0, sums)};
    const Arrays g = gates(sums);
    const auto gate = [&](int which, const Array& seen) {
      if (!peepholes.defined()) return activate(0, g[which]);
      return activate(0, g[which] + select(reshape(peepholes, {3, -1}), 0, which) * seen);
    };
    const Array input = gate(0, memory);
    const Array forget = call.flag("input_forget") ? 1 - input : gate(2, memory);
    const Array next = forget * memory + input * activate(1, g[3]);
    return {gate(1, next) * activations[2](next), next};
  }

  // Past its length, a sequence keeps its state and gives zeros.
  Array run_in_steps(const Array& x, const Array& lengths) {
    Arrays outputs{zeros_like(x, {0, x.size(1), hidden()})};
    if (x.size(0) == 0) return outputs[0];
    const Arrays inputs = split_sizes(op<"linear">(x, weight, bias), 0, IntList(x.size(0), 1));
    for (int64_t time = 0; time < x.size(0); ++time) {
      const Arrays next = step(select(inputs[time], 0, 0));
      const Array is_live = unsqueeze(lengths > time, 1);
      state = where(is_live, next[0], state);
      if (cell == Cell::kLstm) memory = where(is_live, next[1], memory);
      outputs.push_back(unsqueeze(where(is_live, state, 0), 0));
    }
    return op<"concatenate">(outputs);
  }
};

Arrays recur(const Call& call, Cell cell, const Array& weights, const Array& hidden_weights) {
  const bool is_batch_first = call.flag("layout");
  const auto turned = [&](const Array& x) { return is_batch_first ? swap_axes(x, 0, 1) : x; };
  require_rank(call[0], 3, "the input");
  require_rank(hidden_weights, 3, "the recurrent weights");
  const Array x = turned(call[0]);
  const std::string_view way = call.text("direction", "forward");
  require(way == "forward" || way == "reverse" || way == "bidirectional", "unknown direction ",
          in_quotes(way));
  const int directions = way == "bidirectional" ? 2 : 1;
  const std::vector<Activation> activations = activations_of(call, cell, directions);
  const size_t each = activations.size() / directions;

  const int64_t steps = x.size(0);
  const IntList counts = call.has_input(4) ? call[4].integers() : IntList{steps};
  const bool are_whole = std::ranges::all_of(counts, [&](int64_t count) { return count == steps; });
  const Array lengths = vector_of(counts);
  const auto reversed = [&](const Array& sequences) {
    return are_whole ? op<"flip">(sequences, 0) : reverse_sequences(sequences, lengths, 0, 1);
  };

  std::array<Arrays, 3> results;
  for (int index = 0; index < directions; ++index) {
    Direction d{call, cell, std::span(activations).subspan(index * each, each),
                select(weights, 0, index), select(hidden_weights, 0, index)};
    const int64_t rows = d.weight.size(0);
    const Array biases = call.has_input(3) ? reshape(select(call[3], 0, index), {2, rows})
                                           : zeros_like(x, {2, rows});
    d.bias = select(biases, 0, 0);
    d.hidden_bias = select(biases, 0, 1);
    if (call.has_input(7)) d.peepholes = select(call[7], 0, index);
    const auto first = [&](size_t input) {
      return call.has_input(input) ? select(turned(call[input]), 0, index)
                                   : zeros_like(x, {x.size(1), d.hidden()});
    };
    d.state = first(5);
    d.memory = first(6);
    const bool is_reversed = index == 1 || way == "reverse";
    const Array ordered = is_reversed ? reversed(x) : x;
    const Array y = are_whole && steps > 0 && d.is_usual() ? d.run_as_one_op(ordered)
                                                           : d.run_in_steps(ordered, lengths);
    results[0].push_back(is_reversed ? reversed(y) : y);
    results[1].push_back(d.state);
    results[2].push_back(d.memory);
  }
  const Array y = op<"stack">(results[0], 1);
  Arrays outputs{is_batch_first ? move_axis(y, 2, 0) : y, turned(op<"stack">(results[1]))};
  if (cell == Cell::kLstm) outputs.push_back(turned(op<"stack">(results[2])));
  return outputs;
}

template <Cell kCell>
Arrays layer(const Call& call) {
  return recur(call, kCell, call[1], call[2]);
}

// Unlike ONNX Runtime, this does not also round the inputs and the state to 8 bits.
Arrays quantized_lstm(const Call& call) {
  const auto weights = [&](size_t values, size_t scale) {
    const Dims shape{call[values].size(0), 1, -1};
    return swap_axes(
        dequantize(call[values], reshape(call[scale], shape), reshape(call[scale + 1], shape)), 1,
        2);
  };
  return recur(call, Cell::kLstm, weights(1, 8), weights(2, 10));
}

const OperatorDefinitions kRecurrent("", [](Operators& onnx) {
  onnx.define("RNN", layer<Cell::kPlain>);
  onnx.define("GRU", layer<Cell::kGru>);
  onnx.define("LSTM", layer<Cell::kLstm>);
});

const OperatorDefinitions kVendorRecurrent("com.microsoft", [](Operators& vendor) {
  vendor.define("DynamicQuantizeLSTM", quantized_lstm);
});

}  // namespace
}  // namespace tn::graph::onnx
