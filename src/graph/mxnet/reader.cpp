#include "graph/mxnet/reader.h"

#include <unordered_map>

#include "formats/tensors.h"
#include "graph/mxnet/attributes.h"
#include "graph/mxnet/files.h"
#include "graph/mxnet/signatures.h"
#include "graph/operator.h"

namespace tn::graph::mxnet {
namespace {

using formats::expect;

constexpr int64_t kMostValues = 2 * kMostNodes;

// The nodes that the outputs depend on. What only makes a loss's label is not among them.
std::vector<bool> live_nodes(const Symbol& symbol) {
  std::vector<bool> is_live(symbol.nodes.size());
  for (const Port& head : symbol.heads) is_live[head.node] = true;
  for (size_t index = symbol.nodes.size(); index-- > 0;) {
    const SymbolNode& node = symbol.nodes[index];
    for (size_t input = 0; is_live[index] && input < node.inputs.size(); ++input) {
      if (part_of(node, input) != Part::kLabel) is_live[node.inputs[input].node] = true;
    }
  }
  return is_live;
}

// Gluon marks a constant, such as a detector's anchors, only by the name of its initialiser.
bool is_declared_fixed(const SymbolNode& variable) {
  const std::string_view rate = variable.setting("__lr_mult__", variable.setting("lr_mult"));
  return variable.setting("__init__").find("Constant_") != std::string_view::npos ||
         parse_attribute("", rate).reals == RealList{0};
}

class Builder {
 public:
  explicit Builder(const Symbol& symbol)
      : symbol_(symbol), is_live_(live_nodes(symbol)), outputs_(symbol.nodes.size()) {
    model_.format = "mxnet";
    Shortfalls shortfalls;
    for_each_live([&](int32_t /*index*/, const SymbolNode& node) {
      if (!node.is_variable()) add_shortfalls(node, shortfalls);
    });
    shortfalls.check();

    // Variables come first, so that none loses its name to an inner value.
    for_each_live([&](int32_t index, const SymbolNode& node) {
      if (node.is_variable()) add_variable(index, node);
    });
    for_each_live([&](int32_t index, const SymbolNode& node) {
      if (!node.is_variable()) add_node(index, node);
    });
    for (const Port& head : symbol.heads) model_.graph.outputs.push_back(value_at(head));
  }

  // The name of one of its layers' weights, or null if it has none.
  const std::string* some_weight() const {
    for (const Use& use : uses_) {
      if (use.is_of_layer) return &use.node->name;
    }
    return nullptr;
  }

  // The variables that `weights` has become parameters, and the others inputs.
  void bind_variables(formats::WeightFile* weights, Backend& backend) {
    std::unordered_map<std::string_view, std::string_view> stored_names;
    if (weights != nullptr) {
      for (const formats::Entry& entry : weights->contents().entries) {
        const std::string_view name = entry.name;
        const bool has_prefix = name.starts_with("arg:") || name.starts_with("aux:");
        stored_names.emplace(name.substr(has_prefix ? 4 : 0), name);
      }
    }
    for (ValueId value = 0; value < std::ssize(uses_); ++value) {
      const auto found = stored_names.find(model_.values[value].name);
      if (found == stored_names.end()) {
        add_input(value);
      } else {
        add_parameter(value, formats::load_tensor(*weights, found->second, backend));
      }
    }
  }

  Definition& model() { return model_; }
  std::vector<Port>& ports() { return ports_; }

 private:
  // How the graph uses a variable.
  struct Use {
    const SymbolNode* node;
    bool is_of_layer = false;
    bool is_statistic = false;
    bool is_heeded = false;
  };
  struct Outputs {
    ValueId first = kNoValue;
    int64_t count = 0;
  };

  void for_each_live(FunctionRef<void(int32_t, const SymbolNode&)> visit) const {
    for (int32_t index = 0; index < std::ssize(symbol_.nodes); ++index) {
      if (is_live_[index]) visit(index, symbol_.nodes[index]);
    }
  }

  ValueId add_value(std::string name, Port port) {
    name_bytes_ += std::ssize(name);
    expect(std::ssize(ports_) < kMostValues, "it has more values than the limit of ", kMostValues);
    expect(name_bytes_ <= kLongestSymbol, "the names of its values have more bytes than the limit",
           " of ", kLongestSymbol);
    ports_.push_back(port);
    return model_.add_value(std::move(name));
  }

  // MXNet binds variables by name, so two of one name are one.
  void add_variable(int32_t index, const SymbolNode& node) {
    const auto [found, is_new] = variables_.try_emplace(node.name, kNoValue);
    if (is_new) {
      found->second = add_value(node.name, {index, 0});
      times_named_[node.name] = 1;
      // Gluon gives each of its parameters a rate.
      uses_.push_back({.node = &node, .is_of_layer = !node.setting("__lr_mult__").empty()});
    }
    outputs_[index] = {found->second, 1};
  }

