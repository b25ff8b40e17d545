#include "cuda/search/cudnn_search.h"

#include <algorithm>

#include "cuda/search/advice.h"
#include "cuda/search/cudnn_versions.h"

namespace tn::cuda {
namespace {

constexpr const char* kBehindAnother = "behind_another_cudnn";

// In the order of loading. The first can tell the versions by itself.
std::vector<std::string> required_parts(int major) {
  if (major == 8) return {"ops_infer", "ops_train", "cnn_infer", "cnn_train"};
  return {"graph", "ops", "cnn", "heuristic", "engines_precompiled", "engines_runtime_compiled"};
}

[[noreturn]] void refuse(const std::string& reason) { throw Rejection{{.summary = reason}}; }

// The list grows within a major, so whatever else lies in the folder is loaded too.
Candidates parts_of(const Survey& survey, const Candidate& front) {
  Candidates others = survey.all(Role::kCudnnPart);
  std::erase_if(others, [&](const Candidate* part) {
    return part->place != front.place || part->version.major != front.version.major ||
           part->part.starts_with("adv");
  });
  Candidates parts;
  for (const std::string& name : required_parts(front.version.major)) {
    const auto part = std::ranges::find(others, name, &Candidate::part);
    if (part == others.end()) refuse(text("its part cudnn_", name, " is missing from its folder"));
    parts.push_back(*part);
    std::erase_if(others, [&](const Candidate* other) { return other->part == name; });
  }
  parts.insert(parts.end(), others.begin(), others.end());
  return parts;
}

int64_t ask(const SharedLibrary& library, const char* name) {
  const auto function = reinterpret_cast<size_t (*)()>(library.symbol(name));
  if (function == nullptr)
    refuse(text(shown(library.path().filename()), " has no function ", name));
  return static_cast<int64_t>(function());
}

void check_part_versions(const SharedLibrary& part) {
  for (const char* name :
       {"cudnnOpsVersionCheck", "cudnnCnnVersionCheck", "cudnnOpsTrainVersionCheck",
        "cudnnCnnInferVersionCheck", "cudnnCnnTrainVersionCheck"}) {
    const auto check = reinterpret_cast<cudnn::Status (*)()>(part.symbol(name));
    if (check != nullptr && check() != cudnn::kSuccess) {
      refuse(text("its folder mixes versions: ", shown(part.path().filename()), " fails ", name));
    }
  }
}

std::optional<Cudnn> open_cudnn(Survey& survey, const Candidate& front, int cuda_major,
                                const Machine* machine) {
  const int major = front.version.major;
  if (major != 8 && major != 9) refuse(text("it is cuDNN ", major, ", and Tenon knows 8 and 9"));
  const Candidates parts = parts_of(survey, front);
  const auto refuse_a_mixture = [&] {
    if (const std::string foreign = foreign_cudnn_part(front.path, major); !foreign.empty()) {
      throw Rejection{{.cause = kBehindAnother, .summary = foreign}};
    }
  };
  const auto refuse_a_misfit = [&](const CudnnVersions& versions) {
    survey.note_version(front, text(versions.own));
    if (versions.cuda.major != cuda_major) {
      refuse(text("cuDNN ", versions.own, " is for CUDA ", versions.cuda.major,
                  ", but the set in use is CUDA ", cuda_major));
    }
    if (machine != nullptr && std::ranges::none_of(machine->cards, [&](const Card& card) {
          return why_cudnn_cannot_serve(versions.own, card).empty();
        })) {
      refuse(why_cudnn_cannot_serve(versions.own, machine->cards[0]));
    }
  };
  if (const auto versions = major == 9 ? read_cudnn_versions(parts[0]->path) : std::nullopt) {
    refuse_a_misfit(*versions);
  }
  refuse_a_mixture();

  Loading loading(survey);
  const SharedLibrary base = loading.load(parts[0]->path);
  const Version version = Version::of_cudnn(ask(base, "cudnnGetVersion"));
  refuse_a_misfit({version, Version::of_cuda(ask(base, "cudnnGetCudartVersion"))});
  for (size_t i = 1; i < parts.size(); ++i) {
    try {
      const SharedLibrary part = loading.load(parts[i]->path);
      if (machine != nullptr) check_part_versions(part);
    } catch (const Rejection&) {
      if (i < required_parts(major).size()) throw;
    }
  }
  // Once called, the main library keeps its parts loaded, and no other cuDNN could be tried.
  if (machine == nullptr) {
    loading.load(front.path);
    return std::nullopt;
  }
  auto cudnn = loading.open<Cudnn>(front.path);
  if (cudnn.version != version) {
    refuse(text("its folder mixes versions ", cudnn.version, " and ", version));
  }
  refuse_a_mixture();
  loading.keep();
  return cudnn;
}

}  // namespace

std::string foreign_cudnn_part(const Path& front, int major) {
  for (const Role role : {Role::kCudnnPart, Role::kCudnn}) {
    for (const Path& file : loaded_elsewhere(role, major, front.parent_path())) {
      return text("the process has loaded ", shown(file), ", which belongs to another cuDNN");
    }
  }
  return "";
}

std::optional<Cudnn> find_cudnn(Survey& survey, const Candidate& cublas, const Machine* machine) {
  std::string complaint;
  for (const Candidate* front : survey.nearest(Role::kCudnn, cublas.place->tree)) {
    // Another set has taken it.
    if (survey.is_loadable(*front)) continue;
    try {
      std::optional<Cudnn> cudnn = open_cudnn(survey, *front, cublas.version.major, machine);
      survey.note_status(*front, machine != nullptr ? LibraryFinding::Status::kChosen
                                                    : LibraryFinding::Status::kLoadable);
      return cudnn;
    } catch (const Rejection& rejection) {
      // A mere inspection of several sets has itself loaded the other, so this one is not at fault.
      if (machine == nullptr && rejection.problem.cause == kBehindAnother) continue;
      const Problem problem = survey.reject(*front, rejection.problem);
      if (!complaint.empty()) continue;
      complaint = text(shown(front->path), ": ", problem.summary, "; ",
                       problem.cause == "missing_dependency"
                           ? problem.remedy
                           : how_to_get_cudnn(cublas.version.major, machine));
    }
  }
  if (machine != nullptr && !complaint.empty()) {
    survey.warn("running without cuDNN, so convolutions are slower: " + complaint);
  }
  return std::nullopt;
}

}  // namespace tn::cuda
