// The pair of files that an MXNet model is: NAME-symbol.json and NAME-NNNN.params.
#pragma once

#include "graph/definition.h"
#include "graph/mxnet/symbol.h"

namespace tn::graph::mxnet {

// NAME-0000.params, for the symbol at `path`.
Path first_weights_beside(const Path& path);
// The one with the highest number, or else NAME.params. Nothing if there is neither.
std::optional<Path> latest_weights_beside(const Path& path);

// `ports` says, for each ValueId, where the symbol has that value.
std::shared_ptr<const Source> make_source(Symbol symbol, std::vector<Port> ports);

}  // namespace tn::graph::mxnet
