// Compiled programs on disk. An entry holds its whole key and a checksum, and is renamed into
// place, so a damaged, foreign or half-written one is only a miss. Failing to write is no error.
#pragma once

#include <optional>
#include <string>

#include "base/files.h"

namespace tn::cuda {

// Under TENON_CACHE_DIR, or else the user's cache folder. Empty if there is neither.
Path image_cache_folder();

// `name` only helps people find their way in the folder.
std::optional<std::string> find_image(const std::string& name, const std::string& key);
void keep_image(const std::string& name, const std::string& key, const std::string& image);

}  // namespace tn::cuda
