#include "distributed/launcher.h"

#include <array>
#include <charconv>

#include "base/text.h"

namespace tn::distributed {
namespace {

using enum MpiFamily;

std::optional<Launcher> announced_by(const char* variable, const char* name,
                                     std::vector<MpiFamily> families) {
  const std::string value = environment(variable);
  if (value.empty()) return std::nullopt;
  Launcher launcher{name, text(variable, "=", in_quotes(value)), {}, std::move(families)};
  int size = 0;
  const char* const end = value.data() + value.size();
  const auto [stop, error] = std::from_chars(value.data(), end, size);
  if (error == std::errc() && stop == end && size > 0) launcher.size = size;
  return launcher;
}

std::optional<Launcher> find_slurm() {
  std::vector families{kMpich, kOpenMpi, kStandard};
  if (!environment("PMIX_RANK").empty()) std::swap(families[0], families[1]);
  if (auto step = announced_by("SLURM_STEP_NUM_TASKS", "Slurm's srun", families)) return step;
  // A batch script sees how many tasks were granted, but it is one process itself.
  if (!environment("SLURM_JOB_ID").empty()) return std::nullopt;
  return announced_by("SLURM_NTASKS", "Slurm's srun", families);
}

std::vector<Path> listed_in(const char* variable) {
  constexpr char kSeparator = Path::preferred_separator == '/' ? ':' : ';';
  const std::string list = environment(variable);
  std::vector<Path> folders;
  for (size_t start = 0; start < list.size();) {
    const size_t end = std::min(list.find(kSeparator, start), list.size());
    Path folder = to_path(std::string_view(list).substr(start, end - start));
    if (folder.is_absolute()) folders.push_back(std::move(folder));
    start = end + 1;
  }
  return folders;
}

bool is_file(const Path& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored);
}

std::vector<Path> library_folders() {
#ifdef _WIN32
  return listed_in("PATH");
#else
  std::vector<Path> folders = listed_in("LD_LIBRARY_PATH");
  // A library beside the launcher is the one that was built with it.
  for (const Path& programs : listed_in("PATH")) {
    if (!is_file(programs / "mpiexec")) continue;
    for (const char* name : {"../lib", "../lib64"}) {
      folders.push_back((programs / name).lexically_normal());
    }
  }
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    for (const Path& prefix : listed_in(variable)) folders.push_back(prefix / "lib");
  }
#ifdef __APPLE__
  folders.emplace_back("/opt/homebrew/lib");
#endif
  folders.insert(folders.end(),
                 {"/usr/local/lib", "/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu",
                  "/usr/lib64", "/usr/lib64/openmpi/lib", "/usr/lib64/mpich/lib", "/usr/lib"});
  return folders;
#endif
}

}  // namespace

const char* name_of(MpiFamily family) {
  constexpr std::array kNames{"Open MPI", "MPICH", "standard ABI"};
  return kNames[static_cast<size_t>(family)];
}

std::optional<Launcher> find_launcher() {
  // An mpirun inside a Slurm job passes Slurm's variables on, so its own come first.
  auto found = announced_by("OMPI_COMM_WORLD_SIZE", "Open MPI's mpirun", {kOpenMpi, kStandard});
  if (!found) found = announced_by("PMI_SIZE", "a PMI launcher", {kMpich, kStandard});
  if (!found) {
    found = announced_by("PMI_PORT", "a PMI launcher", {kMpich, kStandard});
    if (found) found->size.reset();
  }
  if (!found) found = find_slurm();
  if (!found) found = announced_by("WORLD_SIZE", "a launcher that is not MPI's", {});
  return found;
}

std::vector<const char*> file_names(MpiFamily family) {
#ifdef _WIN32
  if (family == kMpich) return {"impi.dll", "msmpi.dll"};
  return {};
#elif defined(__APPLE__)
  if (family == kOpenMpi) return {"libmpi.40.dylib"};
  if (family == kMpich) return {"libmpi.12.dylib"};
  return {"libmpi_abi.1.dylib"};
#else
  if (family == kOpenMpi) return {"libmpi.so.40"};
  if (family == kMpich) return {"libmpi.so.12", "libmpich.so.12"};
  return {"libmpi_abi.so.1"};
#endif
}

std::optional<Path> find_library(MpiFamily family) {
  for (const Path& folder : library_folders()) {
    for (const char* name : file_names(family)) {
      if (is_file(folder / name)) return folder / name;
    }
  }
  return std::nullopt;
}

}  // namespace tn::distributed
