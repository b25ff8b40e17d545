#include "graph/onnx/value_types.h"

#include "graph/onnx/proto.h"
#include "graph/operator.h"

namespace tn::graph::onnx {
namespace {

// A size that is a name, is missing, or is -1 or 0 as some exporters write it, is free.
Dims read_shape(std::string_view message) {
  Dims shape;
  for (const std::string_view dimension : repeated_field(message, ShapeProto::kDimension)) {
    formats::expect(shape.size() < kMaxRank, "a value has more than ", kMaxRank,
                    " axes, which is the limit");
    const int64_t size = integer_field(dimension, DimensionProto::kValue);
    shape.push_back(size > 0 ? size : kFreeSize);
  }
  return shape;
}

// ONNX Runtime's own operators gain options with each release, and one that was ignored would give
// wrong results.
void check_vendor_settings(const Node& node, Shortfalls& shortfalls) {
  constexpr struct {
    std::string_view name;
    size_t most_inputs;
    const char* must_be_zero[2];
  } kLimits[] = {{"Attention", 6, {"do_rotary", "past_present_share_buffer"}},
                 {"MultiHeadAttention", 8, {}},
                 {"GroupQueryAttention", 9, {"qk_output", "kv_cache_bit_width"}},
                 {"RotaryEmbedding", 4, {"is_packed_batching"}},
                 {"FusedMatMul", 2, {"transBatchA", "transBatchB"}},
                 {"MatMulNBits", 6, {}}};
  for (const auto& [name, most_inputs, must_be_zero] : kLimits) {
    if (node.op->name != name) continue;
    for (size_t input = most_inputs; input < node.inputs.size(); ++input) {
      if (node.inputs[input] != kNoValue) shortfalls.add(text("input ", input, " of ", name));
    }
    for (const char* setting : must_be_zero) {
      const Attribute* found = setting == nullptr ? nullptr : node.attribute(setting);
      if (found != nullptr && found->integers != IntList{0}) {
        shortfalls.add(text(name, " with ", setting));
      }
    }
  }
}

}  // namespace

std::string read_type(std::string_view type, ValueInfo& info) {
  const char* kind = nullptr;
  for_each_field(type, [&](const Field& field) {
    if (field.number == TypeProto::kSequence) kind = "a sequence";
    if (field.number == TypeProto::kMap) kind = "a map";
    if (field.number == TypeProto::kSparse) kind = "a sparse tensor";
    if (field.number == TypeProto::kOptional) kind = "an optional";
  });
  if (kind != nullptr) return text(kind, " as the input or output ", in_quotes(info.name));
  const std::string_view tensor = bytes_field(type, TypeProto::kTensor);
  for (const std::string_view shape : repeated_field(tensor, TensorTypeProto::kShape)) {
    info.shape = read_shape(shape);
  }
  const int64_t element_type = integer_field(tensor, TensorTypeProto::kElementType);
  info.dtype = find_dtype(element_type);
  return info.dtype || element_type == 0 ? "" : describe_element_type(element_type);
}

void check_settings(const Node& node, Shortfalls& shortfalls) {
  for (const char* name : {"to", "dtype", "output_dtype", "output_datatype", "output_type"}) {
    const Attribute* attribute = node.attribute(name);
    if (attribute == nullptr) continue;
    for (const int64_t type : attribute->integers) {
      if (type != 0 && !find_dtype(type)) shortfalls.add(describe_element_type(type));
    }
  }
  if (node.op->domain == "com.microsoft") check_vendor_settings(node, shortfalls);
  if (node.attribute("value_string") != nullptr || node.attribute("value_strings") != nullptr) {
    shortfalls.add("the element type string");
  }
}

}  // namespace tn::graph::onnx
