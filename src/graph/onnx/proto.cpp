#include "graph/onnx/proto.h"

#include <protozero/pbf_reader.hpp>

#include "formats/input.h"

namespace tn::graph::onnx {
namespace {

using formats::expect;

// In the order of their numbers. Those that Tenon has are named as in kDTypes.
constexpr std::string_view kElementTypes[] = {
    "undefined",      "float32",    "uint8",          "int8",       "uint16",    "int16",
    "int32",          "int64",      "string",         "bool",       "float16",   "float64",
    "uint32",         "uint64",     "complex64",      "complex128", "bfloat16",  "float8e4m3fn",
    "float8e4m3fnuz", "float8e5m2", "float8e5m2fnuz", "uint4",      "int4",      "float4e2m1",
    "float8e8m0",     "uint2",      "int2",           "float6e2m3", "float6e3m2"};

bool is_listed(int64_t element_type) {
  return element_type >= 0 && element_type < std::ssize(kElementTypes);
}

[[noreturn]] void fail_as_damaged(const protozero::exception& error) {
  fail(ErrorKind::kIo, "it is cut short or damaged: protobuf reports ", in_quotes(error.what()));
}

}  // namespace

std::optional<DType> find_dtype(int64_t element_type) {
  for (size_t i = 0; is_listed(element_type) && i < kDTypes.size(); ++i) {
    if (kElementTypes[element_type] == kDTypes[i].name) return static_cast<DType>(i);
  }
  return std::nullopt;
}

DType dtype_of(int64_t element_type) {
  if (const std::optional<DType> dtype = find_dtype(element_type)) return *dtype;
  fail(ErrorKind::kUnsupported, "Tenon does not have ", describe_element_type(element_type));
}

int32_t element_type_of(DType dtype) {
  const std::string_view name = traits(dtype).name;
  return static_cast<int32_t>(std::ranges::find(kElementTypes, name) - std::begin(kElementTypes));
}

std::string describe_element_type(int64_t element_type) {
  return text("the element type ",
              is_listed(element_type) ? text(kElementTypes[element_type]) : text(element_type));
}

int64_t Field::integer() const {
  expect(wire_ == Wire::kVarint, "it is damaged: field ", number, " should hold an integer");
  return integer_;
}

std::string_view Field::bytes() const {
  expect(wire_ == Wire::kBytes, "it is damaged: field ", number, " should hold text or a message");
  return bytes_;
}

void Field::append_integers(IntList& list) const {
  if (wire_ != Wire::kBytes) return list.push_back(integer());
  try {
    const char* const end = bytes_.data() + bytes_.size();
    for (const char* next = bytes_.data(); next != end;) {
      list.push_back(static_cast<int64_t>(protozero::decode_varint(&next, end)));
    }
  } catch (const protozero::exception& error) {
    fail_as_damaged(error);
  }
}

void Field::append_fixed(std::string& elements, int width) const {
  const auto size = std::ssize(bytes_);
  expect(wire_ == Wire::kBytes ? size % width == 0 : wire_ == Wire::kFixed && size == width,
         "it is damaged: field ", number, " should hold real numbers");
  elements += bytes_;
}

void for_each_field(std::string_view message, FunctionRef<void(const Field&)> visit) {
  protozero::pbf_reader reader(message.data(), message.size());
  try {
    for (const char* start = message.data(); reader.next(); start = reader.data().data()) {
      Field field;
      field.number = reader.tag();
      if (reader.wire_type() == protozero::pbf_wire_type::varint) {
        field.integer_ = reader.get_int64();
      } else if (reader.wire_type() == protozero::pbf_wire_type::length_delimited) {
        const protozero::data_view view = reader.get_view();
        field.wire_ = Field::Wire::kBytes;
        field.bytes_ = {view.data(), view.size()};
      } else {
        const char* const first = reader.data().data();
        reader.skip();
        field.wire_ = Field::Wire::kFixed;
        field.bytes_ = {first, reader.data().data()};
      }
      field.encoded = {start, reader.data().data()};
      visit(field);
    }
  } catch (const protozero::exception& error) {
    fail_as_damaged(error);
  }
}

std::vector<std::string_view> repeated_field(std::string_view message, uint32_t number) {
  std::vector<std::string_view> all;
  for_each_field(message, [&](const Field& field) {
    if (field.number == number) all.push_back(field.bytes());
  });
  return all;
}

std::string_view bytes_field(std::string_view message, uint32_t number) {
  std::string_view last;
  for_each_field(message, [&](const Field& field) {
    if (field.number == number) last = field.bytes();
  });
  return last;
}

int64_t integer_field(std::string_view message, uint32_t number) {
  int64_t last = 0;
  for_each_field(message, [&](const Field& field) {
    if (field.number == number) last = field.integer();
  });
  return last;
}

}  // namespace tn::graph::onnx
