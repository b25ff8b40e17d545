// Collects the nodes of an ONNX graph, and writes the model's bytes.
#pragma once

#include <map>
#include <set>

#include "graph/export/term.h"

namespace tn::graph::exporting {

// These stand for free sizes in the shape of an input or output.
inline constexpr int64_t kBatchSize = -1;
inline constexpr int64_t kUnknownSize = -2;

class Builder {
 public:
  // Keeps the names that are made up here from taking one of the caller's.
  void reserve(const std::string& name) { reserved_.insert(name); }
  // What the next values are named after, as in "convolution_7".
  void name_nodes_after(const std::string& stem) { stem_ = stem; }

  Term add_input(const std::string& name, DType dtype, const Dims& shape);
  Term add_parameter(const std::string& name, const Tensor& tensor);
  // A node and not an initializer, so that no tool takes it for a weight.
  Term add_constant(const Tensor& tensor);
  Term add_integers(Ints values);
  Terms add_node(const char* type, std::span<const Term> inputs, Settings settings, int results);
  void add_output(const std::string& name, Term term, const Dims& shape);
  // Stands for a value that could not be written, in a graph that will never be finished.
  Term placeholder(DType dtype) { return {this, -1, dtype}; }

  std::string finish();

 private:
  // Its values are named last, when it is known which of them are outputs.
  struct PendingNode {
    const char* type;
    std::vector<int32_t> inputs;
    std::vector<int32_t> outputs;
    std::string attributes;  // as fields of the node's message
  };
  struct Name {
    std::string text;
    bool is_final;
  };

  std::string unused_name(std::string_view prefix) const;
  Term add_value(DType dtype, const std::string& final_name = "");
  std::string tensor_message(const std::string& name, const Tensor& tensor);
  void drop_unused_nodes();

  std::set<std::string> reserved_;
  std::string stem_;
  std::vector<Name> names_;
  std::vector<PendingNode> nodes_;
  std::vector<int32_t> outputs_;
  std::map<std::string, Term> small_constants_;  // by their messages
  std::string graph_;                            // all the fields of the graph but its nodes
  int64_t tensor_bytes_ = 0;
};

}  // namespace tn::graph::exporting
