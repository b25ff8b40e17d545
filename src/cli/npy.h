#pragma once

#include <filesystem>

#include "tenon/tenon.h"

namespace tenon::cli {

/// Replaces a file only by a whole one. NumPy has no bfloat16, so that is written as float32.
void write_npy(const std::filesystem::path& path, tn_array array);

}  // namespace tenon::cli
