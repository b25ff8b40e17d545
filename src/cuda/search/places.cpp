#include "cuda/search/places.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/shared_library.h"
#include "base/text.h"
#include "cuda/search/file_names.h"

namespace tn::cuda {
namespace {

namespace fs = std::filesystem;

constexpr char kListSeparator = kIsWindows ? ';' : ':';
constexpr int64_t kLargestConfiguration = 1 << 20;

#if defined(__aarch64__)
constexpr const char* kTriplet = "aarch64-linux-gnu";
// A server's toolkit has the first, and a Jetson's the second.
constexpr std::array kToolkitTargets{"targets/sbsa-linux/lib", "targets/aarch64-linux/lib"};
#else
constexpr const char* kTriplet = "x86_64-linux-gnu";
constexpr std::array kToolkitTargets{"targets/x86_64-linux/lib"};
#endif

bool is_folder(const Path& path) {
  std::error_code unreadable;
  return fs::is_directory(path, unreadable);
}

Path home() { return to_path(environment(kIsWindows ? "USERPROFILE" : "HOME")); }

// Windows lets an entry of PATH be quoted, and people quote or pad one elsewhere too.
std::string_view unwrapped(std::string_view entry) {
  entry.remove_prefix(std::min(entry.find_first_not_of(" \t\r"), entry.size()));
  entry.remove_suffix(entry.size() - (entry.find_last_not_of(" \t\r") + 1));
  const auto is_quote = [](char letter) { return letter == '"' || letter == '\''; };
  if (!entry.empty() && is_quote(entry.front())) entry.remove_prefix(1);
  if (!entry.empty() && is_quote(entry.back())) entry.remove_suffix(1);
  return entry;
}

std::vector<Path> split_list(std::string_view list, char separator = kListSeparator) {
  if (!list.empty() && to_path(list).is_absolute() && is_there(to_path(list)))
    return {to_path(list)};
  std::vector<Path> paths;
  while (!list.empty()) {
    std::string_view entry = list.substr(0, list.find(separator));
    list.remove_prefix(std::min(entry.size() + 1, list.size()));
    if (!is_there(to_path(entry))) entry = unwrapped(entry);
    if (entry.starts_with("~/")) {
      paths.push_back(home() / to_path(entry.substr(2)));
    } else if (!entry.empty()) {
      paths.push_back(to_path(entry));
    }
  }
  return paths;
}

std::vector<Path> listed_in(const char* variable) {
  std::vector<Path> paths = split_list(environment(variable));
  std::erase_if(paths, [](const Path& path) { return !path.is_absolute(); });
  return paths;
}

// "a/b/" and "a/./b" become "a/b".
Path tidied(const Path& path) {
  std::error_code unknown;
  Path whole = fs::absolute(path, unknown);
  if (std::ranges::find(whole, Path("..")) != whole.end())
    whole = fs::weakly_canonical(whole, unknown);
  whole = whole.lexically_normal();
  return whole.has_filename() ? whole : whole.parent_path();
}

class Collector {
 public:
  // Later places rank below earlier ones.
  void start(std::string origin) {
    origin_ = std::move(origin);
    ++rank_;
  }

  // A folder of libraries, or the root of a toolkit, a Python environment or pip's packages.
  void add_root(const Path& root) {
    if (!root.is_absolute() || !is_folder(root)) return;
    ++tree_;
    add_library_folders(root);
    add_packages(root);
    add_python(root);
  }

  // Wheels put each library in a folder of its own, so one of those leads to the others.
  void add_folder_and_kin(const Path& folder) {
    if (!folder.is_absolute()) return;
    ++tree_;
    add(folder);
    Path above = tidied(folder).parent_path();
    for (int level = 0; level < 3; ++level, above = above.parent_path()) {
      if (above.filename() == "nvidia") add_packages(above.parent_path());
    }
    if (kIsWindows) add_versioned(folder);
  }

  void add_python(const Path& prefix) {
    if (!prefix.is_absolute()) return;
    for (const char* lib : {"lib", "lib64", "local/lib"}) {
      for (const Path& python : entries_of(prefix / lib, "python3")) {
        add_packages(python / "site-packages");
        add_packages(python / "dist-packages");
      }
    }
    add_packages(prefix / "Lib" / "site-packages");
  }

