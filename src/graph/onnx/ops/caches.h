// Writes new steps into a cache of keys or values.
#pragma once

#include "graph/shorthand.h"

namespace tn::graph::onnx {

// `cache` with `update` stored along `axis`, starting for each entry of the batch at its element
// of `starts`. With `wraps`, steps past the end go to the front.
Array write_steps(const Array& cache, const Array& update, const Array& starts, int64_t axis,
                  bool wraps);

}  // namespace tn::graph::onnx
