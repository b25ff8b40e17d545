// What must be known of MXNet's operators before they run: their outputs, the parts that their
// inputs play, and the settings that Tenon lacks.
#pragma once

#include "graph/definition.h"
#include "graph/mxnet/symbol.h"

namespace tn::graph::mxnet {

// The operator's present name, for one that MXNet also knows by an older one.
std::string_view canonical_name(std::string_view op);

// The outputs that other nodes may read.
int64_t count_outputs(const SymbolNode& node);
// As MXNet's get_internals() names it.
std::string output_name(const SymbolNode& node, int64_t output);

enum class Part {
  kData,
  kWeight,  // of a layer, so that a model which lacks it has lost its weights
  kIgnoredWeight,
  kStatistic,
  kLabel,  // of a loss, whose output does not depend on it
};

Part part_of(const SymbolNode& node, size_t input);

// Adds the node's operator if Tenon lacks it, or else each of its settings that Tenon lacks.
void add_shortfalls(const SymbolNode& node, Shortfalls& shortfalls);

}  // namespace tn::graph::mxnet
