// The operators of the model formats. Each is a lowering: a function that calls ordinary ops.
//
//   const OperatorDefinitions kActivations("", [](Operators& onnx) {
//     onnx.define("Relu", [](const Call& call) { return op<"relu">(call[0]); });
//   });
#pragma once

#include <map>

#include "graph/graph.h"
#include "graph/shorthand.h"

namespace tn::graph {

class Run;

// One node, as it is being run. Asking for an input or attribute that it lacks is an error.
class Call {
 public:
  Call(const Node& node, Run& run) : node_(node), run_(run) {}

  int version() const { return node_.version; }
  size_t input_count() const { return node_.inputs.size(); }
  size_t output_count() const { return node_.outputs.size(); }
  // Whether the node names that output.
  bool wants(size_t output) const;

  const Array& operator[](size_t input) const;
  // Undefined if the input was left out.
  const Array& optional(size_t input) const;
  bool has_input(size_t input) const { return optional(input).defined(); }
  Arrays inputs(size_t first = 0) const;

  bool has(std::string_view name) const { return node_.attribute(name) != nullptr; }
  const Attribute& attribute(std::string_view name) const;
  int64_t integer(std::string_view name) const;
  int64_t integer(std::string_view name, int64_t otherwise) const;
  bool flag(std::string_view name, bool otherwise = false) const;
  double real(std::string_view name) const;
  double real(std::string_view name, double otherwise) const;
  std::string_view text(std::string_view name) const;
  std::string_view text(std::string_view name, std::string_view otherwise) const;
  const IntList& integers(std::string_view name) const;
  IntList integers(std::string_view name, IntList otherwise) const;
  // A list that later versions of an operator take as an input, and earlier ones as an attribute.
  std::optional<IntList> integers_from(size_t input, std::string_view name) const;
  RealList reals(std::string_view name, RealList otherwise) const;
  const Graph& graph(std::string_view name) const;

  bool is_training() const;
  // The device of the run.
  Device device() const;
  // Where a new array of so many elements belongs. Small ones stay on the host.
  Device device_for(int64_t count) const;
  // See memo.h.
  Arrays remembered(const Arrays& weights, FunctionRef<Arrays()> compute) const;
  // Runs a graph that is one of the node's attributes.
  Arrays run(const Graph& nested, const Arrays& inputs) const;

 private:
  const Node& node_;
  Run& run_;
};

enum class Purity {
  kPure,
  // It draws random numbers, writes, or heeds training mode, so it is never folded.
  kImpure,
};

struct Operator {
  std::string domain;  // "" for ONNX's own, "com.microsoft", "mxnet", or "tenon" for a fusion
  std::string name;
  Purity purity;
  // It may give more arrays than the node has outputs.
  std::function<Arrays(const Call&)> lower;
};

class Operators {
 public:
  // Complete and constant from the first call on.
  static const Operators& get();
  // Null if there is none.
  const Operator* find(std::string_view domain, std::string_view name) const;

  void define(std::string_view name, Array (*lower)(const Call&), Purity purity = Purity::kPure);
  void define(std::string_view name, Arrays (*lower)(const Call&), Purity purity = Purity::kPure);
  // An operator that is just the op `op_name` on its one or two inputs.
  void define_unary(std::string_view name, std::string_view op_name);
  void define_binary(std::string_view name, std::string_view op_name);

 private:
  Operators();
  void add(std::string_view name, Purity purity, decltype(Operator::lower) lower);

  std::string defining_;  // the domain
  std::map<std::string, std::map<std::string, Operator, std::less<>>, std::less<>> domains_;
};

// A file of lowerings has one of these at namespace scope for each domain that it serves.
class OperatorDefinitions {
 public:
  OperatorDefinitions(const char* domain, void (*define)(Operators&)) noexcept
      : domain_(domain), define_(define), earlier_(std::exchange(latest, this)) {}

 private:
  friend class Operators;

  static inline constinit const OperatorDefinitions* latest = nullptr;

  const char* domain_;
  void (*define_)(Operators&);
  const OperatorDefinitions* earlier_;
};

}  // namespace tn::graph
