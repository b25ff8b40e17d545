#include "cuda/search/toolkit_search.h"

#include <algorithm>
#include <set>

#include "base/switches.h"
#include "cuda/device/compiler.h"
#include "cuda/search/advice.h"
#include "cuda/search/cudnn_search.h"

namespace tn::cuda {
namespace {

using Status = LibraryFinding::Status;

// What a set has to do for the cards. Each is tried with every set before the next.
enum class Demand { kCubinsForAll, kCubinsForOne, kAnyCodeForOne };

// From 11.2 on, NVRTC's name no longer gives its minor version.
bool is_too_old(const Candidate& file) {
  return file.role == Role::kNvrtc && file.version.minor >= 0 ? file.version < kOldestToolkit
                                                              : file.version.major < 11;
}

class SetSearch {
 public:
  SetSearch(Survey& survey, const Machine* machine) : survey_(survey), machine_(machine) {}

  Candidates compilers() const {
    Candidates files = survey_.all(Role::kNvrtc);
    std::ranges::stable_sort(files, {}, [](const Candidate* file) {
      return std::pair(file->place->rank, -file->version.major);
    });
    return files;
  }

  // Throws Rejection, which it has noted in the survey.
  Toolkit open(const Candidate& file, Demand demand) {
    Loading loading(survey_);
    std::optional<Nvrtc> nvrtc;
    try {
      check_version(file);
      nvrtc = loading.open<Nvrtc>(file.path);
      survey_.note_version(file, text(nvrtc->version));
      check_cards(*nvrtc, demand);
      load_builtins(loading, file, *nvrtc);
      Toolkit toolkit = complete(file, *nvrtc);
      survey_.note_status(file, success());
      if (machine_ != nullptr) loading.keep();
      return toolkit;
    } catch (const Rejection& rejection) {
      throw Rejection{survey_.reject(file, rejection.problem)};
    }
  }

  Problem too_old(const Candidate& file) const {
    const std::string version =
        file.version.minor >= 0 ? text(file.version) : text(file.version.major);
    return {"toolkit_too_old",
            text("CUDA ", version, " is too old: Tenon needs ", kOldestToolkit, " or later"),
            text("found ", file.described()), how_to_get_toolkit(machine_)};
  }

  Problem not_found(const std::string& what) const {
    return {"library_not_found", what + " was not found", survey_.where_we_looked(),
            how_to_get_toolkit(machine_)};
  }

 private:
  Status success() const { return machine_ != nullptr ? Status::kChosen : Status::kLoadable; }

  void check_version(const Candidate& file) const {
    if (is_too_old(file)) throw Rejection{too_old(file)};
    if (machine_ == nullptr || file.version.major <= machine_->version.major) return;
    throw Rejection{{"driver_too_old",
                     text("the NVIDIA driver is too old for CUDA ", file.version.major,
                          ": it is for CUDA ", machine_->version),
                     text("found ", file.described(), " and ", shown(machine_->driver.path)),
                     "update the driver, or " + how_to_get_toolkit(machine_)}};
  }

  void check_cards(const Nvrtc& nvrtc, Demand demand) const {
    if (machine_ == nullptr) return;
    const auto is_served = [&](const Card& card) {
      const std::optional<Target> target = target_for(card.architecture, nvrtc, machine_->version);
      return target && (!target->is_ptx || demand == Demand::kAnyCodeForOne);
    };
    const auto& cards = machine_->cards;
    const auto unserved = std::ranges::find_if_not(cards, is_served);
    if (unserved == cards.end()) return;
    if (demand != Demand::kCubinsForAll && std::ranges::any_of(cards, is_served)) return;
    throw Rejection{unsupported_card(*machine_, *unserved, nvrtc)};
  }

  // NVRTC asks for them by name at its first compilation, and does not look beside itself.
  void load_builtins(Loading& loading, const Candidate& file, const Nvrtc& nvrtc) const {
    const Candidates all = survey_.nearest(Role::kBuiltins, file.place->tree);
    for (const Candidate* builtins : all) {
      if (builtins->version == nvrtc.version) {
        loading.load(builtins->path);
        return;
      }
    }
    const std::string need = text(
        "NVRTC ", nvrtc.version, " needs ",
        kIsWindows ? text("nvrtc-builtins64_", nvrtc.version.major, nvrtc.version.minor, ".dll")
                   : text("libnvrtc-builtins.so.", nvrtc.version));
    const auto other = std::ranges::find(all, file.place, &Candidate::place);
    if (other != all.end()) {
      throw Rejection{{"mixed_versions",
                       text(need, ", but has that of ", (*other)->version, " beside it"),
                       text("found ", file.described(), " and ", shown((*other)->path)),
                       how_to_get_toolkit(machine_)}};
    }
    throw Rejection{{"missing_dependency", need + ", which was not found",
                     text("found ", file.described(), "; ", survey_.where_we_looked()),
                     how_to_get_toolkit(machine_)}};
  }

