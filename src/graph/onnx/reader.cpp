#include "graph/onnx/reader.h"

#include <cstring>
#include <unordered_map>

#include "array/compute.h"
#include "graph/onnx/proto.h"
#include "graph/onnx/roles.h"
#include "graph/onnx/skeleton.h"
#include "graph/onnx/value_types.h"
#include "graph/operator.h"
#include "graph/order.h"

namespace tn::graph::onnx {
namespace {

using formats::expect;
using Bytes = std::string_view;
using Opsets = std::map<Bytes, int64_t>;
using Attributes = std::map<Bytes, Bytes>;  // the messages, by name

// Functions that call each other could otherwise make a small file stand for an endless graph.
constexpr int64_t kMostWrittenOutBytes = int64_t{64} << 20;

Bytes usual_domain(Bytes domain) { return domain == "ai.onnx" ? "" : domain; }

Opsets read_opsets(Bytes message, uint32_t field, Opsets opsets = {}) {
  for (const Bytes opset : repeated_field(message, field)) {
    opsets[usual_domain(bytes_field(opset, OpsetProto::kDomain))] =
        integer_field(opset, OpsetProto::kVersion);
  }
  return opsets;
}

std::string checked_text(Bytes raw) {
  expect(formats::is_plain_text(raw), "the name ", in_quotes(raw), " is not UTF-8 text");
  return std::string(raw);
}

// Where a node stands: in the main graph, in a nested one, or in the body of a function.
struct Scope {
  const Scope* outer;  // whose names it also sees
  const Opsets& opsets;
  const Attributes* arguments;  // of the call, inside a function
  int depth;
  std::unordered_map<Bytes, ValueId> names = {};

  Scope nested() const { return {this, opsets, arguments, depth + 1}; }
};

class Reader {
 public:
  Reader(Bytes file, const Path& path) : skeleton_(std::make_shared<Skeleton>(file, path)) {}

  Definition read(Backend& backend) {
    const Bytes file = skeleton_->model();
    const Bytes graph = bytes_field(file, ModelProto::kGraph);
    expect(!graph.empty(), "it is cut short or damaged: it has no graph");
    for (const Bytes function : repeated_field(file, ModelProto::kFunctions)) {
      functions_[{usual_domain(bytes_field(function, FunctionProto::kDomain)),
                  bytes_field(function, FunctionProto::kName),
                  bytes_field(function, FunctionProto::kOverload)}] = function;
    }
    for (const Bytes pair : repeated_field(file, ModelProto::kMetadata)) {
      const Bytes key = bytes_field(pair, PairProto::kKey);
      const Bytes value = bytes_field(pair, PairProto::kValue);
      // What cannot cross the C API is not listed, but is still saved.
      if (formats::is_plain_text(key) && formats::is_plain_text(value)) {
        model_.metadata.emplace_back(key, value);
      }
      formats::expect_count(model_.metadata.size(), "pairs of metadata");
    }
    const Opsets opsets = read_opsets(file, ModelProto::kOpsetImport);
    Scope scope{nullptr, opsets, nullptr, 0};
    model_.graph = read_graph(graph, scope);
    read_types(graph, scope);
    shortfalls_.check();
    expect(!model_.graph.outputs.empty(), "its graph has no outputs");
    make_parameters(backend);
    model_.format = "onnx";
    model_.source = skeleton_;
    return std::move(model_);
  }

 private:
  ValueId declare(Bytes name, Scope& scope) {
    if (name.empty()) return kNoValue;
    constexpr int64_t kMostValues = 4 * kMostNodes;
    expect(std::ssize(model_.values) < kMostValues, "it has more than ", kMostValues,
           " values, which is the limit");
    const ValueId value = model_.add_value(checked_text(name));
    expect(scope.names.emplace(name, value).second, "the value ", in_quotes(name),
           " is defined twice");
    return value;
  }

