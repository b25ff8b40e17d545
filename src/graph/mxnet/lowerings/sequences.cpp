// Recurrent layers, and operators on padded sequences of (steps, batch, ...).
#include "graph/mxnet/lowerings/conventions.h"

namespace tn::graph::mxnet {
namespace {

struct Network {
  int64_t layers;
  int64_t directions;
  int64_t hidden;
  int64_t gates;
};

// One vector holds each layer's and direction's two weights, and then their biases likewise.
Arrays unpack_parameters(const Array& flat, const Network& network, int64_t inputs) {
  const auto [layers, directions, hidden, gates] = network;
  const int64_t units = layers * directions;
  const int64_t rows = gates * hidden;
  require(units <= flat.size() / rows, "parameters is ", flat.shape(), ", which is too short for ",
          layers, " layers of ", hidden);
  IntList sizes;
  int64_t needed = 2 * units * rows;
  for (int64_t unit = 0; unit < units; ++unit) {
    for (const int64_t columns : {unit < directions ? inputs : directions * hidden, hidden}) {
      sizes.push_back(size_product(rows, columns));
      needed = std::min(needed + sizes.back(), kMaxElements);
    }
  }
  require(flat.size() == needed, "parameters is ", flat.shape(), ", but ", layers, " layers of ",
          hidden, " over ", inputs, " inputs need ", needed, " numbers");
  sizes.resize(4 * units, rows);
  const Arrays pieces = split_sizes(reshape(flat, {-1}), 0, sizes);
  Arrays parameters;
  for (int64_t unit = 0; unit < units; ++unit) {
    for (const int64_t side : {0, 1}) {
      parameters.push_back(reshape(pieces[2 * unit + side], {rows, -1}));
    }
    for (const int64_t side : {0, 1}) parameters.push_back(pieces[2 * (units + unit) + side]);
  }
  return parameters;
}

Arrays recurrent(const Call& call) {
  const Array& x = call[0];
  require_rank(x, "data", 3);
  const std::string_view mode = call.text("mode");
  const bool is_bidirectional = call.flag("bidirectional");
  const Network network{.layers = count_setting(call, "num_layers"),
                        .directions = is_bidirectional ? 2 : 1,
                        .hidden = count_setting(call, "state_size"),
                        .gates = mode == "lstm"  ? 4
                                 : mode == "gru" ? 3
                                                 : 1};
  const Arrays parameters = unpack_parameters(call[1], network, x.size(2));
  const auto first = [&](size_t input) {
    return broadcast_to(call[input],
                        {network.layers * network.directions, x.size(1), network.hidden});
  };
  const double rate = call.is_training() ? call.real("p", 0) : 0;
  if (mode == "lstm") {
    return op_results<"lstm">(x, parameters, first(2), first(3), network.layers, is_bidirectional,
                              false, rate);
  }
  if (mode == "gru") {
    return op_results<"gru">(x, parameters, first(2), network.layers, is_bidirectional, false,
                             rate);
  }
  return op_results<"rnn">(x, parameters, first(2), network.layers, is_bidirectional, false, rate,
                           mode == "rnn_relu" ? "relu" : "tanh");
}

// The step of each element and the length of its sequence, in shapes that broadcast with the data.
struct Steps {
  int axis;
  Array places;
  Array lengths;
};

Steps steps_of(const Call& call) {
  const Array& x = call[0];
  const int axis = to_axis(call.integer("axis", 0), 2);
  require(x.rank() >= 2, "data is ", x.shape(), ", but needs axes for steps and for the batch");
  return {axis, along_axis(positions(x.size(axis), x.device()), axis, x.rank()),
          along_axis(cast(call[1], DType::kInt64), 1 - axis, x.rank())};
}

Array sequence_mask(const Call& call) {
  if (!call.flag("use_sequence_length")) return call[0];
  const Steps steps = steps_of(call);
  const Array filler = cast(scalar_of(call.real("value", 0), DType::kFloat64), call[0].dtype());
  return where(steps.places < steps.lengths, call[0], filler);
}

Array sequence_last(const Call& call) {
  if (!call.flag("use_sequence_length")) return select(call[0], call.integer("axis", 0), -1);
  const Steps steps = steps_of(call);
  return select(op<"take_along_axis">(call[0], steps.lengths - 1, steps.axis), steps.axis, 0);
}

// Padding stays where it is.
Array sequence_reverse(const Call& call) {
  if (!call.flag("use_sequence_length")) return op<"flip">(call[0], call.integer("axis", 0));
  const auto [axis, places, lengths] = steps_of(call);
  return op<"take_along_axis">(call[0], where(places < lengths, lengths - 1 - places, places),
                               axis);
}

const OperatorDefinitions kSequences(kDomain, [](Operators& mxnet) {
  mxnet.define("RNN", recurrent, Purity::kImpure);
  mxnet.define("SequenceMask", sequence_mask);
  mxnet.define("SequenceLast", sequence_last);
  mxnet.define("SequenceReverse", sequence_reverse);
});

}  // namespace
}  // namespace tn::graph::mxnet
