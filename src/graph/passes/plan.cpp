#include "graph/passes/passes.h"
#include "graph/run.h"

namespace tn::graph {

Plan make_plan(const Definition& model, Device device, bool optimize, bool for_training) {
  Plan plan{model.graph, Arrays(model.values.size())};
  const Run placing(plan.constants, device, false);
  for (const auto& [value, array] : model.constants) plan.constants[value] = placing.placed(array);
  if (optimize) {
    remove_unused(plan.graph, plan.constants.size());
    skip_identities(plan);
    fold_constants(plan, device);
    if (!for_training) restate_mxnet_layers(plan);
    fuse_patterns(plan);
    const std::vector<bool> is_used = remove_unused(plan.graph, plan.constants.size());
    for (size_t value = 0; value < is_used.size(); ++value) {
      if (!is_used[value]) plan.constants[value] = {};
    }
    mark_steady_nodes(plan, model);
  }
  mark_releases(plan);
  return plan;
}

}  // namespace tn::graph
