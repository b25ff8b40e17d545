#include "cuda/provider.h"

#include <algorithm>

#include "base/log.h"
#include "cuda/cuda_backend.h"
#include "cuda/search/advice.h"
#include "cuda/search/cudnn_search.h"
#include "cuda/search/toolkit_search.h"
#include "diagnostics/known_answers.h"

namespace tn::cuda {
namespace {

constexpr int kMostCards = 256;
constexpr int kUncounted = -1;

// Back ends point into this, so it is never freed once one has been made.
struct System {
  Machine machine;
  Toolkit toolkit;
};

// If cuDNN gives a wrong answer or mixes versions, it is turned off, and the card stays usable.
void try_cudnn(CudaBackend& backend, const Cudnn& library, const Card& card) {
  CudnnConvolutions& cudnn = backend.cudnn();
  if (const std::string reason = why_cudnn_cannot_serve(library.version, card); !reason.empty()) {
    return cudnn.turn_off(reason);
  }
  cudnn.start();
  try {
    check_convolution(backend, 1);
    if (cudnn.runs() == 0) cudnn.turn_off("it did not take even a plain convolution");
  } catch (const Error& error) {
    backend.synchronize();
    cudnn.turn_off(text("it failed its self-test: ", error.what()));
  }
  const std::string foreign = foreign_cudnn_part(library.path, library.version.major);
  if (!foreign.empty()) cudnn.turn_off(foreign);
}

Problem problem_of(const Error& error, const System& system, const Card& card, Target target) {
  if (target.is_ptx) {
    Problem problem = unsupported_card(system.machine, card, system.toolkit.nvrtc);
    problem.evidence += text("; through PTX, ", error.what());
    return problem;
  }
  if (error.kind() != ErrorKind::kDeviceFailure) {
    return {"card_unavailable", text(describe(card), " cannot be started"), error.what(),
            "see with nvidia-smi whether another process holds the card or its memory"};
  }
  return {"self_test_failed", text(describe(card), " failed its self-test, so it is refused"),
          error.what(),
          "update the driver and reboot; if it still fails, " +
              how_to_get_toolkit(&system.machine, &card)};
}

class Provider final : public GpuProvider {
 public:
  int count() override {
    if (const int known = count_.load(); known != kUncounted) return known;
    const std::lock_guard lock(mutex_);
    if (!has_searched_) search({}, false);
    // A context takes much of a card's memory, so the other cards are tested on first use.
    if (system_ != nullptr && !report_.cards[0].problem) prove(0, {});
    const auto first_bad = std::ranges::find_if(
        report_.cards, [](const CardFinding& card) { return card.problem.has_value(); });
    return count_ = system_ != nullptr ? static_cast<int>(first_bad - report_.cards.begin()) : 0;
  }

  int count_present() override {
    const std::lock_guard lock(mutex_);
    if (!has_searched_) search({}, false);
    if (!report_.cards.empty()) return static_cast<int>(report_.cards.size());
    const std::string& cause = report_.problem->cause;
    const std::string visible = environment("CUDA_VISIBLE_DEVICES");
    if (cause == "cards_hidden" ||
        (visible_devices_setting() && (visible.empty() || visible.starts_with('-')))) {
      return 0;
    }
    return std::max(count_cards_in_system(), cause.starts_with("driver_") ? 1 : 0);
  }

  Backend& backend(int index) override {
    if (index < kMostCards) {
      if (Backend* proven = backends_[index].load(std::memory_order_acquire)) return *proven;
    }
    const std::lock_guard lock(mutex_);
    // The user may have installed what the last message asked for.
    if (!has_any_card()) search({}, false);
    std::optional<Problem> problem = report_.problem;
    if (!problem && index >= std::ssize(report_.cards)) problem = no_such_card(index);
    if (!problem) problem = prove(index, {});
    if (!problem) return *backends_[index];
    fail(ErrorKind::kDeviceUnavailable, Device::gpu(index), " is unavailable: ", *problem,
         "\n  `tenon doctor`, tn_doctor_report() and Tenon.doctor() give the whole report");
  }

  void add_path(std::string_view paths) override {
    const std::lock_guard lock(mutex_);
    std::erase_if(given_, [&](const GivenPath& given) { return given.text == paths; });
    given_.insert(given_.begin(), {std::string(paths), "an added path"});
    if (has_any_card()) return;
    has_searched_ = false;
    count_ = kUncounted;
  }

  GpuReport examine(const Checkpoint& checkpoint) override {
    const std::lock_guard lock(mutex_);
    if (!has_any_card()) search(checkpoint, true);
    for (int index = 0; system_ != nullptr && index < std::ssize(report_.cards); ++index) {
      if (prove(index, checkpoint)) continue;
      if (checkpoint) checkpoint(report_, "testing the tensor cores");
      report_.cards[index].fast_paths = backends_[index].load()->tensor_cores().examine();
    }
    GpuReport report = report_;
    for (size_t index = 0; index < report.cards.size(); ++index) {
      if (backends_[index] != nullptr) note_state(*backends_[index], report.cards[index]);
    }
    return report;
  }