  void add_packages(const Path& packages) {
    const Path nvidia = packages.filename() == "nvidia" ? packages : packages / "nvidia";
    if (!is_folder(nvidia) && !is_folder(packages / "torch")) return;
    ++tree_;
    for (const Path& package : entries_of(nvidia, "cu")) add_library_folders(package, false);
    add(packages / "torch" / "lib");
  }

  Places places;
  bool is_preferred = true;

 private:
  void add(const Path& folder) {
    std::error_code unreadable;
    const Path real = fs::canonical(folder, unreadable);
    if (unreadable || !is_folder(real) || !seen_.insert(real).second) return;
    places.existing.push_back({tidied(folder), origin_, rank_, tree_, is_preferred});
  }

  // CUDA 13 has bin\x64, and cuDNN 9 has a folder under bin for each CUDA.
  void add_versioned(const Path& bin) {
    for (const char* name : {"x64", "x86_64"}) add(bin / name);
    for (const Path& version : entries_of(bin, "1")) {
      add(version);
      add(version / "x64");
    }
  }

  void add_library_folders(const Path& root, bool itself = true) {
    if (itself) add(root);
    if (kIsWindows) {
      add_versioned(root);
      for (const char* bin : {"bin", "Library/bin"}) {
        add(root / bin);
        add_versioned(root / bin);
      }
      add(root / "lib");
    } else {
      for (const char* lib : {"lib64", "lib"}) add(root / lib);
      for (const char* lib : kToolkitTargets) add(root / lib);
      add(root / "lib" / kTriplet);
    }
  }

