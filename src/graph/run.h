// One pass through a graph, and the values that are alive in it.
#pragma once

#include "graph/graph.h"

namespace tn::graph {

// Arrays of up to this many elements that come from shapes and constants stay on the host, where
// reading them does not wait for a GPU.
inline constexpr int64_t kMostOnHost = 64;

class Run {
 public:
  // `constants` has an entry for each value of the model, most of them undefined.
  Run(const Arrays& constants, Device device, bool is_training)
      : constants_(constants),
        values_(constants.size()),
        device_(device),
        is_training_(is_training) {}

  Device device() const { return device_; }
  bool is_training() const { return is_training_; }

  const Array& value(ValueId id) const;
  void set(ValueId id, Array array) { values_[id] = std::move(array); }
  // Moves an array from the host to the run's device, unless it is small.
  Array placed(const Array& array) const;

  Arrays run(const Graph& graph, Arrays inputs);
  // An array for each of the node's outputs, up to the last that it names. Errors name the node.
  Arrays evaluate(const Node& node);

 private:
  const Arrays& constants_;
  Arrays values_;
  Array nothing_;
  Device device_;
  bool is_training_;
};

}  // namespace tn::graph
