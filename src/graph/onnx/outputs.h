// Gives an ONNX file the outputs that a caller has chosen.
#pragma once

#include "graph/definition.h"

namespace tn::graph::onnx {

// `file` with the outputs of `model`, which was read from it. If those are not the file's own, the
// nodes, inputs and initializers that they do not need are left out.
std::string with_outputs_of(const Definition& model, std::string_view file);

}  // namespace tn::graph::onnx
