#include "formats/safetensors.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

namespace tn::formats {
namespace {

using Json = nlohmann::json;

constexpr int64_t kLongestHeader = 32 << 20;
constexpr std::string_view kMetadataKey = "__metadata__";

constexpr StoredType kTypes[] = {
    {"F16", "float16", 2},   {"BF16", "bfloat16", 2}, {"F32", "float32", 4}, {"F64", "float64", 8},
    {"I8", "int8", 1},       {"I16", "int16", 2},     {"I32", "int32", 4},   {"I64", "int64", 8},
    {"U8", "uint8", 1},      {"U16", "uint16", 2},    {"U32", "uint32", 4},  {"U64", "uint64", 8},
    {"C64", "complex64", 8}, {"BOOL", "bool", 1},
};

// Takes the header as a stream of events, since a tree of it could fill fifty times its size.
class HeaderEvents {
 public:
  explicit HeaderEvents(Contents& contents) : contents_(contents) {}

  bool start_object(size_t /*size*/) {
    if (depth_ != kOutside && depth_ != kInRoot) return skip_or_refuse("an object", 1);
    if (depth_++ == kInRoot) array_ = {};
    return true;
  }

  bool end_object() {
    if (--depth_ == kInRoot && !in_metadata()) {
      within(place(), [&] { add_entry(); });
    }
    return true;
  }

  bool start_array(size_t /*size*/) {
    if (in_field(kInMember, "shape")) {
      array_.shape = Dims();
    } else if (!in_field(kInMember, "data_offsets")) {
      return skip_or_refuse("a list", 1);
    }
    ++depth_;
    return true;
  }

  bool end_array() {
    --depth_;
    return true;
  }

  bool key(std::string& key) {
    if (depth_ <= kInMember) (depth_ == kInRoot ? name_ : field_) = std::move(key);
    return true;
  }

  bool string(std::string& value) {
    if (depth_ == kInMember && in_metadata()) {
      expect_count(contents_.metadata.size() + 1, "pairs of metadata");
      contents_.metadata.emplace_back(std::move(field_), std::move(value));
    } else if (in_field(kInMember, "dtype")) {
      array_.type = std::move(value);
    } else {
      return skip_or_refuse("a string");
    }
    return true;
  }

  bool number_unsigned(uint64_t value) {
    if (in_field(kInList, "shape") && value <= INT64_MAX) {
      within(place(), [&] { add_axis(*array_.shape, static_cast<int64_t>(value)); });
    } else if (in_field(kInList, "data_offsets") && array_.offsets.size() < 2) {
      array_.offsets.push_back(value);
    } else {
      return skip_or_refuse(text("the number ", value));
    }
    return true;
  }

  bool number_integer(int64_t value) { return skip_or_refuse(text("the number ", value)); }
  bool number_float(double value, const std::string& /*spelling*/) {
    return skip_or_refuse(text("the real number ", value));
  }
  bool boolean(bool /*value*/) { return skip_or_refuse("a boolean"); }
  bool null() { return (depth_ == kInRoot && in_metadata()) || skip_or_refuse("null"); }
  bool binary(Json::binary_t& /*value*/) { return skip_or_refuse("binary data"); }

  static bool parse_error(size_t position, const std::string& /*token*/,
                          const Json::exception& /*error*/) {
    fail(ErrorKind::kIo, "its header is damaged: it is not valid JSON at byte ", position);
  }

 private:
  // Depths of nesting.
  static constexpr int kOutside = 0;
  static constexpr int kInRoot = 1;
  static constexpr int kInMember = 2;
  static constexpr int kInList = 3;
  static constexpr int kDeepest = 32;

  struct ArrayFields {
    std::optional<std::string> type;
    std::optional<Dims> shape;
    std::vector<uint64_t> offsets;
  };

  bool in_metadata() const { return name_ == kMetadataKey; }
  bool in_field(int depth, std::string_view field) const {
    return depth_ == depth && field_ == field && !in_metadata();
  }
  std::string place() const { return in_quotes(name_); }

  // The safetensors library lets an array have fields that it does not know.
  bool skip_or_refuse(std::string_view found, int nesting = 0) {
    const bool unknown_field = depth_ >= kInMember && !in_metadata() && field_ != "dtype" &&
                               field_ != "shape" && field_ != "data_offsets";
    if (!unknown_field || depth_ >= kDeepest) {
      fail(ErrorKind::kIo, "its header is damaged: ", found, " does not belong in ",
           depth_ >= kInMember ? in_quotes(field_) + " of " : "", place());
    }
    depth_ += nesting;
    return true;
  }

  void add_entry() {
    expect(array_.type && array_.shape && array_.offsets.size() == 2,
           "its header lacks a dtype, a shape or two data_offsets");
    const uint64_t start = array_.offsets[0];
    const uint64_t end = array_.offsets[1];
    expect(start <= end, "it is damaged: its data starts at ", start, " and ends at ", end);
    Entry entry{.name = name_, .shape = *array_.shape, .bytes = end - start, .offset = start};
    if (const StoredType* type = find_type(kTypes, *array_.type)) {
      entry.set_type(*type);
    } else if (const Float8* float8 = find_float8(*array_.type)) {
      entry.set_type({*array_.type, *array_.type, 1});
      entry.dtype = DType::kBfloat16;
      entry.float8 = float8;
    } else {
      entry.type_name = in_quotes(*array_.type);
    }
    expect(*entry.bytes == end - start, "it is damaged: ", entry.type_name, " ", entry.shape,
           " takes ", *entry.bytes, " bytes, but its data_offsets span ", end - start);
    expect_count(contents_.entries.size() + 1, "arrays");
    contents_.entries.push_back(std::move(entry));
  }

