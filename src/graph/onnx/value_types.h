// The types that an ONNX file gives its values, and those that its nodes ask for.
#pragma once

#include "graph/definition.h"

namespace tn::graph::onnx {

// Fills in `info` from a TypeProto. If Tenon cannot take or give such a value, it says what it is.
std::string read_type(std::string_view type, ValueInfo& info);

// Notes the settings of a known operator that Tenon lacks, such as a cast to an 8-bit float.
void check_settings(const Node& node, Shortfalls& shortfalls);

}  // namespace tn::graph::onnx
