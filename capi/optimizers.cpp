// Optimisers that own their state.
#include "capi/guard.h"
#include "capi/handles.h"
#include "training/optimizer.h"

using namespace tn;        // NOLINT(google-build-using-namespace)
using namespace tn::capi;  // NOLINT(google-build-using-namespace)

namespace {

HandleTable<training::Optimizer>& optimizers() {
  static auto& table = *new HandleTable<training::Optimizer>("optimiser", 0x6f);
  return table;
}

}  // namespace

tn_status tn_optimizer_create(const char* rule, const tn_array* weights, int32_t n_weights,
                              tn_optimizer* out) {
  return guard(__func__, [&] {
    tn_optimizer& handle = handle_slot(out);
    std::vector<VariablePtr> variables;
    for (const tn_array weight : list(weights, n_weights, "weights")) {
      variables.push_back(arrays().get(weight));
    }
    handle = optimizers().add(
        std::make_shared<training::Optimizer>(&pointee(rule, "rule"), std::move(variables)));
  });
}

tn_status tn_optimizer_set(tn_optimizer optimizer, const char* setting, double value) {
  return guard(__func__,
               [&] { optimizers().get(optimizer)->set(&pointee(setting, "setting"), value); });
}

tn_status tn_optimizer_step(tn_optimizer optimizer) {
  return guard(__func__, [&] { optimizers().get(optimizer)->step(); });
}

tn_status tn_optimizer_minimize(tn_optimizer optimizer, tn_array loss) {
  return guard(__func__, [&] { optimizers().get(optimizer)->minimize(*arrays().get(loss)); });
}

tn_status tn_optimizer_save(tn_optimizer optimizer, const char* path) {
  return guard(__func__, [&] { optimizers().get(optimizer)->save(path_of(path, "path")); });
}

tn_status tn_optimizer_load(tn_optimizer optimizer, const char* path) {
  return guard(__func__, [&] { optimizers().get(optimizer)->load(path_of(path, "path")); });
}

tn_status tn_optimizer_free(tn_optimizer optimizer) {
  return guard(__func__, [&] { optimizers().remove(optimizer); });
}
