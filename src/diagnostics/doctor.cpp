#include "diagnostics/doctor.h"

#include <algorithm>
#include <array>

#include "base/binary_file.h"
#include "base/letters.h"
#include "base/text.h"
#include "cpu/simd/target.h"
#include "cpu/thread_pool.h"

namespace tn {
namespace {

using Status = LibraryFinding::Status;

constexpr size_t kLabelWidth = 9;
// The brief form has to fit one screen.
constexpr size_t kLongestBriefLine = 400;
constexpr int kMostBriefRejections = 3;

constexpr std::array kRoles{"driver", "cudart", "nvrtc", "cublas", "cudnn"};

class Page {
 public:
  explicit Page(bool verbose) : verbose_(verbose) {}

  bool verbose() const { return verbose_; }
  const std::string& text() const { return text_; }

  void line(std::string label, const std::string& content) {
    label.resize(std::max(label.size() + 1, kLabelWidth), ' ');
    text_ += label + printable(content, verbose_ ? std::string::npos : kLongestBriefLine) + '\n';
  }

  void explain(const Problem& problem) {
    line("", "evidence: " + problem.evidence);
    line("", "remedy: " + problem.remedy);
  }

 private:
  bool verbose_;
  std::string text_;
};

void list_libraries(Page& page, const GpuReport& report, const std::string& role) {
  std::string label = role;
  int rejections = 0;
  int unlisted = 0;
  for (const Status status :
       {Status::kChosen, Status::kLoadable, Status::kRejected, Status::kUnused}) {
    for (const LibraryFinding& library : report.libraries) {
      if (library.role != role || library.status != status) continue;
      if (!page.verbose() &&
          ((status == Status::kUnused && label.empty()) ||
           (status == Status::kRejected && ++rejections > kMostBriefRejections))) {
        ++unlisted;
        continue;
      }
      const std::string version =
          library.version.empty() ? ""
                                  : text(role == "driver" ? "CUDA " : "", library.version, ", ");
      page.line(std::exchange(label, ""),
                text(name_of(status), ": ", version, library.path, " (", library.origin, ")"));
      if (status == Status::kRejected) page.line("", "  " + library.reason);
    }
  }
  if (unlisted > 0) page.line("", text("and ", unlisted, " more, which --verbose lists"));
  if (label.empty()) return;
  page.line(label, role == "cudart"  ? "not found; Tenon does not need it"
                   : role == "cudnn" ? "not found; convolutions are slower without it"
                                     : "not found");
}

// A line for each status.
void list_fast_paths(Page& page, const std::vector<FastPathFinding>& paths) {
  for (auto first = paths.begin(); first != paths.end(); ++first) {
    if (std::ranges::find(paths, first->status, &FastPathFinding::status) != first) continue;
    std::string names;
    for (const FastPathFinding& path : paths) {
      if (path.status == first->status) names += (names.empty() ? "" : ", ") + path.name;
    }
    page.line("", text("tensor cores ", first->status, " (", names, ")"));
  }
}

void list_cards(Page& page, const Diagnosis& diagnosis) {
  const std::vector<CardFinding>& cards = diagnosis.gpus.cards;
  for (size_t index = 0; index < cards.size(); ++index) {
    const CardFinding& card = cards[index];
    page.line(text("gpu(", index, ")"),
              text(card.name, ", compute capability ", card.architecture / 10, ".",
                   card.architecture % 10, ", ", card.bytes >> 20, " MiB"));
    if (card.works) {
      page.line("", text("self-test passed; kernels for ", card.target, "; convolution by ",
                         card.convolution));
      list_fast_paths(page, card.fast_paths);
    } else if (card.problem) {
      page.line("", "refused: " + card.problem->summary);
      if (index > 0 || diagnosis.working_gpus() > 0) page.explain(*card.problem);
    }
  }
}

void describe_mpi(Page& page, const MpiReport& mpi) {
  std::string found;
  for (const MpiReport::Library& library : mpi.libraries) {
    found += text(found.empty() ? "" : "; ", library.kind, ": ", library.path);
  }
  page.line("mpi", found.empty() ? "not found; only jobs of several processes need it" : found);
  if (!mpi.launcher.empty()) page.line("", "started by " + mpi.launcher);
  if (!mpi.in_use.empty()) page.line("", "in use: " + mpi.in_use);
}

}  // namespace

int Diagnosis::working_gpus() const {
  return static_cast<int>(std::ranges::count(gpus.cards, true, &CardFinding::works));
}

std::optional<Problem> Diagnosis::verdict() const {
  if (gpus.problem || working_gpus() > 0) return gpus.problem;
  return gpus.cards.at(0).problem;
}

CpuFacts cpu_facts() {
  return {cpu::active_target_name(), cpu::usable_target_names(), cpu::thread_count()};
}

std::vector<std::string> relevant_environment() {
  std::vector<std::string> settings;
  for (const char* name :
       {"TENON_CUDA_PATH", "TENON_CUDA_PATH_ONLY", "TENON_CUDNN", "TENON_TF32",
        "TENON_TENSOR_CORES", "TENON_UNORDERED_SUMS", "TENON_GPU_FALLBACK", "TENON_VERIFY",
        "TENON_CACHE_DIR", "TENON_SYSTEM_ROOT", "CUDA_VISIBLE_DEVICES", "NVIDIA_TF32_OVERRIDE",
        "CUBLAS_EMULATE_SINGLE_PRECISION", "CUBLAS_EMULATE_DOUBLE_PRECISION"}) {
    if (const std::string value = environment(name); !value.empty()) {
      settings.push_back(text(name, "=", printable(value)));
    }
  }
  return settings;
}

const char* name_of(LibraryFinding::Status status) {
  constexpr std::array kNames{"chosen", "rejected", "loadable", "unused"};
  return kNames[static_cast<size_t>(status)];
}

std::string render(const Diagnosis& diagnosis, ReportForm form) {
  if (form == ReportForm::kJson) return render_json(diagnosis);
  const GpuReport& report = diagnosis.gpus;
  const CpuFacts cpu = cpu_facts();
  Page page(form == ReportForm::kVerbose);
  page.line("build", text("Tenon ", diagnosis.release, ", ABI ", diagnosis.abi_version, ", for ",
                          native_platform(),
                          report.has_back_end ? ", with GPU support" : ", without GPU support"));
  page.line("cpu", text(cpu.simd, " (of ", cpu.targets, "), ", cpu.threads, " threads"));
  describe_mpi(page, diagnosis.mpi);
  for (const std::string& setting : relevant_environment()) page.line("set", setting);
  for (const FolderFinding& folder : report.folders) {
    if (!folder.exists)
      page.line("warning", text(folder.path, " (", folder.origin, ") does not exist"));
    if (folder.exists && page.verbose()) {
      page.line("searched", text(folder.path, " (", folder.origin, ")"));
    }
  }
  if (report.has_back_end) {
    for (const char* role : kRoles) list_libraries(page, report, role);
  }
  list_cards(page, diagnosis);
  for (const std::string& warning : report.warnings) page.line("warning", warning);
  if (const std::optional<Problem> problem = diagnosis.verdict()) {
    page.line("result", "no GPU is usable: " + problem->summary);
    page.explain(*problem);
  } else {
    const int count = diagnosis.working_gpus();
    page.line("result", text(count, count == 1 ? " GPU works" : " GPUs work"));
  }
  return page.text();
}

GpuReport after_crash(GpuReport so_far, const std::string& step) {
  for (CardFinding& card : so_far.cards) card.works = false;
  const bool in_cudnn =
      lower_case(step.substr(step.find_last_of("/\\") + 1)).find("cudnn") != std::string::npos;
  so_far.problem = {"library_crashed", "a library crashed while " + step,
                    "the process that was examining it ended there",
                    in_cudnn ? "reinstall cuDNN, or run without it: TENON_CUDNN=0"
                             : "reinstall it, or name a sound CUDA in TENON_CUDA_PATH and set "
                               "TENON_CUDA_PATH_ONLY=1"};
  if (step.ends_with("tensor cores")) {
    so_far.problem->remedy =
        "update cuBLAS and cuDNN, or leave their fast paths out: TENON_TENSOR_CORES=0";
  }
  return so_far;
}

}  // namespace tn
