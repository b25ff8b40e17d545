// Watches the dispatcher while a network runs.
#pragma once

#include "graph/export/trace.h"

namespace tn::graph::exporting {

using Variables = std::vector<VariablePtr>;
using Forward = std::function<Variables(const Variables& inputs)>;

// Runs `forward` on this thread. No other array may share the storage of an input.
Trace trace(const Forward& forward, const Variables& inputs, const Variables& parameters,
            std::vector<Tensor>& outputs);

// On any thread. A trace has to see every op between the weights and the outputs.
bool is_any_trace_open();

// Whatever hands an array's elements to its caller, other than through an op, says so here. A trace
// cannot follow what becomes of them.
void note_elements_read(const Tensor& tensor);

}  // namespace tn::graph::exporting
