// Reads the elements of ONNX's tensors, from within the model or from the files beside it.
#pragma once

#include <map>

#include "array/tensor.h"
#include "formats/input.h"

namespace tn::graph::onnx {

class TensorReader {
 public:
  explicit TensorReader(Path model_path) : model_path_(std::move(model_path)) {}

  // On the host. It is undefined if Tenon lacks the element type.
  Tensor read(std::string_view message);

 private:
  Tensor read_external(std::string_view message, const Dims& shape, DType dtype);
  // Refuses a place outside the model's folder.
  Path resolve(std::string_view location) const;

  Path model_path_;
  std::map<Path, int64_t> bytes_read_;
};

}  // namespace tn::graph::onnx
