#include "cuda/search/cudnn_versions.h"

#include <algorithm>
#include <cstring>
#include <fstream>

namespace tn::cuda {
namespace {

// Zero past the end, so that a damaged file only fails to match.
template <class Field>
Field field_at(std::string_view bytes, uint64_t offset) {
  Field value = 0;
  if (offset <= bytes.size() && sizeof value <= bytes.size() - offset) {
    std::memcpy(&value, bytes.data() + offset, sizeof value);
  }
  return value;
}

class ExportedCode {
 public:
  explicit ExportedCode(const Path& path) : file_(path, std::ios::binary) {
    constexpr uint16_t kX8664 = 62;
    constexpr uint32_t kDynamicSymbols = 11;
    const std::string header = read(0, 64);
    if (!header.starts_with("\177ELF\2\1") || field_at<uint16_t>(header, 18) != kX8664) return;
    sections_ =
        read(field_at<uint64_t>(header, 40), field_at<uint16_t>(header, 60) * kSectionBytes);
    for (uint64_t at = 0; at < sections_.size(); at += kSectionBytes) {
      if (field_at<uint32_t>(sections_, at + 4) != kDynamicSymbols) continue;
      symbols_ = read_section(at);
      names_ = read_section(field_at<uint32_t>(sections_, at + 40) * kSectionBytes);
    }
  }

  // Empty if there is no such function.
  std::string of(const char* function) {
    for (uint64_t at = 0; at < symbols_.size(); at += kSymbolBytes) {
      const auto name = field_at<uint32_t>(symbols_, at);
      if (name >= names_.size() || std::strcmp(names_.c_str() + name, function) != 0) continue;
      const uint64_t section = field_at<uint16_t>(symbols_, at + 6) * kSectionBytes;
      const uint64_t within =
          field_at<uint64_t>(symbols_, at + 8) - field_at<uint64_t>(sections_, section + 16);
      return read(field_at<uint64_t>(sections_, section + 24) + within,
                  field_at<uint64_t>(symbols_, at + 16));
    }
    return "";
  }

 private:
  static constexpr uint64_t kSectionBytes = 64;
  static constexpr uint64_t kSymbolBytes = 24;
  static constexpr uint64_t kLongestRead = 16 << 20;

  std::string read(uint64_t offset, uint64_t count) {
    if (count > kLongestRead || offset > INT64_MAX) return "";
    std::string bytes(count, '\0');
    file_.seekg(static_cast<std::streamoff>(offset));
    return file_.read(bytes.data(), static_cast<std::streamsize>(count)) ? bytes : "";
  }

  std::string read_section(uint64_t header) {
    return read(field_at<uint64_t>(sections_, header + 24),
                field_at<uint64_t>(sections_, header + 32));
  }

  std::ifstream file_;
  std::string sections_;
  std::string symbols_;
  std::string names_;
};

// The one number in a range that the code moves into eax, which is where a result is returned.
std::optional<uint32_t> returned_number(std::string_view code, uint32_t least, uint32_t most) {
  constexpr char kMoveToEax = '\xB8';
  std::optional<uint32_t> found;
  for (size_t at = 0; at < code.size(); ++at) {
    const auto number = field_at<uint32_t>(code, at + 1);
    if (code[at] != kMoveToEax || number < least || number > most) continue;
    if (found.value_or(number) != number) return std::nullopt;
    found = number;
  }
  return found;
}

}  // namespace

std::optional<CudnnVersions> read_cudnn_versions(const Path& graph_library) {
  std::error_code unreadable;
  if (!std::filesystem::is_regular_file(graph_library, unreadable)) return std::nullopt;
  ExportedCode code(graph_library);
  const auto own = returned_number(code.of("cudnnGetVersion"), 90000, 99999);
  const auto cuda = returned_number(code.of("cudnnGetCudartVersion"), 11000, 19999);
  if (!own || !cuda) return std::nullopt;
  return CudnnVersions{Version::of_cudnn(*own), Version::of_cuda(*cuda)};
}

}  // namespace tn::cuda