 private:
  // Whether a card works, or has yet to be tried, with the libraries in hand.
  bool has_any_card() const {
    return system_ != nullptr && std::ranges::any_of(report_.cards, [](const CardFinding& card) {
             return !card.problem;
           });
  }

  void search(const Checkpoint& checkpoint, bool even_without_driver) {
    std::vector<GivenPath> given = given_;
    given.push_back({environment("TENON_CUDA_PATH"), "TENON_CUDA_PATH"});
    has_searched_ = false;
    count_ = kUncounted;
    system_ = nullptr;
    report_ = {};
    Survey survey(given, report_, checkpoint);
    try {
      Machine machine = find_driver(survey);
      if (machine.cards.size() > kMostCards) machine.cards.resize(kMostCards);
      for (const Card& card : machine.cards) {
        report_.cards.push_back({printable(card.name), card.architecture, card.bytes});
      }
      system_ = new System{machine, find_toolkit(survey, machine)};
      choose_targets();
    } catch (const Rejection& rejection) {
      report_.problem = rejection.problem;
      if (even_without_driver && report_.cards.empty()) inspect_toolkits(survey);
    }
    has_searched_ = true;
    for (const std::string& warning : report_.warnings) log(LogLevel::kWarn, warning);
  }

  std::optional<Target> target_of(const Card& card) const {
    return target_for(card.architecture, system_->toolkit.nvrtc, system_->machine.version);
  }

  void choose_targets() {
    for (size_t index = 0; index < report_.cards.size(); ++index) {
      const Card& card = system_->machine.cards[index];
      if (const std::optional<Target> target = target_of(card)) {
        report_.cards[index].target = text(*target);
      } else {
        report_.cards[index].problem =
            unsupported_card(system_->machine, card, system_->toolkit.nvrtc);
      }
    }
  }

  // Gives the card's problem, or else makes sure that it has a back end.
  std::optional<Problem> prove(int index, const Checkpoint& checkpoint) {
    CardFinding& finding = report_.cards[index];
    if (finding.problem || backends_[index] != nullptr) return finding.problem;
    const Card& card = system_->machine.cards[index];
    const Toolkit& toolkit = system_->toolkit;
    const Target target = *target_of(card);
    try {
      if (checkpoint) checkpoint(report_, text("testing ", describe(card)));
      auto backend = std::make_unique<CudaBackend>(system_->machine.driver, toolkit, card, target,
                                                   Device::gpu(index));
      check_basic_kernels(*backend);
      check_convolution(*backend, 0);
      if (toolkit.cudnn) {
        if (checkpoint) checkpoint(report_, text("testing ", shown(toolkit.cudnn->path)));
        try_cudnn(*backend, *toolkit.cudnn, card);
      }
      backend->allocator().reset_peak();
      finding.works = true;
      backends_[index].store(backend.release(), std::memory_order_release);
      log(LogLevel::kInfo, Device::gpu(index), " is ", describe(card), ", with CUDA ",
          toolkit.nvrtc.version, " from ", shown(toolkit.nvrtc.path.parent_path()));
    } catch (const Error& error) {
      finding.problem = problem_of(error, *system_, card, target);
      count_ = kUncounted;
    }
    return finding.problem;
  }

  void note_state(CudaBackend& backend, CardFinding& finding) const {
    const std::string reason = backend.cudnn().reason_for_being_off();
    finding.convolution =
        backend.cudnn().is_usable()
            ? text("cuDNN ", system_->toolkit.cudnn->version)
            : "im2col and cuBLAS" + (reason.empty() ? "" : "; cuDNN is off: " + reason);
    finding.cudnn_runs = backend.cudnn().runs();
    finding.cudnn_failures = backend.cudnn().failures();
    if (const std::optional<std::string> failure = backend.failure()) {
      finding.works = false;
      finding.problem = {"card_failed", "the card has failed while working", *failure,
                         "restart the process"};
    }
  }

  Problem no_such_card(int index) const {
    std::string cards;
    for (size_t i = 0; i < report_.cards.size(); ++i) {
      cards += text(i == 0 ? "" : ", ", "gpu(", i, ") is ", report_.cards[i].name);
    }
    if (const auto setting = visible_devices_setting()) cards += "; " + *setting;
    const size_t count = report_.cards.size();
    return {"no_such_card",
            text("there is no card of index ", index, ": this process sees ", count), cards,
            count == 1 ? "use index 0" : text("use an index from 0 to ", count - 1)};
  }

  std::mutex mutex_;
  std::vector<GivenPath> given_;
  bool has_searched_ = false;
  GpuReport report_;
  const System* system_ = nullptr;
  std::atomic<int> count_{kUncounted};
  std::array<std::atomic<CudaBackend*>, kMostCards> backends_{};
};

}  // namespace

GpuProvider& provider() {
  static Provider& instance = *new Provider;
  return instance;
}

}  // namespace tn::cuda
