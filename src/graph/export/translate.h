// Turns the runs of a network at several batch sizes into one ONNX model.
#pragma once

#include "graph/export/export.h"

namespace tn::graph::exporting {

// The bytes of the model. Throws kUnsupported with every obstacle that it meets.
std::string translate(const Network& network, const PerRun<Trace>& traces,
                      const PerRun<int64_t>& batch_sizes);

}  // namespace tn::graph::exporting
