#include "graph/onnx/outputs.h"

#include <protozero/pbf_writer.hpp>
#include <unordered_map>
#include <unordered_set>

#include "graph/onnx/proto.h"

namespace tn::graph::onnx {
namespace {

using Names = std::vector<std::string_view>;

std::string_view name_of(std::string_view value_info) {
  return bytes_field(value_info, ValueInfoProto::kName);
}

void append_reads(std::string_view node, Names& reads) {
  for (const std::string_view input : repeated_field(node, NodeProto::kInput)) {
    if (!input.empty()) reads.push_back(input);
  }
  for (const std::string_view attribute : repeated_field(node, NodeProto::kAttribute)) {
    const std::string_view graph = bytes_field(attribute, AttributeProto::kGraph);
    for (const auto inner : repeated_field(graph, GraphProto::kNode)) append_reads(inner, reads);
    for (const auto output : repeated_field(graph, GraphProto::kOutput)) {
      reads.push_back(name_of(output));
    }
  }
}

std::unordered_set<std::string_view> names_needed(std::string_view graph, Names pending) {
  std::unordered_map<std::string_view, std::string_view> makers;
  for (const std::string_view node : repeated_field(graph, GraphProto::kNode)) {
    for (const auto output : repeated_field(node, NodeProto::kOutput)) makers[output] = node;
  }
  std::unordered_set<std::string_view> needed;
  while (!pending.empty()) {
    const std::string_view name = pending.back();
    pending.pop_back();
    if (needed.insert(name).second && makers.contains(name)) append_reads(makers[name], pending);
  }
  return needed;
}

std::string pruned(std::string_view graph, const Names& outputs) {
  const auto needed = names_needed(graph, outputs);
  const auto is_needed = [&](std::string_view name) { return needed.contains(name); };
  std::unordered_map<std::string_view, std::string_view> types;
  std::string out;
  for_each_field(graph, [&](const Field& field) {
    bool keep = true;
    if (field.number == GraphProto::kNode) {
      keep = std::ranges::any_of(repeated_field(field.bytes(), NodeProto::kOutput), is_needed);
    } else if (field.number == GraphProto::kInitializer) {
      keep = is_needed(bytes_field(field.bytes(), TensorProto::kName));
    } else if (field.number >= GraphProto::kInput && field.number <= GraphProto::kValueInfo) {
      types[name_of(field.bytes())] = bytes_field(field.bytes(), ValueInfoProto::kType);
      keep = field.number != GraphProto::kOutput && is_needed(name_of(field.bytes()));
    }
    if (keep) out += field.encoded;
  });
  protozero::pbf_writer writer(out);
  for (const std::string_view name : outputs) {
    protozero::pbf_writer output(writer, GraphProto::kOutput);
    output.add_string(ValueInfoProto::kName, name.data(), name.size());
    const std::string_view type = types[name];
    if (!type.empty()) output.add_message(ValueInfoProto::kType, type.data(), type.size());
  }
  return out;
}

}  // namespace

std::string with_outputs_of(const Definition& model, std::string_view file) {
  const std::string_view graph = bytes_field(file, ModelProto::kGraph);
  Names wanted;
  for (const ValueId output : model.graph.outputs) wanted.push_back(model.values[output].name);
  if (std::ranges::equal(wanted, repeated_field(graph, GraphProto::kOutput), {}, {}, name_of)) {
    return std::string(file);
  }
  std::string out;
  for_each_field(file, [&](const Field& field) {
    if (field.number != ModelProto::kGraph) out += field.encoded;
  });
  protozero::pbf_writer(out).add_message(ModelProto::kGraph, pruned(graph, wanted));
  return out;
}

}  // namespace tn::graph::onnx