  static ValueId find(Bytes name, const Scope& scope) {
    if (name.empty()) return kNoValue;
    for (const Scope* level = &scope; level != nullptr; level = level->outer) {
      const auto found = level->names.find(name);
      if (found != level->names.end()) return found->second;
    }
    fail(ErrorKind::kIo, "the value ", in_quotes(name), " is used but never defined");
  }

  static ValueId named(ValueId value) {
    expect(value != kNoValue, "an input, output or initializer of a graph has no name");
    return value;
  }

  // Undefined if Tenon lacks the element type.
  Array tensor_of(Bytes message) {
    const Tensor& tensor = skeleton_->tensor(Skeleton::index_of(message));
    if (tensor.defined()) return Array(Value(tensor));
    shortfalls_.add(describe_element_type(integer_field(message, TensorProto::kDataType)));
    return {};
  }

  void add_stored(ValueId value, Bytes tensor, const Scope& scope) {
    model_.constants.push_back({value, tensor_of(tensor)});
    // All the calls of a function share its tensors, so those cannot be parameters.
    if (scope.arguments == nullptr) stored_at_[value] = Skeleton::index_of(tensor);
  }

  Graph read_graph(Bytes message, Scope& scope) {
    Graph graph;
    if (!repeated_field(message, GraphProto::kSparseInitializer).empty()) {
      shortfalls_.add("sparse tensors");
    }
    for (const Bytes tensor : repeated_field(message, GraphProto::kInitializer)) {
      add_stored(named(declare(bytes_field(tensor, TensorProto::kName), scope)), tensor, scope);
    }
    // Older files list their initializers among the inputs as well.
    const auto initializers = scope.names;
    for (const Bytes input : repeated_field(message, GraphProto::kInput)) {
      const Bytes name = bytes_field(input, ValueInfoProto::kName);
      if (!initializers.contains(name)) graph.inputs.push_back(named(declare(name, scope)));
    }
    read_nodes(repeated_field(message, GraphProto::kNode), scope, graph);
    for (const Bytes output : repeated_field(message, GraphProto::kOutput)) {
      graph.outputs.push_back(named(find(bytes_field(output, ValueInfoProto::kName), scope)));
    }
    put_in_order(graph);
    return graph;
  }

  void read_nodes(const std::vector<Bytes>& messages, Scope& scope, Graph& graph) {
    expect(scope.depth <= kDeepestNesting, "its graphs and functions are nested more than ",
           kDeepestNesting, " deep, which is the limit");
    node_count_ += std::ssize(messages);
    expect(node_count_ <= kMostNodes, "it has more than ", kMostNodes,
           " nodes, which is the limit");
    // Some tools leave the nodes out of order, so every name is declared first.
    for (const Bytes node : messages) {
      for (const Bytes output : repeated_field(node, NodeProto::kOutput)) declare(output, scope);
    }
    for (const Bytes node : messages) read_node(node, scope, graph);
  }

  // A reference to an attribute that the function's caller left out is dropped.
  Attributes attributes_of(Bytes node, const Scope& scope) {
    Attributes all;
    for (const Bytes message : repeated_field(node, NodeProto::kAttribute)) {
      const Bytes name = bytes_field(message, AttributeProto::kName);
      const Bytes reference = bytes_field(message, AttributeProto::kReference);
      if (reference.empty()) {
        all[name] = message;
      } else if (scope.arguments != nullptr && scope.arguments->contains(reference)) {
        const Bytes argument = scope.arguments->at(reference);
        write_out(argument);
        if (bytes_field(argument, AttributeProto::kGraph).empty()) {
          all[name] = argument;
        } else {
          shortfalls_.add("a graph as the attribute of a function");
        }
      }
    }
    return all;
  }

