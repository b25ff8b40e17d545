// Reads an ONNX file into the graph form. Calls of the file's own functions are written out.
#pragma once

#include "graph/definition.h"

namespace tn::graph::onnx {

// `file` is the whole of the file at `path`. Parameters are put on `backend`.
Definition read_model(std::string_view file, const Path& path, Backend& backend);

}  // namespace tn::graph::onnx
