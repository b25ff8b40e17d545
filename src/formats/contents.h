// What the headers of a weight file say, in terms that all the formats share.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/dims.h"
#include "base/dtype.h"
#include "formats/float8.h"
#include "formats/zip.h"

namespace tn::formats {

// docs/weights.md states these limits.
inline constexpr int64_t kMostEntries = 100'000;  // arrays, and also pairs of metadata
inline constexpr int64_t kLongestName = 1024;

// A row of a format's table of element types. Those named in kDTypes can be loaded.
struct StoredType {
  std::string_view code;
  std::string_view name;
  int size;
};

// Null if the table has no such code.
const StoredType* find_type(std::span<const StoredType> table, std::string_view code);

struct Entry {
  std::string name;
  std::string type_name;
  std::optional<DType> dtype;  // nothing if Tenon has no such type
  Dims shape;
  std::optional<uint64_t> bytes;   // nothing if the size of an element is not known
  const Float8* float8 = nullptr;  // how the elements are stored, if they are widened to `dtype`
  bool column_major = false;
  int swap_width = 1;               // the length of the runs of bytes to reverse
  std::optional<ZipMember> member;  // what holds the data, if not the file itself
  uint64_t offset = 0;              // of the data, within what holds it
  size_t shard = 0;                 // which file holds it, if the entry is an index's

  // Sets the type's name, the dtype and the bytes. The shape must be set.
  void set_type(const StoredType& type);
};

using Metadata = std::vector<std::pair<std::string, std::string>>;

struct Contents {
  const char* format;
  std::vector<Entry> entries;
  Metadata metadata;
};

// The name of an array that has none, as numpy.savez would make it.
std::string positional_name(size_t index);

// These refuse what is past a limit.
void expect_count(uint64_t count, std::string_view of_what);
void add_axis(Dims& shape, int64_t size);

// Whether the text can cross the C API: UTF-8 with no NUL.
bool is_plain_text(std::string_view raw);

// Runs `read`, and puts `place` before the message of any failure.
template <class Read>
auto within(const std::string& place, const Read& read) {
  try {
    return read();
  } catch (const Error& error) {
    fail(error.kind(), place, ": ", error.what());
  }
}

}  // namespace tn::formats
