#include "cuda/device/image_cache.h"

#include "base/error.h"
#include "base/log.h"

namespace tn::cuda {
namespace {

constexpr int64_t kLargestEntry = int64_t{64} << 20;

// FNV-1a, as 16 hexadecimal digits.
std::string digest(std::string_view bytes) {
  uint64_t hash = 0xCBF29CE484222325;
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001B3;
  std::string digits;
  for (int shift = 60; shift >= 0; shift -= 4) digits += "0123456789abcdef"[hash >> shift & 15];
  return digits;
}

Path entry_path(const std::string& name, const std::string& key) {
  const Path folder = image_cache_folder();
  return folder.empty() ? folder : folder / (name + "-" + digest(key));
}

}  // namespace

Path image_cache_folder() {
  if (const std::string chosen = environment("TENON_CACHE_DIR"); !chosen.empty()) {
    return to_path(chosen) / "kernels";
  }
#ifdef _WIN32
  const Path caches = to_path(environment("LOCALAPPDATA"));
#else
  Path caches = to_path(environment("XDG_CACHE_HOME"));
  if (!caches.is_absolute()) caches = to_path(environment("HOME")) / ".cache";
#endif
  return caches.is_absolute() ? caches / "tenon" / "kernels" : Path();
}

std::optional<std::string> find_image(const std::string& name, const std::string& key) {
  const std::optional<std::string> entry = read_file(entry_path(name, key), kLargestEntry);
  const size_t start = key.size() + digest("").size();
  if (!entry || entry->size() <= start) return std::nullopt;
  std::string image = entry->substr(start);
  if (!entry->starts_with(key + digest(image))) return std::nullopt;
  return image;
}

void keep_image(const std::string& name, const std::string& key, const std::string& image) {
  const Path path = entry_path(name, key);
  if (path.empty()) return;
  std::error_code shows_on_writing;
  std::filesystem::create_directories(path.parent_path(), shows_on_writing);
  try {
    write_atomically(path, [&](std::ostream& out) { out << key << digest(image) << image; });
  } catch (const Error& error) {
    log(LogLevel::kInfo, "kernels will be compiled again next time: ", error.what());
  }
}

}  // namespace tn::cuda
