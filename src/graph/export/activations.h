// The activations that a fused layer may end with, in ONNX.
#pragma once

#include "graph/export/term.h"

namespace tn::graph::exporting {

// `name` is that of the pointwise op, and x is floating.
Term activated(std::string_view name, Term x);

}  // namespace tn::graph::exporting
