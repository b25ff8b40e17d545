#include "formats/numpy.h"

#include <algorithm>
#include <charconv>

namespace tn::formats {
namespace {

constexpr int64_t kLongestNpyHeader = 1 << 20;
constexpr uint64_t kMostHeaderBytes = 32 << 20;  // of all the members of an archive

// An archive may unpack to this much, or to this many times its own size if that is more.
constexpr uint64_t kFreeExpansion = uint64_t{1} << 30;
constexpr uint64_t kMostExpansion = 100;

constexpr StoredType kNumpyTypes[] = {
    {"f2", "float16", 2},   {"f4", "float32", 4},      {"f8", "float64", 8}, {"i1", "int8", 1},
    {"i2", "int16", 2},     {"i4", "int32", 4},        {"i8", "int64", 8},   {"u1", "uint8", 1},
    {"u2", "uint16", 2},    {"u4", "uint32", 4},       {"u8", "uint64", 8},  {"b1", "bool", 1},
    {"c8", "complex64", 8}, {"c16", "complex128", 16},
};

std::string foreign_type_name(std::string_view code) {
  if (code.starts_with('O')) return "object (pickled Python values)";
  if (code.starts_with('U') || code.starts_with('S')) return "string";
  if (code.starts_with('M') || code.starts_with('m')) return "date or time";
  return in_quotes(code);
}

// The Python literal that is a header: {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }
class HeaderParser {
 public:
  explicit HeaderParser(std::string_view header) : rest_(header) {}

  Entry parse() {
    Entry entry;
    std::optional<std::string_view> description;
    std::optional<bool> column_major;
    std::optional<Dims> shape;
    take("{");
    list_until("}", [&] {
      const std::string_view key = string();
      take(":");
      if (key == "descr") {
        description = accept("[") ? skip_fields() : string();
      } else if (key == "fortran_order") {
        column_major = accept("True");
        if (!*column_major) take("False");
      } else {
        expect(key == "shape", "its header has the unknown key ", in_quotes(key));
        shape = sizes();
      }
    });
    expect(description && column_major && shape,
           "its header lacks one of descr, fortran_order and shape");
    entry.shape = *shape;
    entry.column_major = *column_major;
    set_type(entry, *description);
    return entry;
  }

 private:
  static constexpr std::string_view kStructured = "structured";

  static void set_type(Entry& entry, std::string_view description) {
    const bool big_endian = description.starts_with('>');
    if (description.find_first_of("<>|=") == 0) description.remove_prefix(1);
    if (const StoredType* type = find_type(kNumpyTypes, description)) {
      entry.set_type(*type);
      if (big_endian) entry.swap_width = description[0] == 'c' ? type->size / 2 : type->size;
    } else {
      entry.type_name = description == kStructured ? kStructured : foreign_type_name(description);
    }
  }

  void check(bool condition, std::string_view expected) const {
    if (condition) return;
    fail(ErrorKind::kIo, "its header is damaged: expected ", expected, " at ",
         in_quotes(rest_.substr(0, 20)));
  }

  bool accept(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void take(std::string_view token) { check(accept(token), token); }

  template <class Item>
  void list_until(std::string_view closer, const Item& item) {
    while (!accept(closer)) {
      item();
      if (!accept(",")) return take(closer);
    }
  }

  std::string_view string() {
    const char quote = accept("\"") ? '"' : '\'';
    if (quote == '\'') take("'");
    size_t length = 0;
    while (length < rest_.size() && rest_[length] != quote) length += rest_[length] == '\\' ? 2 : 1;
    check(length < rest_.size(), "a closed string");
    const std::string_view content = rest_.substr(0, length);
    rest_.remove_prefix(length + 1);
    return content;
  }

  std::string_view skip_fields() {
    for (int depth = 1; depth > 0;) {
      check(!rest_.empty(), "]");
      if (rest_[0] == '\'' || rest_[0] == '"') {
        string();
        continue;
      }
      if (rest_[0] == '[') ++depth;
      if (rest_[0] == ']') --depth;
      rest_.remove_prefix(1);
    }
    return kStructured;
  }

  Dims sizes() {
    Dims shape;
    take("(");
    list_until(")", [&] {
      int64_t size = 0;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), size);
      check(error == std::errc(), "a size");
      rest_.remove_prefix(end - rest_.data());
      accept("L");  // from Python 2
      add_axis(shape, size);
    });
    return shape;
  }

