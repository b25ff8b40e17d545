#include "graph/export/builder.h"

#include <protozero/pbf_writer.hpp>

#include "array/compute.h"
#include "graph/onnx/proto.h"

namespace tn::graph::exporting {
namespace {

using namespace onnx;  // NOLINT(google-build-using-namespace): the fields of every message
using Writer = protozero::pbf_writer;

// The first opset with LayerNormalization, and the version of the format that came with it.
constexpr int kOpset = 17;
constexpr int kIrVersion = 8;

// A protocol buffer cannot be longer.
constexpr int64_t kMostBytes = INT32_MAX;
// A constant whose message is no longer than this is written once, however often it is used.
constexpr size_t kMostSharedBytes = 256;

void check_size(int64_t bytes) {
  if (bytes <= kMostBytes) return;
  fail(ErrorKind::kUnsupported, "the network cannot be exported: it takes ", bytes,
       " bytes, and an ONNX file can hold only ", kMostBytes);
}

// protozero's calls are all inline, so these few stand between it and the rest.
[[gnu::noinline]] void put_field(std::string& message, uint32_t field, int64_t integer) {
  Writer(message).add_int64(field, integer);
}

[[gnu::noinline]] void put_field(std::string& message, uint32_t field, std::string_view bytes) {
  Writer(message).add_bytes(field, bytes.data(), bytes.size());
}

template <class T>
std::string message_of(uint32_t field, const T& value) {
  std::string message;
  put_field(message, field, value);
  return message;
}

std::string attribute_message(const Setting& setting) {
  std::string message = message_of(AttributeProto::kName, setting.name);
  AttributeProto::Type type = AttributeProto::kIsInts;
  for (const int64_t integer : setting.integers) put_field(message, AttributeProto::kInts, integer);
  if (setting.kind == Kind::kInt) {
    type = AttributeProto::kIsInt;
    put_field(message, AttributeProto::kInt, setting.integer);
  } else if (setting.kind == Kind::kFloat) {
    type = AttributeProto::kIsFloat;
    Writer(message).add_float(AttributeProto::kFloat, static_cast<float>(setting.real));
  } else if (setting.kind == Kind::kString && setting.integer == 0) {
    type = AttributeProto::kIsString;
    put_field(message, AttributeProto::kString, setting.text);
  } else if (setting.kind == Kind::kString) {
    type = AttributeProto::kIsStrings;
    for (int64_t i = 0; i < setting.integer; ++i)
      put_field(message, AttributeProto::kStrings, setting.text);
  }
  put_field(message, AttributeProto::kType, type);
  return message;
}

std::string value_message(const std::string& name, DType dtype, const Dims& shape) {
  std::string sizes;
  for (const int64_t size : shape) {
    std::string dimension;
    if (size == kBatchSize) put_field(dimension, DimensionProto::kParam, "batch");
    if (size >= 0) put_field(dimension, DimensionProto::kValue, size);
    put_field(sizes, ShapeProto::kDimension, dimension);
  }
  std::string type = message_of(TensorTypeProto::kElementType, element_type_of(dtype));
  put_field(type, TensorTypeProto::kShape, sizes);
  std::string message = message_of(ValueInfoProto::kName, name);
  put_field(message, ValueInfoProto::kType, message_of(TypeProto::kTensor, type));
  return message;
}

}  // namespace

std::string Builder::unused_name(std::string_view prefix) const {
  std::string name = text(prefix, names_.size());
  while (reserved_.contains(name)) name += "_";
  return name;
}

Term Builder::add_value(DType dtype, const std::string& final_name) {
  const bool is_final = !final_name.empty();
  names_.push_back({is_final ? final_name : unused_name(stem_ + "_"), is_final});
  return {this, static_cast<int32_t>(names_.size() - 1), dtype};
}

std::string Builder::tensor_message(const std::string& name, const Tensor& tensor) {
  std::string message;
  // Past the limit nothing more is copied, and finish() fails.
  tensor_bytes_ += tensor.bytes();
  if (tensor_bytes_ > kMostBytes) return message;
  for (const int64_t size : tensor.shape) put_field(message, TensorProto::kDims, size);
  put_field(message, TensorProto::kDataType, element_type_of(tensor.dtype));
  if (!name.empty()) put_field(message, TensorProto::kName, name);
  std::string elements(tensor.bytes(), 0);
  to_host(elements.data(), tensor);
  put_field(message, TensorProto::kRawData, elements);
  return message;
}

Term Builder::add_input(const std::string& name, DType dtype, const Dims& shape) {
  reserve(name);
  put_field(graph_, GraphProto::kInput, value_message(name, dtype, shape));
  return add_value(dtype, name);
}

Term Builder::add_parameter(const std::string& name, const Tensor& tensor) {
  put_field(graph_, GraphProto::kInitializer, tensor_message(name, tensor));
  return add_value(tensor.dtype, name);
}

Term Builder::add_constant(const Tensor& tensor) {
  std::string attribute = message_of(AttributeProto::kName, "value");
  put_field(attribute, AttributeProto::kTensor, tensor_message("", tensor));
  put_field(attribute, AttributeProto::kType, AttributeProto::kIsTensor);
  const bool is_shared = attribute.size() <= kMostSharedBytes;
  if (is_shared && small_constants_.contains(attribute)) return small_constants_.at(attribute);
  const Term term = add_value(tensor.dtype, unused_name(kOwnConstantPrefix));
  nodes_.push_back({"Constant", {}, {term.id}, message_of(NodeProto::kAttribute, attribute)});
  if (is_shared) small_constants_.emplace(std::move(attribute), term);
  return term;
}

Term Builder::add_integers(Ints values) {
  return add_constant(vector_of(values).variable()->snapshot(false));
}

Terms Builder::add_node(const char* type, std::span<const Term> inputs, Settings settings,
                        int results) {
  PendingNode& node = nodes_.emplace_back(PendingNode{type, {}, {}, {}});
  while (!inputs.back().defined()) inputs = inputs.first(inputs.size() - 1);
  for (const Term input : inputs) node.inputs.push_back(input.id);
  for (const Setting& setting : settings) {
    put_field(node.attributes, NodeProto::kAttribute, attribute_message(setting));
  }
  Terms terms;
  for (int i = 0; i < results; ++i) {
    terms.push_back(add_value(inputs[0].dtype));
    node.outputs.push_back(terms.back().id);
  }
  return terms;
}

void Builder::add_output(const std::string& name, Term term, const Dims& shape) {
  if (term.id < 0 || names_[term.id].is_final) term = node("Identity", {term});
  names_[term.id] = {name, true};
  outputs_.push_back(term.id);
  put_field(graph_, GraphProto::kOutput, value_message(name, term.dtype, shape));
}

void Builder::drop_unused_nodes() {
  std::set<int32_t> used(outputs_.begin(), outputs_.end());
  const auto is_unused = [&](const PendingNode& node) {
    return std::ranges::none_of(node.outputs, [&](int32_t id) { return used.contains(id); });
  };
  for (auto node = nodes_.rbegin(); node != nodes_.rend(); ++node) {
    if (!is_unused(*node)) used.insert(node->inputs.begin(), node->inputs.end());
  }
  std::erase_if(nodes_, is_unused);
}

std::string Builder::finish() {
  check_size(tensor_bytes_);
  drop_unused_nodes();
  put_field(graph_, GraphProto::kName, "network");
  for (PendingNode& node : nodes_) {
    std::string message;
    for (const int32_t id : node.inputs)
      put_field(message, NodeProto::kInput, id < 0 ? "" : names_[id].text);
    for (const int32_t id : node.outputs) put_field(message, NodeProto::kOutput, names_[id].text);
    put_field(message, NodeProto::kName, names_[node.outputs[0]].text);
    put_field(message, NodeProto::kOpType, node.type);
    put_field(graph_, GraphProto::kNode, message + std::exchange(node.attributes, {}));
  }
  check_size(std::ssize(graph_));
  std::string model = message_of(ModelProto::kIrVersion, kIrVersion);
  put_field(model, ModelProto::kProducerName, kOwnProducer);
  put_field(model, ModelProto::kOpsetImport, message_of(OpsetProto::kVersion, kOpset));
  put_field(model, ModelProto::kGraph, std::exchange(graph_, {}));
  return model;
}

}  // namespace tn::graph::exporting
