// Saving and loading named arrays.
#include "array/device_table.h"
#include "capi/guard.h"
#include "capi/handles.h"
#include "formats/tensors.h"

using namespace tn;        // NOLINT(google-build-using-namespace)
using namespace tn::capi;  // NOLINT(google-build-using-namespace)

namespace {

HandleTable<formats::WeightFile>& files() {
  static auto& table = *new HandleTable<formats::WeightFile>("weights", 0x77);
  return table;
}

}  // namespace

tn_status tn_weights_open(const char* path, tn_weights* out) {
  return guard(__func__, [&] {
    tn_weights& handle = handle_slot(out);
    handle = files().add(std::make_shared<formats::WeightFile>(path_of(path, "path")));
  });
}

tn_status tn_weights_describe(tn_weights weights, tn_weights_info* info) {
  return guard(__func__, [&] {
    const auto file = files().get(weights);
    const formats::Contents& contents = file->contents();
    pointee(info, "info") = {contents.format, static_cast<int32_t>(contents.entries.size()),
                             static_cast<int32_t>(contents.metadata.size())};
  });
}

tn_status tn_weights_describe_entry(tn_weights weights, int32_t index, tn_weights_entry* entry) {
  return guard(__func__, [&] {
    const auto file = files().get(weights);
    const formats::Entry& stored = item(file->contents().entries, index, "the file", "arrays");
    pointee(entry, "entry").name = stored.name.c_str();
    entry->dtype = stored.dtype ? static_cast<tn_dtype>(*stored.dtype) : TN_NO_DTYPE;
    entry->rank = stored.shape.size();
    std::ranges::copy(stored.shape, entry->shape);
  });
}

tn_status tn_weights_metadata(tn_weights weights, int32_t index, const char** key,
                              const char** value) {
  return guard(__func__, [&] {
    const auto file = files().get(weights);
    const auto& pair = item(file->contents().metadata, index, "the file", "pairs of metadata");
    pointee(key, "key") = pair.first.c_str();
    pointee(value, "value") = pair.second.c_str();
  });
}

tn_status tn_weights_load(tn_weights weights, const char* name, tn_device device, tn_array* out) {
  return guard(__func__, [&] {
    tn_array& handle = handle_slot(out);
    const auto file = files().get(weights);
    Backend& backend = backend_for(Device::from_code(device));
    handle = arrays().add(
        std::make_shared<Variable>(formats::load_tensor(*file, &pointee(name, "name"), backend)));
  });
}

tn_status tn_weights_free(tn_weights weights) {
  return guard(__func__, [&] { files().remove(weights); });
}

tn_status tn_weights_save(const char* path, const char* const* names, const tn_array* handles,
                          int32_t n_arrays, const char* const* keys, const char* const* values,
                          int32_t n_metadata) {
  return guard(__func__, [&] {
    const std::vector<std::string> all_names = strings(names, n_arrays, "names");
    std::vector<formats::NamedTensor> tensors;
    for (const tn_array handle : list(handles, n_arrays, "arrays")) {
      tensors.push_back({all_names[tensors.size()], arrays().get(handle)->snapshot(false)});
    }
    const std::vector<std::string> all_keys = strings(keys, n_metadata, "keys");
    formats::Metadata metadata;
    for (std::string& value : strings(values, n_metadata, "values")) {
      metadata.emplace_back(all_keys[metadata.size()], std::move(value));
    }
    formats::save_tensors(path_of(path, "path"), tensors, metadata);
  });
}
