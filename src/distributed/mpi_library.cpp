#include "distributed/mpi_library.h"

#include <algorithm>

#include "base/error.h"
#include "base/shared_library.h"
#include "distributed/signal_keeper.h"

namespace tn::distributed {
namespace {

// MPICH's and the standard's limit on a version. Error texts are shorter.
constexpr size_t kLongestText = 8192;

constexpr MpiConstants kMpichConstants{.world = 0x44000000,
                                       .byte = 0x4c00010d,
                                       .float32 = 0x4c00040a,
                                       .float64 = 0x4c00080b,
                                       .int64 = 0x4c00083a,
                                       .sum = 0x58000003,
                                       .errors_return = 0x54000001,
                                       .in_place = -1,
                                       .thread_serialized = 2,
                                       .thread_multiple = 3};

constexpr MpiConstants kStandardConstants{.world = 0x101,
                                          .byte = 0x247,
                                          .float32 = 0x210,
                                          .float64 = 0x214,
                                          .int64 = 0x258,
                                          .sum = 0x21,
                                          .errors_return = 0x143,
                                          .in_place = 1,
                                          .thread_serialized = 2048,
                                          .thread_multiple = 4096};

void* required(const SharedLibrary& file, const char* name) {
  void* const address = file.symbol(name);
  if (address == nullptr) {
    fail(ErrorKind::kUnsupported, "it lacks ", name, ", so it is no library of MPI 3 or later");
  }
  return address;
}

template <class Function>
void bind(const SharedLibrary& file, const char* name, Function*& function) {
  function = reinterpret_cast<Function*>(required(file, name));
}

MpiConstants constants_of(const SharedLibrary& file) {
  // A library with an ABI of its own lacks this function, or answers -1.
  if (void* const ask = file.symbol("MPI_Abi_get_version")) {
    int major = -1;
    int minor = -1;
    reinterpret_cast<int (*)(int*, int*)>(ask)(&major, &minor);
    if (major == 1) return kStandardConstants;
    if (major > 1) fail(ErrorKind::kUnsupported, "it has version ", major, " of MPI's ABI, not 1");
  }
  if (file.symbol("ompi_mpi_comm_world") == nullptr) return kMpichConstants;
  const auto object = [&](const char* name) {
    return reinterpret_cast<MpiHandle>(required(file, name));
  };
  return {.world = object("ompi_mpi_comm_world"),
          .byte = object("ompi_mpi_byte"),
          .float32 = object("ompi_mpi_float"),
          .float64 = object("ompi_mpi_double"),
          .int64 = object("ompi_mpi_int64_t"),
          .sum = object("ompi_mpi_op_sum"),
          .errors_return = object("ompi_mpi_errors_return"),
          .in_place = 1,
          .thread_serialized = 2,
          .thread_multiple = 3};
}

// The library's own description, up to its first comma or line break.
std::string version_of(const SharedLibrary& file) {
  int (*get)(char*, int*) = nullptr;
  bind(file, "MPI_Get_library_version", get);
  std::string whole(kLongestText + 1, '\0');
  int length = 0;
  get(whole.data(), &length);
  std::string version;
  for (const char letter : whole) {
    if (letter == '\0' || letter == ',' || letter == '\n') break;
    const char plain = letter == '\t' ? ' ' : letter;
    if (plain != ' ' || !version.ends_with(' ')) version += plain;
  }
  return version;
}

MpiLibrary open(const Path& path) {
  [[maybe_unused]] const SignalKeeper signals;
  const SharedLibrary file(path);
  MpiLibrary mpi{};
  mpi.path = path;
  bind(file, "MPI_Initialized", mpi.initialized);
  bind(file, "MPI_Finalized", mpi.finalized);
  bind(file, "MPI_Init_thread", mpi.init_thread);
  bind(file, "MPI_Query_thread", mpi.query_thread);
  bind(file, "MPI_Finalize", mpi.finalize);
  bind(file, "MPI_Abort", mpi.abort);
  bind(file, "MPI_Error_string", mpi.error_string);
  bind(file, "MPI_Comm_dup", mpi.comm_dup);
  bind(file, "MPI_Comm_set_errhandler", mpi.comm_set_errhandler);
  bind(file, "MPI_Comm_rank", mpi.comm_rank);
  bind(file, "MPI_Comm_size", mpi.comm_size);
  bind(file, "MPI_Iallreduce", mpi.iallreduce);
  bind(file, "MPI_Ibcast", mpi.ibcast);
  bind(file, "MPI_Iallgather", mpi.iallgather);
  bind(file, "MPI_Isend", mpi.isend);
  bind(file, "MPI_Iprobe", mpi.iprobe);
  bind(file, "MPI_Test", mpi.test);
  mpi.constants = constants_of(file);
  mpi.version = version_of(file);
  return mpi;
}

std::vector<Path> candidates(const Launcher& launcher) {
  if (const std::string named = environment("TENON_MPI_LIBRARY"); !named.empty()) {
    return {to_path(named)};
  }
  std::vector<Path> paths;
  // A program that uses MPI itself has chosen already.
  const std::vector<Path> loaded = loaded_libraries();
  for (const MpiFamily family : launcher.families) {
    for (const char* name : file_names(family)) {
      const auto found = std::ranges::find(loaded, Path(name), &Path::filename);
      if (found != loaded.end()) paths.push_back(*found);
    }
  }
  for (const MpiFamily family : launcher.families) {
    if (const std::optional<Path> path = find_library(family)) paths.push_back(*path);
    // The system's loader knows folders of its own.
    for (const char* name : file_names(family)) paths.emplace_back(name);
  }
  return paths;
}

}  // namespace

void MpiLibrary::check(int code, const char* function) const {
  if (code == 0) return;
  std::string words(kLongestText, '\0');
  int length = 0;
  error_string(code, words.data(), &length);
  fail(ErrorKind::kState, function,
       " failed, perhaps because another rank has died: ", words.c_str());
}

MpiLibrary load_mpi(const Launcher& launcher) {
  std::string tried;
  for (const Path& path : candidates(launcher)) {
    try {
      return open(path);
    } catch (const Error& error) {
      tried += text("\n  ", in_quotes_path(path), ": ", error.what());
    }
  }
  fail(ErrorKind::kUnsupported, "this process was started by ", launcher.name, " (",
       launcher.evidence,
       "), but no MPI library for it can be loaded. Start it with the mpirun of ",
       "an installed Open MPI or MPICH, or name the library in TENON_MPI_LIBRARY", tried);
}

}  // namespace tn::distributed
