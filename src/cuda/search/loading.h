// Loads a library with all that it needs, or says exactly what is in the way.
#pragma once

#include "base/error.h"
#include "cuda/search/survey.h"

namespace tn::cuda {

// Why a candidate cannot be used. It never leaves the search.
struct Rejection {
  Problem problem;
};

// Unloads what it has loaded unless that is kept. If a rejected library stayed loaded, the system
// would reuse it in place of the next candidate of the same name.
class Loading {
 public:
  explicit Loading(Survey& survey) : survey_(survey) {}
  Loading(const Loading&) = delete;
  ~Loading();

  // Throws Rejection.
  SharedLibrary load(const Path& path) { return load(path, 0); }

  // Loads and binds one of the structs of libraries.h. Throws Rejection.
  template <class Library>
  Library open(const Path& path) {
    const SharedLibrary library = load(path);
    try {
      return Library(library);
    } catch (const Error& error) {
      throw unloadable(path, error.what());
    }
  }

  void keep() { loaded_.clear(); }

 private:
  static Rejection unloadable(const Path& path, const std::string& reason);
  SharedLibrary load(const Path& path, int depth);
  void load_dependency(const Path& path, const std::string& name, int depth);

  Survey& survey_;
  std::vector<SharedLibrary> loaded_;
};

// The libraries of a role and major version that the process holds from outside `folder`.
std::vector<Path> loaded_elsewhere(Role role, int major, const Path& folder);

}  // namespace tn::cuda
