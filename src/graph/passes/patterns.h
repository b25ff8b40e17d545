// What the passes that fuse nodes share. A pattern is matched backward from its last node, which is
// then replaced, and the nodes that nothing reads any more are dropped.
#pragma once

#include "graph/operator.h"
#include "graph/passes/passes.h"

namespace tn::graph {

// A node of the domain "tenon".
struct Fusion {
  const char* name;
  std::vector<ValueId> inputs;
  std::vector<Attribute> attributes = {};
  // An earlier node of the pattern, if a fault is as likely to lie there as in the last.
  const Node* first = nullptr;
};
using Match = std::optional<Fusion>;

class Patterns {
 public:
  // Offers each node of one output to `match`, in order.
  static void fuse(Plan& plan, Match (*match)(const Patterns&, const Node&));

  static bool is(const Node& node, std::string_view name);
  // With so many inputs, none of them left out.
  static bool is(const Node& node, std::string_view name, size_t inputs);

  // The node that makes `value`, if that is read just so many times.
  const Node* any_maker(ValueId value, int reads = 1) const;
  // The same, if it is of that kind.
  const Node* maker(ValueId value, std::string_view name, size_t inputs, int reads = 1) const;

  const Array& constant(ValueId value) const { return constants_[value]; }
  // Of a constant with no axes.
  std::optional<double> number(ValueId value) const;
  // Whether the value is that number, as float32 would hold it.
  bool is_number(ValueId value, double expected) const;
  // x, if the node's two inputs are x and that number, in either order.
  ValueId beside(const Node* node, double expected) const;

 private:
  explicit Patterns(const Plan& plan);

  const Arrays& constants_;
  std::vector<const Node*> makers_;
  std::vector<int> reads_;
};

// Activations and norms that exporters spell out.
Match match_function(const Patterns& graph, const Node& node);
Match match_attention(const Patterns& graph, const Node& node);
// What follows a product or a convolution.
Match match_epilogue(const Patterns& graph, const Node& node);

}  // namespace tn::graph
