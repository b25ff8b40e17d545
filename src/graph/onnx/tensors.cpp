#include "graph/onnx/tensors.h"

#include <charconv>

#include "array/compute.h"
#include "array/device_table.h"
#include "formats/contents.h"
#include "graph/onnx/proto.h"

namespace tn::graph::onnx {
namespace {

using formats::expect;

Backend& host() { return backend_for(Device::cpu()); }

// A tensor's elements may be in any of several fields. Integers, bools and the bits of 16-bit
// floats come as varints, whose low bytes are the element.
std::string typed_elements(std::string_view message, DType dtype) {
  std::string elements;
  for_each_field(message, [&](const Field& field) {
    if (field.number == TensorProto::kFloatData) field.append_fixed(elements, sizeof(float));
    if (field.number == TensorProto::kDoubleData) field.append_fixed(elements, sizeof(double));
    if (field.number == TensorProto::kInt32Data || field.number == TensorProto::kInt64Data ||
        field.number == TensorProto::kUint64Data) {
      IntList numbers;
      field.append_integers(numbers);
      for (const int64_t number : numbers) {
        elements.append(reinterpret_cast<const char*>(&number), size_of(dtype));
      }
    }
  });
  return elements;
}

uint64_t parse_count(std::string_view key, std::string_view digits) {
  uint64_t count = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), count);
  expect(error == std::errc() && end == digits.data() + digits.size(), "its external ", key, " is ",
         in_quotes(digits), ", which is not a count of bytes");
  return count;
}

bool lies_in(const Path& file, const Path& folder) {
  return std::mismatch(folder.begin(), folder.end(), file.begin(), file.end()).first ==
         folder.end();
}

}  // namespace

Path TensorReader::resolve(std::string_view location) const {
  expect(!location.empty() && formats::is_plain_text(location), "it has no usable file name");
  const Path relative = to_path(location).lexically_normal();
  expect(!relative.has_root_path() && *relative.begin() != "..",
         "it lies outside the model's folder, which is not allowed");
  const Path folder = std::filesystem::absolute(model_path_).parent_path();
  std::error_code error;
  Path file = std::filesystem::canonical(folder / relative, error);
  expect(!error, error.message(), "; keep it in the model's folder");
  // In a Hugging Face cache both files are links into one other folder.
  expect(lies_in(file, std::filesystem::canonical(folder, error)) ||
             file.parent_path() == std::filesystem::canonical(model_path_, error).parent_path(),
         "it is a link that leads out of the model's folder, which is not allowed");
  return file;
}

Tensor TensorReader::read_external(std::string_view message, const Dims& shape, DType dtype) {
  const auto bytes = static_cast<uint64_t>(element_count(shape) * size_of(dtype));
  std::string_view location;
  uint64_t offset = 0;
  for (const std::string_view pair : repeated_field(message, TensorProto::kExternalData)) {
    const std::string_view key = bytes_field(pair, PairProto::kKey);
    const std::string_view value = bytes_field(pair, PairProto::kValue);
    if (key == "location") location = value;
    if (key == "offset") offset = parse_count(key, value);
    expect(key != "length" || parse_count(key, value) == bytes, "it is ", dtype, " ", shape,
           ", which takes ", bytes, " bytes, but its external length is ", value);
  }
  return formats::within("its external data " + in_quotes(location), [&] {
    const Path path = resolve(location);
    formats::Input input = formats::open_input(path, "model.onnx.data");
    input.seek(offset, "the tensor");
    input.require_bytes(bytes, "the tensor");
    // Tied weights may share their bytes, but a small file must not fill the memory that way.
    constexpr int kMostOverlap = 4;
    bytes_read_[path] += static_cast<int64_t>(bytes);
    expect(bytes_read_[path] / kMostOverlap <= input.size(), "the tensors in it take more than ",
           kMostOverlap, " times its size");
    const DType stored = dtype == DType::kBool ? DType::kUint8 : dtype;
    const Tensor tensor = empty(shape, stored, host());
    input.read({tensor.data<char>(), bytes}, "the tensor");
    return cast(tensor, dtype);
  });
}

Tensor TensorReader::read(std::string_view message) {
  const std::optional<DType> dtype = find_dtype(integer_field(message, TensorProto::kDataType));
  if (!dtype) return {};
  const std::string_view name = bytes_field(message, TensorProto::kName);
  return formats::within("the tensor " + in_quotes(name), [&] {
    IntList sizes;
    for_each_field(message, [&](const Field& field) {
      expect(field.number != TensorProto::kSegment, "it is stored in segments");
      if (field.number == TensorProto::kDims) field.append_integers(sizes);
    });
    Dims shape;
    for (const int64_t size : sizes) formats::add_axis(shape, size);
    if (integer_field(message, TensorProto::kDataLocation) != 0) {
      return read_external(message, shape, *dtype);
    }
    const std::string typed = typed_elements(message, *dtype);
    const std::string_view elements =
        typed.empty() ? bytes_field(message, TensorProto::kRawData) : typed;
    const int64_t bytes = element_count(shape) * size_of(*dtype);
    expect(std::ssize(elements) == bytes, "it is ", *dtype, " ", shape, ", which takes ", bytes,
           " bytes, but it holds ", elements.size());
    return from_host(elements.data(), shape, *dtype, host());
  });
}

}  // namespace tn::graph::onnx
