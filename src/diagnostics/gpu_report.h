// What the search for GPUs found, as plain data.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "array/device_table.h"

namespace tn {

struct Problem {
  std::string cause;  // a fixed name, such as "no_driver": see docs/troubleshooting.md
  std::string summary;
  std::string evidence;
  std::string remedy;
};

// Three lines.
void append_text(std::string& out, const Problem& problem);

struct LibraryFinding {
  enum class Status { kChosen, kRejected, kLoadable, kUnused };

  std::string role;  // "driver", "cudart", "nvrtc", "cublas" or "cudnn"
  std::string path;
  std::string origin;   // what led to its folder
  std::string version;  // its own answer if it was loaded, and else what its name says
  Status status = Status::kUnused;
  std::string reason;  // for the rejection
};

struct FastPathFinding {
  std::string name;    // "float16 products"
  std::string status;  // "on", "untried", "unavailable: REASON" or "failed: REASON"
};

struct CardFinding {
  std::string name;
  int architecture = 0;
  int64_t bytes = 0;
  std::string target;       // what the kernels are compiled for
  std::string convolution;  // what does it
  int64_t cudnn_runs = 0;   // in this process, with those of the self-test
  int64_t cudnn_failures = 0;
  bool works = false;  // it has passed its self-test
  std::optional<Problem> problem;
  std::vector<FastPathFinding> fast_paths;
};

struct FolderFinding {
  std::string path;
  std::string origin;
  bool exists = true;
};

struct GpuReport {
  bool has_back_end = true;
  std::vector<FolderFinding> folders;
  std::vector<LibraryFinding> libraries;
  std::vector<CardFinding> cards;
  std::vector<std::string> warnings;
  std::optional<Problem> problem;  // one that leaves no card usable
};

}  // namespace tn
