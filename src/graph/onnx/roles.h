// ONNX does not say which of a file's tensors were learnt, so that is told from how they are used.
#pragma once

#include "graph/definition.h"

namespace tn::graph::onnx {

// For each value: its role, if it is one of the constants and should become a parameter.
std::vector<std::optional<Role>> find_roles(const Definition& model);

}  // namespace tn::graph::onnx
