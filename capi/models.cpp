// Loading, describing, running and saving models.
#include "array/device_table.h"
#include "capi/guard.h"
#include "capi/handles.h"
#include "graph/load.h"
#include "graph/model.h"

using namespace tn;        // NOLINT(google-build-using-namespace)
using namespace tn::capi;  // NOLINT(google-build-using-namespace)

static_assert(static_cast<int>(graph::Role::kFixed) == TN_ROLE_FIXED);

namespace {

HandleTable<graph::Model>& models() {
  static auto& table = *new HandleTable<graph::Model>("model", 0x6d);
  return table;
}

std::optional<Path> optional_path(const char* path) {
  if (path == nullptr) return std::nullopt;
  return path_of(path, "weights_path");
}

template <class T>
int32_t count_of(const std::vector<T>& items) {
  return static_cast<int32_t>(items.size());
}

}  // namespace

tn_status tn_model_load(const char* path, const char* weights_path, tn_device device,
                        tn_model* out) {
  return guard(__func__, [&] {
    tn_model& handle = handle_slot(out);
    Backend& backend = backend_for(Device::from_code(device));
    handle = models().add(std::make_shared<graph::Model>(
        graph::load_model(path_of(path, "path"), optional_path(weights_path), backend),
        backend.device()));
  });
}

tn_status tn_model_describe(tn_model model, tn_model_info* info) {
  return guard(__func__, [&] {
    const auto loaded = models().get(model);
    const graph::Definition& definition = loaded->definition();
    pointee(info, "info") = {.format = definition.format,
                             .device = loaded->device().code(),
                             .n_inputs = count_of(definition.graph.inputs),
                             .n_outputs = count_of(definition.graph.outputs),
                             .n_parameters = count_of(definition.parameters),
                             .n_inner = count_of(loaded->inner_values()),
                             .n_nodes = static_cast<int32_t>(loaded->node_count()),
                             .n_metadata = count_of(definition.metadata),
                             .reserved = 0};
  });
}

tn_status tn_model_describe_value(tn_model model, tn_model_list which, int32_t index,
                                  tn_model_value* value) {
  return guard(__func__, [&] {
    const auto loaded = models().get(model);
    const graph::Definition& definition = loaded->definition();
    graph::ValueId id = graph::kNoValue;
    tn_role role = TN_ROLE_NONE;
    if (which == TN_MODEL_INPUTS) {
      id = item(definition.graph.inputs, index, "the model", "inputs");
    } else if (which == TN_MODEL_OUTPUTS) {
      id = item(definition.graph.outputs, index, "the model", "outputs");
    } else if (which == TN_MODEL_INNER) {
      id = item(loaded->inner_values(), index, "the model", "inner values");
    } else {
      require(which == TN_MODEL_PARAMETERS, "unknown list ", which);
      const graph::Parameter& found = item(definition.parameters, index, "the model", "parameters");
      id = found.value;
      role = static_cast<tn_role>(found.role);
    }
    const graph::ValueInfo& info = definition.values[id];
    pointee(value, "value") = {
        .name = info.name.c_str(),
        .dtype = info.dtype ? static_cast<tn_dtype>(*info.dtype) : TN_NO_DTYPE,
        .role = role,
        .rank = info.shape ? info.shape->size() : -1,
        .reserved = 0,
        .shape = {}};
    if (info.shape) std::ranges::copy(*info.shape, value->shape);
  });
}

tn_status tn_model_metadata(tn_model model, int32_t index, const char** key, const char** value) {
  return guard(__func__, [&] {
    const auto loaded = models().get(model);
    const auto& pair = item(loaded->definition().metadata, index, "the model", "pairs of metadata");
    pointee(key, "key") = pair.first.c_str();
    pointee(value, "value") = pair.second.c_str();
  });
}

tn_status tn_model_select(tn_model model, const char* const* names, int32_t n_names,
                          tn_model* out) {
  return guard(__func__, [&] {
    tn_model& handle = handle_slot(out);
    const auto whole = models().get(model);
    handle = models().add(std::make_shared<graph::Model>(
        whole->select(strings(names, n_names, "names")), whole->device()));
  });
}

tn_status tn_model_parameter(tn_model model, const char* name, tn_array* out) {
  return guard(__func__, [&] {
    tn_array& handle = handle_slot(out);
    handle = arrays().add(models().get(model)->parameter(&pointee(name, "name")).array);
  });
}

tn_status tn_model_set_parameter(tn_model model, const char* name, tn_array value) {
  return guard(__func__, [&] {
    models().get(model)->set_parameter(&pointee(name, "name"), arrays().get(value));
  });
}

tn_status tn_model_run(tn_model model, uint32_t flags, const tn_array* inputs, int32_t n_inputs,
                       const tn_array* parameters, int32_t n_parameters, tn_array* outs,
                       int32_t n_outs) {
  const tn_status status = guard(__func__, [&] {
    check_flags(flags, TN_RECORD | TN_TRAINING | TN_MIXED);
    const auto loaded = models().get(model);
    const std::span<tn_array> room = list(outs, n_outs, "outs");
    const size_t count = loaded->definition().graph.outputs.size();
    require(room.size() == count, "n_outs is ", n_outs, ", but the model has ", count, " outputs");
    hand_out(loaded->run(
                 variables(inputs, n_inputs, "inputs"),
                 variables(parameters, n_parameters, "parameters"),
                 {(flags & TN_RECORD) != 0, (flags & TN_TRAINING) != 0, (flags & TN_MIXED) != 0}),
             room);
  });
  // Cleared last, since `outs` may also be the list of inputs.
  if (status != TN_OK && outs != nullptr) std::fill_n(outs, n_outs, 0);
  return status;
}

tn_status tn_model_save(tn_model model, const char* path, const char* weights_path,
                        const tn_array* parameters, int32_t n_parameters) {
  return guard(__func__, [&] {
    models().get(model)->save(path_of(path, "path"), optional_path(weights_path),
                              variables(parameters, n_parameters, "parameters"));
  });
}

tn_status tn_model_free(tn_model model) {
  return guard(__func__, [&] { models().remove(model); });
}
