#include "cuda/search/loading.h"

#include <algorithm>
#include <fstream>

#include "base/binary_file.h"

namespace tn::cuda {
namespace {

constexpr int kDeepestDependency = 8;
constexpr const char* kReinstall =
    "reinstall it, or put the folder of a sound copy in TENON_CUDA_PATH";

std::string name_in(const Path& path) { return shown(path.filename()); }

// libz.so.1 may also be there as libz.so.1.2.13, without its link.
bool answers_to(const Path& file, const std::string& name) {
  const std::string own = to_utf8(file.filename());
  return is_same_name(own, name) || (!name.ends_with(".so") && own.starts_with(name + "."));
}

std::optional<Path> find_in(const Path& folder, const std::string& name) {
  std::error_code unreadable;
  if (std::filesystem::exists(folder / to_path(name), unreadable)) return folder / to_path(name);
  for (const Path& file : entries_of(folder, name)) {
    if (answers_to(file, name) && std::filesystem::exists(file, unreadable)) return file;
  }
  return std::nullopt;
}

bool is_loaded(const std::string& name) {
  return std::ranges::any_of(loaded_libraries(),
                             [&](const Path& file) { return answers_to(file, name); });
}

// Whether the system has a dependency of its own. One that lies beside the library does not count,
// since that may be the very file that cannot be loaded.
bool loader_finds(const std::string& name, const Path& path, const BinaryFile& binary) {
  const std::string lower = lower_case(name);
  if (lower.starts_with("api-ms-") || lower.starts_with("ext-ms-")) return true;
  std::vector<Path> folders = loader_folders();
  for (std::string_view rest : binary.run_paths) {
    while (!rest.empty()) {
      std::string entry(rest.substr(0, rest.find(':')));
      rest.remove_prefix(std::min(entry.size() + 1, rest.size()));
      for (const std::string_view origin : {"$ORIGIN", "${ORIGIN}"}) {
        if (entry.starts_with(origin)) entry.replace(0, origin.size(), to_utf8(path.parent_path()));
      }
      folders.push_back(to_path(entry));
    }
  }
  return std::ranges::any_of(folders, [&](const Path& folder) {
    std::error_code unreadable;
    return std::filesystem::exists(folder / to_path(name), unreadable);
  });
}

std::string remedy_for_missing(const std::string& name) {
  const std::string lower = lower_case(name);
  if (lower.starts_with("vcruntime") || lower.starts_with("msvcp")) {
    return "install Microsoft's Visual C++ Redistributable for x64";
  }
  if (lower == "zlibwapi.dll") {
    return "put the folder of zlibwapi.dll in TENON_CUDA_PATH, or move to cuDNN 8.9 or 9";
  }
  return text("install ", printable(name), ", or put its folder in TENON_CUDA_PATH");
}

BinaryFile inspect(const Path& path) {
  std::error_code unreadable;
  if (!std::filesystem::is_regular_file(path, unreadable)) {
    const Path target = std::filesystem::read_symlink(path, unreadable);
    fail(ErrorKind::kIo, unreadable
                             ? "it is not a file"
                             : text("it is a link to ", shown(target), ", which is missing"));
  }
  std::ifstream file(path, std::ios::binary);
  return read_binary(file);
}

}  // namespace

Loading::~Loading() {
  for (; !loaded_.empty(); loaded_.pop_back()) loaded_.back().unload();
}

Rejection Loading::unloadable(const Path& path, const std::string& reason) {
  return {{"unloadable_library", text(name_in(path), " cannot be used: ", printable(reason)),
           text("the file is ", shown(path)), kReinstall}};
}

void Loading::load_dependency(const Path& path, const std::string& name, int depth) {
  std::optional<Path> found = find_in(path.parent_path(), name);
  for (const Place& place : survey_.places()) {
    if (!found) found = find_in(place.folder, name);
  }
  const std::string need = text(name_in(path), " needs ", printable(name));
  if (!found) {
    throw Rejection{{"missing_dependency", need + ", which was not found",
                     text(shown(path), " imports it; ", survey_.where_we_looked()),
                     remedy_for_missing(name)}};
  }
  // The loader matches a library that was loaded by path only against its soname.
  if (name.ends_with(".so") && name != inspect(*found).soname) {
    throw Rejection{
        {"missing_dependency", need + ", which is not on the loader's path",
         text(shown(path), " imports it under that bare name"),
         text("add ", shown(found->parent_path()), " to LD_LIBRARY_PATH, and restart")}};
  }
  load(*found, depth + 1);
}

SharedLibrary Loading::load(const Path& path, int depth) try {
  if (depth > kDeepestDependency) fail(ErrorKind::kIo, "its dependencies go round in a circle");
  const BinaryFile binary = inspect(path);
  if (binary.platform != native_platform()) {
    throw Rejection{{"wrong_architecture",
                     text(name_in(path), " is for ", binary.platform, ", but this process is ",
                          native_platform()),
                     text("the header of ", shown(path), " says so"),
                     text("install the build for ", native_platform(),
                          ", or put its folder in TENON_CUDA_PATH")}};
  }
  // NVIDIA's libraries must use those of their own set, and not others on the loader's path.
  for (const std::string& name : binary.imports) {
    if (!is_nvidia_name(name) || name.ends_with(".so") || is_loaded(name)) continue;
    if (const auto sibling = find_in(path.parent_path(), name)) load(*sibling, depth + 1);
  }
  survey_.before(text("loading ", shown(path)));
  try {
    return loaded_.emplace_back(path);
  } catch (const Error& refusal) {
    for (const std::string& name : binary.imports) {
      if (is_loaded(name)) continue;
      try {
        if (!loader_finds(name, path, binary)) load_dependency(path, name, depth);
      } catch (Rejection& rejection) {
        rejection.problem.evidence += text("; the system said: ", printable(refusal.what()));
        throw;
      }
    }
  }
  survey_.before(text("loading ", shown(path)));
  return loaded_.emplace_back(path);
} catch (const Error& error) {
  throw unloadable(path, error.what());
}

std::vector<Path> loaded_elsewhere(Role role, int major, const Path& folder) {
  std::vector<Path> strangers = loaded_libraries();
  std::erase_if(strangers, [&](const Path& file) {
    const std::optional<LibraryName> name = parse_library_name(to_utf8(file.filename()));
    if (!name || name->role != role || name->version.major != major) return true;
    std::error_code unknown;
    return std::filesystem::equivalent(file, folder / file.filename(), unknown);
  });
  return strangers;
}

}  // namespace tn::cuda