  std::set<Path> seen_;
  std::string origin_;
  int rank_ = 0;
  int tree_ = 0;
};

void add_python_places(Collector& collector) {
  collector.start("VIRTUAL_ENV");
  for (const Path& prefix : listed_in("VIRTUAL_ENV")) collector.add_python(prefix);
  collector.start("PYTHONPATH");
  for (const Path& packages : listed_in("PYTHONPATH")) collector.add_packages(packages);
  for (const Path& bin : listed_in("PATH")) {
    collector.start("pip");
    if (is_there(bin / "python.exe")) collector.add_python(bin);
    if (is_there(bin / "python.exe") || is_there(bin / "python3")) {
      collector.add_python(tidied(bin).parent_path());
    }
  }
  collector.start("pip");
  if (home().is_absolute()) {
    collector.add_python(home() / ".local");
    for (const Path& prefix : entries_of(home() / ".pyenv" / "versions")) {
      collector.add_python(prefix);
    }
  }
  for (const Path& data : listed_in("APPDATA")) {
    for (const Path& python : entries_of(data / "Python")) {
      collector.add_packages(python / "site-packages");
    }
  }
  if (!kIsWindows) collector.add_python(system_path("/usr"));
}

void add_toolkit_places(Collector& collector) {
  collector.start("toolkit");
  for (const Path& programs : listed_in("ProgramFiles")) {
    for (const char* parent : {"NVIDIA GPU Computing Toolkit/CUDA", "NVIDIA/CUDNN"}) {
      for (const Path& root : entries_of(programs / parent, "v")) collector.add_root(root);
    }
  }
  if (kIsWindows) return;
  for (const char* parent : {"/usr/local", "/opt"}) {
    collector.add_root(system_path(parent) / "cuda");
    for (const Path& root : entries_of(system_path(parent), "cuda-")) collector.add_root(root);
  }
  const std::pair<const char*, std::string> others[] = {
      {"Colab", "/usr/lib64-nvidia"},
      {"WSL", "/usr/lib/wsl/lib"},
      {"container", "/usr/local/nvidia"},
      {"Debian", text("/usr/lib/", kTriplet, "/nvidia/current")},
#ifdef __aarch64__
      {"Jetson", "/usr/lib/aarch64-linux-gnu/nvidia"},
      {"Jetson", "/usr/lib/aarch64-linux-gnu/tegra"},
#endif
      {"NixOS", "/run/opengl-driver"}};
  for (const auto& [origin, root] : others) {
    collector.start(origin);
    collector.add_root(system_path(root));
  }
}

}  // namespace

bool is_there(const Path& path) {
  std::error_code unreadable;
  return fs::exists(path, unreadable);
}

bool is_jetson() { return is_there(system_path("/etc/nv_tegra_release")); }

Path system_path(std::string_view absolute) {
  const Path root = to_path(environment("TENON_SYSTEM_ROOT"));
  return root.is_absolute() ? root / to_path(absolute).relative_path() : to_path(absolute);
}

std::vector<Path> entries_of(const Path& folder, std::string_view prefix) {
  std::vector<Path> entries;
  std::error_code unreadable;
  for (fs::directory_iterator entry(folder, unreadable); !unreadable && entry != end(entry);
       entry.increment(unreadable)) {
    if (prefix.empty() || to_utf8(entry->path().filename()).starts_with(prefix)) {
      entries.push_back(entry->path());
    }
  }
  std::ranges::sort(entries, [](const Path& a, const Path& b) { return a.native() > b.native(); });
  return entries;
}

std::vector<Path> loader_folders() {
  std::vector<Path> folders;
  if (kIsWindows) {
    for (const Path& windows : listed_in("SystemRoot")) folders.push_back(windows / "System32");
    return folders;
  }
  folders = listed_in("LD_LIBRARY_PATH");
  std::vector<Path> configurations = entries_of(system_path("/etc/ld.so.conf.d"));
  configurations.push_back(system_path("/etc/ld.so.conf"));
  std::ranges::reverse(configurations);
  for (const Path& configuration : configurations) {
    const std::string lines = read_file(configuration, kLargestConfiguration).value_or("");
    for (const Path& line : split_list(lines, '\n')) {
      if (line.is_absolute()) folders.push_back(system_path(to_utf8(line)));
    }
  }
  for (const char* lib : {"/usr/lib", "/lib"}) {
    folders.push_back(system_path(lib) / kTriplet);
    folders.push_back(system_path(text(lib, "64")));
    folders.push_back(system_path(lib));
  }
  return folders;
}

Places find_places(const std::vector<GivenPath>& given, bool only_given) {
  Collector collector;
  for (const auto& [list, origin] : given) {
    for (const Path& entry : split_list(list)) {
      const Path path = tidied(entry);
      if (!is_there(path)) collector.places.missing.push_back({to_utf8(path), origin});
      const Path folder = is_there(path) && !is_folder(path) ? path.parent_path() : path;
      collector.start(origin);
      collector.add_root(folder);
      if (!only_given) collector.add_folder_and_kin(folder);
    }
  }
  if (only_given) return collector.places;

  collector.start("already loaded");
  for (const Path& library : loaded_libraries()) {
    if (parse_library_name(to_utf8(library.filename()))) {
      collector.add_folder_and_kin(library.parent_path());
    }
  }
  collector.is_preferred = false;
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH", "CUDNN_HOME", "CUDNN_PATH"}) {
    collector.start(variable);
    for (const Path& root : listed_in(variable)) collector.add_root(root);
  }
  collector.start("loader's path");
  for (const Path& folder : loader_folders()) collector.add_folder_and_kin(folder);
  if (kIsWindows) {
    collector.start("PATH");
    for (const Path& folder : listed_in("PATH")) collector.add_folder_and_kin(folder);
  }
  collector.start("CONDA_PREFIX");
  for (const Path& prefix : listed_in("CONDA_PREFIX")) collector.add_root(prefix);
  add_python_places(collector);
  add_toolkit_places(collector);
  collector.start("DJL's cache");
  if (home().is_absolute()) {
    for (const Path& root : entries_of(home() / ".djl.ai" / "pytorch")) collector.add_root(root);
  }
  collector.start("a link to cudart");
  for (const Place& place : std::vector(collector.places.existing)) {
    for (const Path& file : entries_of(place.folder, "libcudart.so")) {
      std::error_code broken;
      collector.add_folder_and_kin(fs::canonical(file, broken).parent_path());
    }
  }
  return collector.places;
}

}  // namespace tn::cuda
