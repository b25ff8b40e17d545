// The one form that every model format is read into.
#pragma once

#include "base/function_ref.h"
#include "graph/array.h"

namespace tn::graph {

// docs/models.md states these limits.
inline constexpr int64_t kMostNodes = 1'000'000;
inline constexpr int kDeepestNesting = 32;

// Values are numbered across a whole model, so a nested graph reads an outer value by its number.
using ValueId = int32_t;
// An optional input or output that was left out.
inline constexpr ValueId kNoValue = -1;

struct Graph;
struct Operator;

// A single number or text is a list of one. A reader may fill several of the lists, if its format
// does not say which is meant.
struct Attribute {
  std::string name;
  IntList integers = {};
  RealList reals = {};
  std::vector<std::string> texts = {};
  std::vector<Graph> graphs;  // Graph is not complete here, so Clang allows no initialiser
  Array array = {};
};

struct Node {
  std::string name;
  const Operator* op = nullptr;
  int version = 0;  // of the operator's domain, as the file gives it
  std::vector<ValueId> inputs = {};
  std::vector<ValueId> outputs = {};
  std::vector<Attribute> attributes = {};
  // The values that nothing reads after this node. The last pass fills it in.
  std::vector<ValueId> releases = {};

  // No other node of any plan has this number. It is 0 in a plan that is not optimised.
  int64_t serial = 0;
  // Whether its results follow from weights alone, and are worth keeping between runs.
  bool is_remembered = false;

  // For errors, once a pass has changed the node: what label() gave for those that it stands for.
  std::string origin = {};

  // Such as: node "lookup" (Gather)
  std::string label() const;
  // Null if there is none.
  const Attribute* attribute(std::string_view wanted) const;
  // Its inputs, and all that its nested graphs read.
  void for_each_read(FunctionRef<void(ValueId)> visit) const;
};

// Each node comes after those whose outputs it reads.
struct Graph {
  std::vector<ValueId> inputs;
  std::vector<Node> nodes;
  std::vector<ValueId> outputs;
  // Its own values that last until it ends.
  std::vector<ValueId> releases = {};
};

// Visits each nested graph before the one that holds it, and `graph` itself last.
void for_each_graph(Graph& graph, FunctionRef<void(Graph&)> visit);
void for_each_node(const Graph& graph, FunctionRef<void(const Node&)> visit);

}  // namespace tn::graph
