// Reads MXNet's -symbol.json, with its weights.
#pragma once

#include "graph/definition.h"

namespace tn::graph::mxnet {

// `json` is the whole of the file at `path`. Without `weights_path`, the weights are looked for
// beside it. Parameters are put on `backend`. The caller adds the file's name to any failure.
Definition read_model(std::string_view json, const Path& path,
                      const std::optional<Path>& weights_path, Backend& backend);

}  // namespace tn::graph::mxnet
