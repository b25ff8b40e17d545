// The part of MPI that Tenon calls, bound at run time. Handles are pointers in Open MPI and the
// standard ABI, and ints in MPICH. A pointer-sized integer carries either on a 64-bit
// little-endian machine, provided that one which MPI fills in starts as 0.
#pragma once

#include <cstdint>
#include <string>

#include "distributed/launcher.h"

namespace tn::distributed {

using MpiHandle = intptr_t;

struct MpiConstants {
  MpiHandle world;
  MpiHandle byte;
  MpiHandle float32;
  MpiHandle float64;
  MpiHandle int64;
  MpiHandle sum;
  MpiHandle errors_return;
  intptr_t in_place;
  int thread_serialized;
  int thread_multiple;
};

// Room for any library's MPI_Status, which is never read.
struct MpiStatus {
  int64_t fields[8];
};

struct MpiLibrary {
  Path path;
  std::string version;
  MpiConstants constants;

  int (*initialized)(int* flag);
  int (*finalized)(int* flag);
  int (*init_thread)(int* argc, char*** argv, int required, int* provided);
  int (*query_thread)(int* provided);
  int (*finalize)();
  int (*abort)(MpiHandle comm, int status);
  int (*error_string)(int code, char* text, int* length);
  int (*comm_dup)(MpiHandle comm, MpiHandle* copy);
  int (*comm_set_errhandler)(MpiHandle comm, MpiHandle handler);
  int (*comm_rank)(MpiHandle comm, int* rank);
  int (*comm_size)(MpiHandle comm, int* size);
  int (*iallreduce)(intptr_t from, void* to, int count, MpiHandle type, MpiHandle op,
                    MpiHandle comm, MpiHandle* request);
  int (*ibcast)(void* data, int count, MpiHandle type, int root, MpiHandle comm,
                MpiHandle* request);
  int (*iallgather)(const void* from, int from_count, MpiHandle from_type, void* to, int to_count,
                    MpiHandle to_type, MpiHandle comm, MpiHandle* request);
  int (*isend)(const void* data, int count, MpiHandle type, int rank, int tag, MpiHandle comm,
               MpiHandle* request);
  int (*iprobe)(int rank, int tag, MpiHandle comm, int* flag, MpiStatus* status);
  int (*test)(MpiHandle* request, int* done, MpiStatus* status);

  // Throws kState with MPI's own words unless `code` is success.
  void check(int code, const char* function) const;
};

// Loads TENON_MPI_LIBRARY, or else the first library that suits the launcher. Throws kUnsupported.
MpiLibrary load_mpi(const Launcher& launcher);

}  // namespace tn::distributed
