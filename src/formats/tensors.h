// Moves tensors between devices and weight files. The host holds one array of a GPU at a time.
#pragma once

#include "array/tensor.h"
#include "formats/weight_file.h"

namespace tn::formats {

struct NamedTensor {
  std::string name;
  Tensor tensor;
};

// The result is row-major.
Tensor load_tensor(WeightFile& file, std::string_view name, Backend& backend);

// Writes a safetensors file, whole or not at all.
void save_tensors(const Path& path, std::span<const NamedTensor> tensors, const Metadata& metadata);

// The same for MXNet's list of arrays.
void save_mxnet_tensors(const Path& path, std::span<const NamedTensor> tensors,
                        bool has_numpy_shapes);

}  // namespace tn::formats
