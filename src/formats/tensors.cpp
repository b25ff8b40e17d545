#include "formats/tensors.h"

#include <algorithm>

#include "array/compute.h"
#include "array/device_table.h"
#include "formats/mxnet.h"
#include "formats/safetensors.h"

namespace tn::formats {
namespace {

void write_elements(std::ostream& out, const Tensor& tensor) {
  const Tensor host = row_major(transfer(tensor, backend_for(Device::cpu())));
  out.write(host.data<char>(), host.bytes());
}

}  // namespace

Tensor load_tensor(WeightFile& file, std::string_view name, Backend& backend) {
  const Entry& entry = file.loadable(name);
  Dims order = row_major_order(entry.shape.size());
  if (entry.column_major) std::ranges::reverse(order);
  const Tensor stored = within(file.place_of(entry), [&] {
    return empty(entry.shape, *entry.dtype, backend_for(Device::cpu()), order);
  });
  file.read(entry, stored.data<char>());
  return within(file.place_of(entry), [&] { return transfer(row_major(stored), backend); });
}

void save_tensors(const Path& path, std::span<const NamedTensor> tensors,
                  const Metadata& metadata) {
  std::vector<ArrayToSave> arrays;
  arrays.reserve(tensors.size());
  for (const auto& [name, tensor] : tensors) arrays.push_back({name, tensor.dtype, tensor.shape});
  const SafetensorsPlan plan = plan_safetensors(arrays, metadata);
  write_atomically(path, [&](std::ostream& out) {
    out << plan.header;
    for (const size_t index : plan.order) {
      if (!out) return;
      write_elements(out, tensors[index].tensor);
    }
  });
}

void save_mxnet_tensors(const Path& path, std::span<const NamedTensor> tensors,
                        bool has_numpy_shapes) {
  write_atomically(path, [&](std::ostream& out) {
    out << mxnet_list_header(tensors.size());
    std::vector<std::string> names;
    for (const auto& [name, tensor] : tensors) {
      if (!out) return;
      out << mxnet_array_header(tensor.dtype, tensor.shape, has_numpy_shapes);
      write_elements(out, tensor);
      names.push_back(name);
    }
    out << mxnet_names(names);
  });
}

}  // namespace tn::formats
