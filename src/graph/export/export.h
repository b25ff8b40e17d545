// Writes as an ONNX file whatever a function computes with ops.
#pragma once

#include "base/files.h"
#include "graph/export/tracer.h"

namespace tn::graph::exporting {

struct Example {
  std::string name;
  Tensor tensor;
  std::optional<int> batch_axis;
};

struct NamedArray {
  std::string name;
  VariablePtr array;
};

struct Network {
  Forward forward;  // gives an array for each of the output names
  std::vector<Example> inputs = {};
  std::vector<NamedArray> parameters = {};
  std::vector<std::string> output_names = {};
};

// See tn_export_onnx().
void export_onnx(const Network& network, const Path& path);

}  // namespace tn::graph::exporting