  Contents& contents_;
  int depth_ = kOutside;
  std::string name_;
  std::string field_;
  ArrayFields array_;
};

// Checks that the arrays fill the rest of the file, and makes their offsets count from its start.
void place_data(Input& input, std::vector<Entry>& entries) {
  std::vector<Entry*> in_order;
  in_order.reserve(entries.size());
  for (Entry& entry : entries) in_order.push_back(&entry);
  std::sort(in_order.begin(), in_order.end(), [](const Entry* a, const Entry* b) {
    return a->offset != b->offset ? a->offset < b->offset : *a->bytes < *b->bytes;
  });
  const int64_t data_start = input.position();
  for (Entry* entry : in_order) {
    const uint64_t expected = input.position() - data_start;
    expect(entry->offset == expected, "it is damaged: the data of ", in_quotes(entry->name),
           " starts at ", entry->offset, ", but the data before it ends at ", expected);
    entry->offset = input.position();
    input.skip(*entry->bytes, in_quotes(entry->name));
  }
  expect(input.remaining() == 0, "it is damaged: ", input.remaining(),
         " bytes follow its last array");
}

std::string json_string(const std::string& raw) {
  require(is_plain_text(raw), in_quotes(raw), " is not UTF-8");
  return Json(raw).dump();
}

void add_member(std::string& members, const std::string& key, const std::string& value) {
  members += text(members.empty() ? "" : ",", json_string(key), ":", value);
}

std::string metadata_object(const Metadata& metadata) {
  std::string members;
  std::set<std::string_view> keys;
  for (const auto& [key, value] : metadata) {
    require(keys.insert(key).second, "the metadata has the key ", in_quotes(key), " twice");
    add_member(members, key, json_string(value));
  }
  return text("{", members, "}");
}

int64_t bytes_of(const ArrayToSave& array) {
  return element_count(array.shape) * size_of(array.dtype);
}

std::string array_object(const ArrayToSave& array, int64_t start) {
  const std::string_view type_name = traits(array.dtype).name;
  const auto* type = std::ranges::find(kTypes, type_name, &StoredType::name);
  require(type != std::end(kTypes), "safetensors has no ", type_name);
  std::string sizes;
  for (const int64_t size : array.shape) sizes += text(sizes.empty() ? "" : ",", size);
  return text(R"({"dtype":")", type->code, R"(","shape":[)", sizes, R"(],"data_offsets":[)", start,
              ",", start + bytes_of(array), "]}");
}

}  // namespace

Contents read_safetensors(Input& input) {
  const auto length = input.read_number<uint64_t>("the header's length");
  expect(length <= kLongestHeader, "its header claims ", length, " bytes, above the limit of ",
         kLongestHeader);
  const std::string header = input.read_text(length, "the header");
  Contents contents{"safetensors"};
  HeaderEvents events(contents);
  Json::sax_parse(header, &events);
  place_data(input, contents.entries);
  return contents;
}

SafetensorsPlan plan_safetensors(std::span<const ArrayToSave> arrays, const Metadata& metadata) {
  require(std::ssize(arrays) <= kMostEntries && std::ssize(metadata) <= kMostEntries,
          "a file holds at most ", kMostEntries, " arrays, and as many pairs of metadata");
  SafetensorsPlan plan;
  std::vector<int64_t> starts(arrays.size());
  int64_t end = 0;
  // Wide elements go first, so that each array is aligned for readers that map the file.
  for (const int width : {8, 4, 2, 1}) {
    for (size_t index = 0; index < arrays.size(); ++index) {
      if (std::min(size_of(arrays[index].dtype), 8) != width) continue;
      require(bytes_of(arrays[index]) <= INT64_MAX - end, "the arrays take over 2^63 bytes");
      plan.order.push_back(index);
      starts[index] = end;
      end += bytes_of(arrays[index]);
    }
  }

  std::string members;
  if (!metadata.empty()) add_member(members, std::string(kMetadataKey), metadata_object(metadata));
  std::set<std::string_view> names;
  for (size_t index = 0; index < arrays.size(); ++index) {
    const std::string& name = arrays[index].name;
    require(name != kMetadataKey, "safetensors reserves the name ", kMetadataKey);
    require(std::ssize(name) <= kLongestName, "the name ", in_quotes(name), " is longer than ",
            kLongestName, " bytes");
    require(names.insert(name).second, "two arrays are named ", in_quotes(name));
    add_member(members, name, array_object(arrays[index], starts[index]));
  }
  std::string json = text("{", members, "}");
  const int64_t length = round_up(std::ssize(json), 8);
  require(length <= kLongestHeader, "the names and metadata take ", length,
          " bytes, above the limit of ", kLongestHeader);
  json.resize(length, ' ');
  plan.header = std::string(reinterpret_cast<const char*>(&length), sizeof length) + json;
  return plan;
}

}  // namespace tn::formats
