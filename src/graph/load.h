// Reads a model of any format, which is told by the file's content.
#pragma once

#include "graph/definition.h"

namespace tn::graph {

// Parameters are put on `backend`. Every failure names the file.
Definition load_model(const Path& path, const std::optional<Path>& weights_path, Backend& backend);

// The same for a file that has been read already. `path` leads to the files beside it.
Definition read_model(std::string_view bytes, const Path& path,
                      const std::optional<Path>& weights_path, Backend& backend);

}  // namespace tn::graph
