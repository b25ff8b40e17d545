// One backward pass over a recorded graph. It never recurses, and its order, and so the order of
// every sum, follows from the graph's structure alone.
#pragma once

#include <unordered_map>

#include "autograd/backward.h"
#include "autograd/observer.h"

namespace tn {

struct WalkOptions {
  bool keeps_graph = false;
  // Builds the graph of the gradients, which needs this graph to be kept.
  bool records = false;
  // It is part of one op's gradient, so errors and observers know only of that op.
  bool is_inner = false;
  // Leaves the release of the graph for later: see held.h.
  bool holds_graph = false;
};

class Walk {
 public:
  // Plans a pass from the roots to the targets or, if there are none, to every leaf. All are
  // tracked. A graph that was already released fails here, with nothing changed.
  Walk(Values roots, Values targets, WalkOptions options);

  // There is a seed for each root. `arrive` is given the whole gradient of each target that the
  // roots depend on, which is undefined where it is known to be zero.
  void run(std::span<Value> seeds, FunctionRef<void(const Node&, Value)> arrive);

 private:
  // A node's part in this walk. Holding the recipe here lets other threads walk the same nodes.
  struct Visit {
    std::shared_ptr<Recipe> recipe;  // null if the walk ends here
    int64_t awaited = 0;             // gradients still to arrive
    bool is_target = false;
    Value grad;
    std::vector<Value> grads;  // in its place for a joint node
  };

  void explore(uint64_t oldest_target);
  void keep_paths_to_targets();
  Visit* find(const NodePtr& node);
  void step(const NodePtr& node, Visit& visit);
  void differentiate(const NodePtr& node, Visit& visit);
  void differentiate_observed(const NodePtr& node, Visit& visit, GradientObserver& observer);
  GradientObserver* observer() const;

  Values roots_;
  WalkOptions options_;
  bool ends_at_leaves_;
  std::unordered_map<const Node*, Visit> visits_;
  std::vector<NodePtr> ready_;
};

}  // namespace tn
