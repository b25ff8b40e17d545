#include "formats/mxnet.h"

namespace tn::formats {
namespace {

// An array starts with one of these or, in the oldest files, with its rank.
constexpr uint32_t kVersion1 = 0xf993fac8;
constexpr uint32_t kVersion2 = 0xf993fac9;  // adds the storage type
constexpr uint32_t kVersion3 = 0xf993faca;  // rank 0 is a scalar, where before it was no array

constexpr int32_t kNoStorage = -1;
constexpr int32_t kDense = 0;
constexpr int32_t kRowSparse = 1;
constexpr int32_t kCompressedRows = 2;

constexpr StoredType kMxnetTypes[] = {
    {"0", "float32", 4},   {"1", "float64", 8}, {"2", "float16", 2}, {"3", "uint8", 1},
    {"4", "int32", 4},     {"5", "int8", 1},    {"6", "int64", 8},   {"7", "bool", 1},
    {"8", "int16", 2},     {"9", "uint16", 2},  {"10", "uint32", 4}, {"11", "uint64", 8},
    {"12", "bfloat16", 2},
};

constexpr std::string_view kHeader = "the header";

void expect_dense(int32_t storage) {
  if (storage == kRowSparse || storage == kCompressedRows) {
    fail(ErrorKind::kUnsupported, "it is sparse (", storage == kRowSparse ? "row_sparse" : "csr",
         "), which Tenon cannot load; save it after tostype('default')");
  }
  expect(storage == kDense || storage == kNoStorage, "it is damaged: its storage type is ",
         storage);
}

// Nothing for a place in the list that holds no array.
std::optional<Entry> read_array(Input& input) {
  const auto magic = input.read_number<uint32_t>(kHeader);
  const bool versioned = magic >= kVersion1 && magic <= kVersion3;
  if (versioned && magic >= kVersion2) expect_dense(input.read_number<int32_t>(kHeader));
  const int64_t rank = versioned ? int64_t{input.read_number<int32_t>(kHeader)} : int64_t{magic};
  if (rank == (magic == kVersion3 ? -1 : 0)) return std::nullopt;
  expect(rank >= 0 && rank <= kMaxRank, "its rank is ", rank, ", but the limit is ", kMaxRank);

  Entry entry;
  while (entry.shape.size() < rank) {
    add_axis(entry.shape, versioned ? input.read_number<int64_t>(kHeader)
                                    : int64_t{input.read_number<uint32_t>(kHeader)});
  }
  input.skip(8, kHeader);  // the device that it was saved from
  const std::string flag = text(input.read_number<int32_t>(kHeader));
  const StoredType* type = find_type(kMxnetTypes, flag);
  expect(type != nullptr, "it is damaged: its type flag is ", flag);
  entry.set_type(*type);
  entry.offset = input.position();
  input.skip(*entry.bytes, text(entry.type_name, " ", entry.shape));
  return entry;
}

std::string read_name(Input& input) {
  const auto length = input.read_number<uint64_t>("a name's length");
  expect(length <= kLongestName, "a name of ", length, " bytes is above the limit of ",
         kLongestName);
  const std::string name = input.read_text(length, "a name");
  // Checkpoints tell weights from running statistics this way.
  return name.starts_with("arg:") || name.starts_with("aux:") ? name.substr(4) : name;
}

template <class T>
void append_number(std::string& out, T number) {
  out.append(reinterpret_cast<const char*>(&number), sizeof number);
}

}  // namespace

Contents read_mxnet(Input& input) {
  input.skip(kMxnetMagic.size(), kHeader);
  const auto count = input.read_number<uint64_t>("the count of arrays");
  expect_count(count, "arrays");
  std::vector<std::optional<Entry>> arrays;
  while (arrays.size() < count) {
    arrays.push_back(within(text("array ", arrays.size()), [&] { return read_array(input); }));
  }
  const auto names = input.read_number<uint64_t>("the count of names");
  expect(names == 0 || names == count, "it is damaged: it has ", count, " arrays, but ", names,
         " names");

  Contents contents{"mxnet"};
  for (size_t index = 0; index < count; ++index) {
    std::string name = names == 0 ? positional_name(index) : read_name(input);
    if (!arrays[index]) continue;
    arrays[index]->name = std::move(name);
    contents.entries.push_back(*std::move(arrays[index]));
  }
  expect(input.remaining() == 0, "it is damaged: ", input.remaining(), " bytes follow its end");
  return contents;
}

std::optional<int32_t> mxnet_type_flag(DType dtype) {
  for (int32_t flag = 0; flag < std::ssize(kMxnetTypes); ++flag) {
    if (kMxnetTypes[flag].name == traits(dtype).name) return flag;
  }
  return std::nullopt;
}

std::string mxnet_list_header(size_t count) {
  std::string header(kMxnetMagic);
  append_number<uint64_t>(header, count);
  return header;
}

std::string mxnet_array_header(DType dtype, const Dims& shape, bool has_numpy_shapes) {
  constexpr int32_t kCpu = 1;
  const std::optional<int32_t> flag = mxnet_type_flag(dtype);
  require(flag.has_value(), "MXNet's files cannot hold ", dtype);
  std::string header;
  append_number(header, has_numpy_shapes || shape.empty() ? kVersion3 : kVersion2);
  append_number(header, kDense);
  append_number<int32_t>(header, shape.size());
  for (const int64_t size : shape) append_number(header, size);
  for (const int32_t number : {kCpu, 0, *flag}) append_number(header, number);
  return header;
}

std::string mxnet_names(std::span<const std::string> names) {
  std::string bytes;
  append_number<uint64_t>(bytes, names.size());
  for (const std::string& name : names) {
    append_number<uint64_t>(bytes, name.size());
    bytes += name;
  }
  return bytes;
}

}  // namespace tn::formats