  // The one that cuBLAS has brought in. Without it, products only miss their fast path.
  static std::optional<CublasLt> open_loaded_lt(Loading& loading, int major) {
    for (const Path& loaded : loaded_libraries()) {
      const std::optional<LibraryName> name = parse_library_name(to_utf8(loaded.filename()));
      if (!name || name->role != Role::kCublasLt || name->version.major != major) continue;
      try {
        return loading.open<CublasLt>(loaded);
      } catch (const Rejection&) {
        break;
      }
    }
    return std::nullopt;
  }

  // The two must match, and the first cuBLASLt that a process loads is used in place of any other.
  Cublas open_cublas(Loading& loading, const Candidate& file) const {
    const auto refuse_a_mixture = [&] {
      for (const Path& other :
           loaded_elsewhere(Role::kCublasLt, file.version.major, file.place->folder)) {
        throw Rejection{
            {"mixed_versions", "cuBLAS would run on the cuBLASLt of another folder",
             text("found ", file.described(), ", but the process gets ", shown(other)),
             "restart with one whole CUDA in TENON_CUDA_PATH, or " + how_to_get_toolkit(machine_)}};
      }
    };
    refuse_a_mixture();
    auto cublas = loading.open<Cublas>(file.path);
    survey_.note_version(file, text(cublas.version));
    refuse_a_mixture();
    cublas.lt = open_loaded_lt(loading, file.version.major);
    if (cublas.version.major == file.version.major) return cublas;
    throw Rejection{{"mixed_versions",
                     text(shown(file.path.filename()), " is really cuBLAS ", cublas.version),
                     text("found ", file.described()),
                     "remove that link or copy, and " + how_to_get_toolkit(machine_)}};
  }

  Toolkit complete(const Candidate& compiler, const Nvrtc& nvrtc) {
    const int major = nvrtc.version.major;
    const Candidates all = survey_.nearest(Role::kCublas, compiler.place->tree);
    std::optional<Problem> problem;
    for (const Candidate* file : all) {
      if (file->version.major != major) continue;
      try {
        Loading loading(survey_);
        Toolkit toolkit{nvrtc, open_cublas(loading, *file)};
        survey_.note_status(*file, success());
        note_runtime(major, compiler.place->tree);
        if (is_on(Switch::kCudnn)) toolkit.cudnn = find_cudnn(survey_, *file, machine_);
        if (machine_ != nullptr) loading.keep();
        return toolkit;
      } catch (const Rejection& rejection) {
        survey_.reject(*file, rejection.problem);
        if (!problem) problem = rejection.problem;
      }
    }
    if (problem) throw Rejection{*problem};
    if (all.empty()) throw Rejection{not_found(describe(Role::kCublas, major))};
    throw Rejection{
        {"mixed_versions",
         text("NVRTC is of CUDA ", major, ", but cuBLAS is of CUDA ", all[0]->version.major),
         text("found ", compiler.described(), " and ", all[0]->described()),
         how_to_get_toolkit(machine_)}};
  }

  // It is only reported: all work goes through the driver.
  void note_runtime(int major, int tree) {
    for (const Candidate* file : survey_.nearest(Role::kCudart, tree)) {
      if (file->version.major != major) continue;
      try {
        Loading loading(survey_);
        const auto get_version = reinterpret_cast<int (*)(int*)>(
            loading.load(file->path).symbol("cudaRuntimeGetVersion"));
        // CUDA 11's libcudart tells its version only if there is a driver.
        if (int number = 0; get_version != nullptr && get_version(&number) == 0) {
          survey_.note_version(*file, text(Version::of_cuda(number)));
        }
        loading.keep();
        return survey_.note_status(*file, success());
      } catch (const Rejection& rejection) {
        survey_.reject(*file, rejection.problem);
      }
    }
  }

  Survey& survey_;
  const Machine* machine_;
};

}  // namespace

Toolkit find_toolkit(Survey& survey, const Machine& machine) {
  SetSearch search(survey, &machine);
  Candidates files = search.compilers();
  if (files.empty()) {
    const Candidates runtimes = survey.all(Role::kCudart);
    if (!runtimes.empty() &&
        std::ranges::all_of(runtimes, [](const Candidate* file) { return is_too_old(*file); })) {
      throw Rejection{survey.reject(*runtimes[0], search.too_old(*runtimes[0]))};
    }
    throw Rejection{search.not_found(describe(Role::kNvrtc))};
  }
  std::vector<std::optional<Problem>> problems(files.size());
  for (const Demand demand :
       {Demand::kCubinsForAll, Demand::kCubinsForOne, Demand::kAnyCodeForOne}) {
    for (size_t i = 0; i < files.size(); ++i) {
      if (problems[i] && !problems[i]->cause.starts_with("card_")) continue;
      try {
        return search.open(*files[i], demand);
      } catch (const Rejection& rejection) {
        problems[i] = rejection.problem;
      }
    }
  }
  throw Rejection{*problems[0]};
}

void inspect_toolkits(Survey& survey) {
  SetSearch search(survey, nullptr);
  std::set<int> majors;
  for (const Candidate* file : search.compilers()) {
    if (majors.contains(file->version.major)) continue;
    try {
      search.open(*file, Demand::kAnyCodeForOne);
      majors.insert(file->version.major);
    } catch (const Rejection&) {
      // The survey has already noted the rejection.
    }
  }
}

}  // namespace tn::cuda
