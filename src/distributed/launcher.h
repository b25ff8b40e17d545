// What the environment says of the launcher that started this process, and which MPI goes with it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/files.h"

namespace tn::distributed {

enum class MpiFamily { kOpenMpi, kMpich, kStandard };

const char* name_of(MpiFamily family);

struct Launcher {
  const char* name;
  std::string evidence;             // the variable that gave it away, with its value
  std::optional<int> size;          // the processes that it started, if it tells
  std::vector<MpiFamily> families;  // the libraries that can talk to it, the likeliest first
};

// Nothing if no launcher started this process.
std::optional<Launcher> find_launcher();

// The names that a family's library goes by.
std::vector<const char*> file_names(MpiFamily family);

// The first file of one of those names in the folders where an MPI may be installed.
std::optional<Path> find_library(MpiFamily family);

}  // namespace tn::distributed