  std::string_view rest_;
};

// Leaves the reader at the data.
Entry read_header(Reader& reader) {
  constexpr std::string_view kHeader = "the header";
  expect(reader.read_text(kNpyMagic.size(), kHeader) == kNpyMagic,
         "it is damaged: it does not start as a .npy array does");
  const int major = reader.read_number<uint8_t>(kHeader);
  const int minor = reader.read_number<uint8_t>(kHeader);
  expect(major >= 1 && major <= 3 && minor == 0, "its .npy version is ", major, ".", minor,
         ", but only 1.0, 2.0 and 3.0 are known");
  const uint32_t length =
      major == 1 ? reader.read_number<uint16_t>(kHeader) : reader.read_number<uint32_t>(kHeader);
  expect(length <= kLongestNpyHeader, "its header claims ", length, " bytes, above the limit of ",
         kLongestNpyHeader);
  Entry entry = HeaderParser(reader.read_text(length, kHeader)).parse();
  if (entry.bytes) reader.require_bytes(*entry.bytes, text(entry.type_name, " ", entry.shape));
  return entry;
}

Entry read_member(Input& input, const ZipMember& member) {
  ZipReader reader(input, member);
  Entry entry = read_header(reader);
  const uint64_t rest = reader.remaining();
  expect(entry.bytes.value_or(rest) == rest, "it is damaged: ", entry.type_name, " ", entry.shape,
         " is followed by ", rest, " bytes of data");
  entry.name = member.name.substr(0, member.name.rfind('.'));
  entry.offset = member.size - rest;
  entry.member = member;
  return entry;
}

}  // namespace

Contents read_npy(Input& input) {
  Contents contents{"npy"};
  // numpy.save appends when it is given an open file again.
  while (input.remaining() > 0) {
    const size_t index = contents.entries.size();
    expect_count(index + 1, "arrays");
    const auto read = [&] { return read_header(input); };
    Entry entry = index == 0 ? read() : within(text("what follows array ", index - 1), read);
    entry.name = positional_name(index);
    entry.offset = input.position();
    input.skip(entry.bytes.value_or(input.remaining()), "the data");
    contents.entries.push_back(std::move(entry));
  }
  return contents;
}

Contents read_npz(Input& input) {
  Contents contents{"npz"};
  const std::vector<ZipMember> members = read_zip_directory(input);
  const uint64_t most = std::max(kFreeExpansion, kMostExpansion * input.size());
  uint64_t total = 0;
  uint64_t header_bytes = 0;
  for (const ZipMember& member : members) {
    expect(!member.name.ends_with("/data.pkl"),
           "it is a PyTorch checkpoint, which holds pickled code; convert it with "
           "safetensors.torch.save_file");
    // macOS adds a shadow of each file to the archives that it makes.
    if (!member.name.ends_with(".npy") || member.name.starts_with("__MACOSX/")) continue;
    expect(member.size <= most - total, "its ", input.size(),
           " bytes claim to unpack to more than the limit of ", most,
           "; if that is right, save it with numpy.savez, which does not compress");
    total += member.size;
    contents.entries.push_back(
        within(in_quotes(member.name), [&] { return read_member(input, member); }));
    header_bytes += contents.entries.back().offset;
    expect(header_bytes <= kMostHeaderBytes, "its headers take more than the limit of ",
           kMostHeaderBytes, " bytes");
  }
  if (contents.entries.empty() && !members.empty()) {
    fail(ErrorKind::kIo, "it is a zip archive with no .npy array, but such files as ",
         in_quotes(members[0].name), "; unpack it first");
  }
  return contents;
}

}  // namespace tn::formats
