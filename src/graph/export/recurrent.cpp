// Recurrent networks in ONNX, which has a node for each layer, with the steps on the first axis.
#include "graph/export/step.h"

namespace tn::graph::exporting {
namespace {

enum Role { kInputWeight, kHiddenWeight, kInputBias, kHiddenBias };

class RecurrentNetwork {
 public:
  // `gates` has, for each of ONNX's gates, its place among Tenon's.
  RecurrentNetwork(const Step& step, const Dims& gates, int states)
      : step_(step),
        gates_(gates),
        states_(states),
        layers_(step.integer(2 + states)),
        directions_(step.flag(3 + states) ? 2 : 1),
        hidden_(step.shape(1, kHiddenWeight)[1].fixed()),
        parameters_(step.list(1, compute_type(step.result_dtype()))),
        per_unit_(std::ssize(parameters_) / (layers_ * directions_)) {
    if (layers_ > 1 && step.real(5 + states) != 0) refuse("with dropout, as in training");
  }

  Terms translate() const {
    const Dims steps_first = step_.flag(4 + states_) ? Dims{1, 0, 2} : Dims{0, 1, 2};
    Term x = permute(step_.wide(0), steps_first);
    std::vector<Terms> last_states(states_);
    for (int64_t layer = 0; layer < layers_; ++layer) {
      const Terms results = layer_node(x, layer);
      // From (steps, directions, batch, hidden).
      x = directions_ == 1 ? squeeze(results[0], {1})
                           : node("Reshape", {permute(results[0], {0, 2, 1, 3}),
                                              step_.vector({0, 0, 2 * hidden_})});
      for (int state = 0; state < states_; ++state)
        last_states[state].push_back(results[1 + state]);
    }
    Terms results{permute(x, steps_first)};
    for (const Terms& by_layer : last_states) results.push_back(concatenate(by_layer, 0));
    return results;
  }

 private:
  Terms layer_node(Term x, int64_t layer) const {
    Terms inputs{x, stacked(layer, kInputWeight), stacked(layer, kHiddenWeight), {}, {}};
    if (per_unit_ > kInputBias) {
      inputs[3] = concatenate({stacked(layer, kInputBias), stacked(layer, kHiddenBias)}, 1);
    }
    for (int state = 0; state < states_; ++state) {
      const Term all = step_.wide(2 + state);
      inputs.push_back(!all.defined() || layers_ == 1
                           ? all
                           : narrow(all, 0, layer * directions_, (layer + 1) * directions_));
    }
    const Setting size{"hidden_size", hidden_};
    const Setting direction{"direction", directions_ == 2 ? "bidirectional" : "forward"};
    if (step_.op_name() == "lstm") return node_with_results(3, "LSTM", inputs, {size, direction});
    if (step_.op_name() == "gru") {
      return node_with_results(2, "GRU", inputs, {size, direction, {"linear_before_reset", 1}});
    }
    const Setting function{"activations", step_.text(7) == "relu" ? "Relu" : "Tanh", directions_};
    return node_with_results(2, "RNN", inputs, {size, direction, function});
  }

  // One parameter of both directions, with its gates in ONNX's order.
  Term stacked(int64_t layer, Role role) const {
    Terms units;
    for (int64_t unit = layer * directions_; unit < (layer + 1) * directions_; ++unit) {
      const Term whole = parameters_[unit * per_unit_ + role];
      Terms parts;
      for (const int64_t gate : gates_) {
        parts.push_back(
            gates_.size() == 1 ? whole : narrow(whole, 0, gate * hidden_, (gate + 1) * hidden_));
      }
      units.push_back(unsqueeze(concatenate(parts, 0), {0}));
    }
    return concatenate(units, 0);
  }

  const Step& step_;
  Dims gates_;
  int states_;
  int64_t layers_;
  int64_t directions_;
  int64_t hidden_;
  Terms parameters_;
  int64_t per_unit_;
};

const TranslationDefinitions kRecurrent([](Translations& all) {
  all.define("rnn", [](const Step& step) { return RecurrentNetwork(step, {0}, 1).translate(); });
  all.define("gru", [](const Step& step) {
    return RecurrentNetwork(step, {1, 0, 2}, 1).translate();
  });
  all.define("lstm", [](const Step& step) {
    return RecurrentNetwork(step, {0, 3, 1, 2}, 2).translate();
  });
});

}  // namespace
}  // namespace tn::graph::exporting