  Attribute read_attribute(Bytes name, Bytes message, const Scope& scope) {
    Attribute attribute{std::string(name)};
    std::string floats;
    for_each_field(message, [&](const Field& field) {
      switch (field.number) {
        case AttributeProto::kFloat:
        case AttributeProto::kFloats:
          return field.append_fixed(floats, sizeof(float));
        case AttributeProto::kInt:
        case AttributeProto::kInts:
          return field.append_integers(attribute.integers);
        case AttributeProto::kString:
        case AttributeProto::kStrings:
          attribute.texts.emplace_back(field.bytes());
          return;
        case AttributeProto::kTensor:
          attribute.array = tensor_of(field.bytes());
          return;
        case AttributeProto::kGraph: {
          Scope nested = scope.nested();
          return attribute.graphs.push_back(read_graph(field.bytes(), nested));
        }
        case AttributeProto::kSparseTensor:
          return shortfalls_.add("sparse tensors");
        default:
          return;
      }
    });
    for (size_t at = 0; at < floats.size(); at += sizeof(float)) {
      float number = 0;
      std::memcpy(&number, &floats[at], sizeof number);
      attribute.reals.push_back(number);
    }
    // Writers that follow protobuf 3 leave out a value that is zero or empty.
    const int64_t type = integer_field(message, AttributeProto::kType);
    if (type == AttributeProto::kIsInt) attribute.integers.resize(1);
    if (type == AttributeProto::kIsFloat) attribute.reals.resize(1);
    if (type == AttributeProto::kIsString) attribute.texts.resize(1);
    return attribute;
  }

  void read_node(Bytes message, const Scope& scope, Graph& graph) {
    const Bytes domain = usual_domain(bytes_field(message, NodeProto::kDomain));
    const Bytes type = bytes_field(message, NodeProto::kOpType);
    Node node{std::string(bytes_field(message, NodeProto::kName))};
    for (const Bytes name : repeated_field(message, NodeProto::kInput)) {
      node.inputs.push_back(find(name, scope));
    }
    for (const Bytes name : repeated_field(message, NodeProto::kOutput)) {
      node.outputs.push_back(find(name, scope));
      if (node.name.empty()) node.name = name;
    }
    const Attributes attributes = attributes_of(message, scope);
    const auto function =
        functions_.find({domain, type, bytes_field(message, NodeProto::kOverload)});
    if (function != functions_.end()) return call(function->second, node, attributes, scope, graph);

    if (domain.empty() && type == "Constant" && attributes.contains("value")) {
      const Bytes tensor = bytes_field(attributes.at("value"), AttributeProto::kTensor);
      expect(node.outputs.size() == 1 && !tensor.empty(), "the Constant ", in_quotes(node.name),
             " must have a tensor and one output");
      return add_stored(named(node.outputs[0]), tensor, scope);
    }
    for (const auto& [name, attribute] : attributes) {
      node.attributes.push_back(read_attribute(name, attribute, scope));
    }
    if (domain.empty() || domain == "com.microsoft") node.op = Operators::get().find(domain, type);
    if (node.op == nullptr) {
      return shortfalls_.add("the operator " +
                             in_quotes(text(domain, domain.empty() ? "" : ".", type)));
    }
    const auto opset = scope.opsets.find(domain);
    expect(opset != scope.opsets.end(), "it does not say which opset its ", type, " is from");
    if (domain.empty() && (opset->second < kOldestOpset || opset->second > kNewestOpset)) {
      return shortfalls_.add(text("nodes of opset ", opset->second, ", as it reads only ",
                                  kOldestOpset, " to ", kNewestOpset));
    }
    node.version = static_cast<int>(opset->second);
    check_settings(node, shortfalls_);
    graph.nodes.push_back(std::move(node));
  }

  void write_out(Bytes message) {
    written_out_ += std::ssize(message);
    expect(written_out_ <= kMostWrittenOutBytes, "its functions, written out, take more than ",
           kMostWrittenOutBytes, " bytes, which is the limit");
  }