  // A block that is called twice gives its nodes' names twice.
  std::string unique(const std::string& name) {
    std::string candidate = name;
    int64_t& times = times_named_[name];
    while (++times > 1) {
      candidate = text(name, "#", times);
      if (times_named_.try_emplace(candidate, 1).second) break;
    }
    return candidate;
  }

  ValueId value_at(Port port) const {
    const Outputs& outputs = outputs_[port.node];
    expect(port.output < outputs.count, "it is damaged: it reads output ", port.output, " of ",
           in_quotes(symbol_.nodes[port.node].name), ", which has ", outputs.count);
    return outputs.first + port.output;
  }

  void add_node(int32_t index, const SymbolNode& source) {
    Node node{.name = source.name,
              .op = Operators::get().find("mxnet", canonical_name(source.op)),
              .version = static_cast<int>(symbol_.version),
              .attributes = attributes_of(source)};
    if (symbol_.has_numpy_shapes && source.inputs.empty()) {
      node.attributes.push_back(parse_attribute("numpy_shapes", "True"));
    }
    for (size_t input = 0; input < source.inputs.size(); ++input) {
      const Part part = part_of(source, input);
      if (part == Part::kLabel) continue;
      const ValueId value = node.inputs.emplace_back(value_at(source.inputs[input]));
      if (value >= std::ssize(uses_)) continue;
      uses_[value].is_of_layer |= part != Part::kData;
      uses_[value].is_statistic |= part == Part::kStatistic;
      uses_[value].is_heeded |= part != Part::kIgnoredWeight;
    }
    const int64_t count = count_outputs(source);
    expect(count <= kMostValues, in_quotes(source.name), " has more outputs than the limit of ",
           kMostValues);
    for (int32_t output = 0; output < count; ++output) {
      node.outputs.push_back(add_value(unique(output_name(source, output)), {index, output}));
    }
    outputs_[index] = {node.outputs[0], count};
    model_.graph.nodes.push_back(std::move(node));
  }

  void add_input(ValueId value) {
    const SymbolNode& variable = *uses_[value].node;
    ValueInfo& info = model_.values[value];
    info.dtype = find_dtype(variable.setting("__dtype__"));
    // MXNet lets a caller give other sizes than the declared ones.
    const size_t rank = parse_attribute("", variable.setting("__shape__")).integers.size();
    if (rank > 0 && rank <= kMaxRank) info.shape = Dims(static_cast<int>(rank), kFreeSize);
    model_.graph.inputs.push_back(value);
  }

  void add_parameter(ValueId value, Tensor tensor) {
    const Use& use = uses_[value];
    const bool trains = use.is_heeded && is_floating(tensor.dtype) && !is_declared_fixed(*use.node);
    const Role role = use.is_statistic ? Role::kStatistic : trains ? Role::kWeight : Role::kFixed;
    model_.values[value].dtype = tensor.dtype;
    model_.values[value].shape = tensor.shape;
    model_.parameters.push_back(
        {value, role, std::make_shared<Variable>(Value(std::move(tensor)))});
  }

  const Symbol& symbol_;
  std::vector<bool> is_live_;
  std::vector<Outputs> outputs_;  // by node
  std::vector<Port> ports_;       // by ValueId
  std::vector<Use> uses_;         // by ValueId, for the variables
  std::unordered_map<std::string_view, ValueId> variables_;
  std::unordered_map<std::string, int64_t> times_named_;
  int64_t name_bytes_ = 0;
  Definition model_;
};

}  // namespace

Definition read_model(std::string_view json, const Path& path,
                      const std::optional<Path>& weights_path, Backend& backend) {
  Symbol symbol = parse_symbol(json);
  Builder builder(symbol);
  const std::string* weight = builder.some_weight();

  const std::optional<Path> found = weights_path ? weights_path : latest_weights_beside(path);
  if (found) {
    formats::WeightFile weights(*found);
    builder.bind_variables(&weights, backend);
    const std::vector<formats::Entry>& entries = weights.contents().entries;
    if (weight != nullptr && !entries.empty() && builder.model().parameters.empty()) {
      fail(ErrorKind::kIo, in_quotes_path(*found), " has none of its weights: it has ",
           in_quotes(entries[0].name), " where the symbol has ", in_quotes(*weight),
           "; use the file that Gluon's export wrote, not that of save_parameters");
    }
  } else if (weight != nullptr) {
    fail(ErrorKind::kIo, "it needs weights such as ", in_quotes(*weight), ", but there is no ",
         in_quotes_path(first_weights_beside(path)), ", nor one with another number");
  } else {
    builder.bind_variables(nullptr, backend);
  }

  Definition model = std::move(builder.model());
  model.source = make_source(std::move(symbol), std::move(builder.ports()));
  return model;
}

}  // namespace tn::graph::mxnet
