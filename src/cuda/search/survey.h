// The CUDA libraries on this machine, known by their names alone, and what became of each.
#pragma once

#include "base/letters.h"
#include "cuda/search/file_names.h"
#include "cuda/search/places.h"
#include "diagnostics/gpu_report.h"

namespace tn::cuda {

struct Candidate : LibraryName {
  Path path;
  const Place* place;
  int finding;  // its index in the report's libraries; negative for a part of another library

  // "FILE (from CUDA_HOME)"
  std::string described() const;
};

using Candidates = std::vector<const Candidate*>;

class Survey {
 public:
  // Fills the report's folders and libraries. Both references outlive this.
  Survey(const std::vector<GivenPath>& given, GpuReport& report, const Checkpoint& checkpoint);
  Survey(const Survey&) = delete;

  const std::vector<Place>& places() const { return places_.existing; }
  // In the order of the places.
  Candidates all(Role role) const;
  // The same, but with those of `tree` first.
  Candidates nearest(Role role, int tree) const;

  void note_version(const Candidate& candidate, const std::string& version);
  void note_status(const Candidate& candidate, LibraryFinding::Status status);
  bool is_loadable(const Candidate& candidate) const;
  // Notes the rejection, and gives the problem back.
  Problem reject(const Candidate& candidate, Problem problem);
  void warn(const std::string& warning);
  void before(const std::string& step) const;

  // "it is in none of these folders: ..."
  std::string where_we_looked() const;

 private:
  void scan(const Place& place);

  GpuReport& report_;
  const Checkpoint& checkpoint_;
  Places places_;
  std::vector<Candidate> candidates_;
};

// A path for a message: whole, with no quotes, and with control characters escaped.
std::string shown(const Path& path);

}  // namespace tn::cuda
