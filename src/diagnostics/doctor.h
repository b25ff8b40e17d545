// The doctor's report: the build and the CPU, and what the search for GPUs found.
#pragma once

#include "diagnostics/gpu_report.h"

namespace tn {

enum class ReportForm { kBrief, kVerbose, kJson };

// What is known of MPI without loading it, as loading has effects on the whole process.
struct MpiReport {
  struct Library {
    std::string kind;
    std::string path;
  };
  std::vector<Library> libraries;
  std::string launcher;  // empty if none started this process
  std::string in_use;    // empty until the process has joined a job over MPI
};

struct Diagnosis {
  const char* release;
  int abi_version;
  GpuReport gpus;
  MpiReport mpi;

  int working_gpus() const;
  // Why no GPU works, if none does.
  std::optional<Problem> verdict() const;
};

struct CpuFacts {
  std::string simd;
  std::string targets;
  int threads;
};
CpuFacts cpu_facts();

// "NAME=value" for each variable that is set and bears on the GPU.
std::vector<std::string> relevant_environment();

const char* name_of(LibraryFinding::Status status);

std::string render(const Diagnosis& diagnosis, ReportForm form);
std::string render_json(const Diagnosis& diagnosis);

// The report as it would stand if `step` crashed.
GpuReport after_crash(GpuReport so_far, const std::string& step);

}  // namespace tn