  void call(Bytes function, const Node& caller, Attributes arguments, const Scope& scope,
            Graph& graph) {
    write_out(function);
    for (const Bytes usual : repeated_field(function, FunctionProto::kDefaultAttribute)) {
      arguments.emplace(bytes_field(usual, AttributeProto::kName), usual);
    }
    // A function that imports no opset of ONNX's own has the caller's.
    Opsets inherited;
    if (scope.opsets.contains("")) inherited[""] = scope.opsets.at("");
    const Opsets opsets = read_opsets(function, FunctionProto::kOpsetImport, inherited);
    Scope body{nullptr, opsets, &arguments, scope.depth + 1};
    const std::vector<Bytes> inputs = repeated_field(function, FunctionProto::kInput);
    const std::vector<Bytes> outputs = repeated_field(function, FunctionProto::kOutput);
    expect(caller.inputs.size() <= inputs.size() && caller.outputs.size() <= outputs.size(),
           "the node ", in_quotes(caller.name), " has more inputs or outputs than its function");
    for (size_t i = 0; i < inputs.size(); ++i) {
      body.names[inputs[i]] = i < caller.inputs.size() ? caller.inputs[i] : kNoValue;
    }
    const size_t first_inner = model_.values.size();
    read_nodes(repeated_field(function, FunctionProto::kNode), body, graph);
    for (size_t value = first_inner; value < model_.values.size(); ++value) {
      write_out(caller.name);
      model_.values[value].name.insert(0, caller.name + "/");
    }
    for (size_t i = 0; i < caller.outputs.size(); ++i) {
      if (caller.outputs[i] == kNoValue) continue;
      write_out(caller.name);
      graph.nodes.push_back({caller.name,
                             Operators::get().find("", "Identity"),
                             kNewestOpset,
                             {find(outputs[i], body)},
                             {caller.outputs[i]}});
    }
  }

  void read_types(Bytes graph, const Scope& scope) {
    for (const uint32_t list : {GraphProto::kValueInfo, GraphProto::kOutput, GraphProto::kInput}) {
      for (const Bytes message : repeated_field(graph, list)) {
        const auto found = scope.names.find(bytes_field(message, ValueInfoProto::kName));
        if (found == scope.names.end()) continue;
        const std::string lack =
            read_type(bytes_field(message, ValueInfoProto::kType), model_.values[found->second]);
        if (!lack.empty() && list != GraphProto::kValueInfo) shortfalls_.add(lack);
      }
    }
  }

  // Tenon's own export leaves nothing to guess.
  void take_own_roles(std::vector<std::optional<Role>>& roles) const {
    for (const auto& [value, array] : model_.constants) {
      if (model_.values[value].name.starts_with(kOwnConstantPrefix)) {
        roles[value].reset();
      } else if (!roles[value] && is_floating(array.dtype())) {
        roles[value] = Role::kWeight;
      }
    }
  }

  void make_parameters(Backend& backend) {
    std::vector<std::optional<Role>> roles = find_roles(model_);
    if (bytes_field(skeleton_->model(), ModelProto::kProducerName) == kOwnProducer) {
      take_own_roles(roles);
    }
    std::unordered_map<std::string, int> uses_of_name;
    std::vector<Constant> constants;
    for (Constant& constant : model_.constants) {
      const ValueId value = constant.value;
      if (!roles[value] || !stored_at_.contains(value)) {
        constants.push_back(std::move(constant));
        continue;
      }
      // Two branches may each have a weight of one name.
      std::string& name = model_.values[value].name;
      while (++uses_of_name[name] > 1) name += text("#", uses_of_name[name]);
      const Tensor placed = transfer(skeleton_->tensor(stored_at_[value]), backend);
      model_.parameters.push_back({value, *roles[value], std::make_shared<Variable>(placed)});
      skeleton_->hand_over(stored_at_[value], model_.parameters.back());
      constant.array = {};
    }
    model_.constants = std::move(constants);
  }

  std::shared_ptr<Skeleton> skeleton_;
  Definition model_;
  Shortfalls shortfalls_;
  std::map<std::array<Bytes, 3>, Bytes> functions_;  // by domain, name and overload
  std::unordered_map<ValueId, size_t> stored_at_;    // which of the file's tensors a value is
  int64_t node_count_ = 0;
  int64_t written_out_ = 0;
};

}  // namespace

Definition read_model(std::string_view file, const Path& path, Backend& backend) {
  return Reader(file, path).read(backend);
}

}  // namespace tn::graph::onnx
