// The folders in which CUDA may lie, in the order in which they are preferred. Apart from paths
// that the user gave, none is relative, so the working directory is never searched.
#pragma once

#include <string>
#include <vector>

#include "base/files.h"

namespace tn::cuda {

struct Place {
  Path folder;
  std::string origin;
  int rank;           // a lower one wins. Within a rank, the newest CUDA does
  int tree;           // shared by the folders of one installation
  bool is_preferred;  // the user gave it, or the process has loaded from it
};

struct GivenPath {
  std::string text;  // folders or install roots, separated as in PATH
  std::string origin;
};

struct Places {
  std::vector<Place> existing;
  std::vector<GivenPath> missing;  // given paths that lead nowhere
};

Places find_places(const std::vector<GivenPath>& given, bool only_given);

// Where the system's loader looks for a dependency by itself.
std::vector<Path> loader_folders();

// False, too, if that cannot be told.
bool is_there(const Path& path);

// Whether this is one of NVIDIA's Arm boards, whose CUDA comes with JetPack and not from pip.
bool is_jetson();

// A well-known absolute path, under TENON_SYSTEM_ROOT if that is set.
Path system_path(std::string_view absolute);

// The entries of a folder whose names start so, in descending order. None if it cannot be read.
std::vector<Path> entries_of(const Path& folder, std::string_view prefix = "");

}  // namespace tn::cuda
