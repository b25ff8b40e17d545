#include "cuda/search/driver_search.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include "cuda/search/loading.h"

namespace tn::cuda {
namespace {

constexpr Version kOldestDriver{11, 0};
constexpr const char* kGetDriver =
    "install NVIDIA's driver; in Colab, choose a GPU runtime; in Docker, pass --gpus all. If it is "
    "installed, put its folder in TENON_CUDA_PATH";
constexpr const char* kUpdateDriver =
    "update the NVIDIA driver, to 450.80.02 (Linux) or 452.39 (Windows) at least";

// Files under /proc and /sys claim a size that they do not have.
std::string first_line(const Path& path) {
  std::string line;
  std::getline(std::ifstream(path), line);
  return printable(line);
}

Problem stub_problem(const Candidate& file) {
  return {"stub_driver", "only the toolkit's stub of the NVIDIA driver was found",
          text(file.described(), " is there for linking, and runs nothing"),
          text("take ", shown(file.place->folder), " off the search path, and ", kGetDriver)};
}

Problem start_problem(const Candidate& file, const Driver& driver, driver::Status status) {
  if (status == driver::kStubLibrary) return stub_problem(file);
  std::string evidence = text(file.described(), " answered ", driver.describe(status));
  if (status == driver::kNoDevice || status == driver::kInvalidDevice) {
    if (const std::optional<std::string> setting = visible_devices_setting()) {
      return {"cards_hidden", text("no card is visible, and ", *setting), evidence,
              "unset CUDA_VISIBLE_DEVICES, or set it to a card's index, and restart"};
    }
    return {"no_card", "the NVIDIA driver finds no card", evidence,
            "check that nvidia-smi lists one; in Colab, choose a GPU runtime; in Docker, pass "
            "--gpus all"};
  }
  if (const std::string module = first_line(system_path("/proc/driver/nvidia/version"));
      !module.empty()) {
    evidence += text("; the kernel has ", module);
  }
  if (status == driver::kDriverMismatch || status == driver::kCompatibilityRefused) {
    return {"driver_mismatch",
            "the NVIDIA driver's library and its kernel module differ in version", evidence,
            text("reboot if the driver was just updated; otherwise remove the stale ",
                 shown(file.path))};
  }
  if (!kIsWindows && !is_jetson() && is_there(system_path("/dev/nvidiactl")) &&
      !is_there(system_path("/dev/nvidia-uvm"))) {
    return {"driver_failed", "the NVIDIA driver cannot start, as /dev/nvidia-uvm is missing",
            evidence,
            "run nvidia-modprobe -u -c 0 on the host, and pass that device to any container"};
  }
  return {"driver_failed", "the NVIDIA driver cannot start", evidence,
          kIsWindows
              ? "restart the computer, or reinstall the driver"
              : "reload the nvidia_uvm kernel module, or reboot: a suspend can leave it stuck"};
}

Machine start(Survey& survey, const Candidate& file) {
  // Once a stub is loaded, cuBLAS would get it too when it asks for the driver.
  if (file.place->folder.filename() == "stubs") throw Rejection{stub_problem(file)};
  Loading loading(survey);
  const SharedLibrary library = loading.load(file.path);
  // Asked first, since an old driver lacks some of the other functions.
  const auto get_version = reinterpret_cast<int (*)(int*)>(library.symbol("cuDriverGetVersion"));
  int number = 0;
  if (get_version != nullptr && get_version(&number) == driver::kSuccess && number > 0) {
    survey.note_version(file, text(Version::of_cuda(number)));
    if (Version::of_cuda(number) < kOldestDriver) {
      throw Rejection{
          {"driver_too_old",
           text("the NVIDIA driver is too old: it is for CUDA ", Version::of_cuda(number),
                ", and Tenon needs one for ", kOldestDriver, " or later"),
           text(file.described(), " says so"), kUpdateDriver}};
    }
  }
  const auto driver = loading.open<Driver>(file.path);
  survey.before(text("starting ", shown(file.path)));
  driver::Status status = driver.cuInit(0);
  // A real driver has threads of its own by now, or may have.
  if (status != driver::kStubLibrary && status != driver::kDriverMismatch &&
      status != driver::kCompatibilityRefused) {
    loading.keep();
  }
  if (status == driver::kSuccess) status = driver.cuDriverGetVersion(&number);
  if (status != driver::kSuccess) throw Rejection{start_problem(file, driver, status)};
  try {
    Machine machine{driver, Version::of_cuda(number), list_cards(driver)};
    if (machine.cards.empty()) throw Rejection{start_problem(file, driver, driver::kNoDevice)};
    return machine;
  } catch (const Error& error) {
    throw Rejection{{"driver_failed", "the NVIDIA driver cannot describe its cards", error.what(),
                     "check that nvidia-smi works, and reboot if it does not"}};
  }
}

}  // namespace

Machine find_driver(Survey& survey) {
  Candidates files = survey.all(Role::kDriver);
  // A process can hold only one driver, so one that is loaded goes first.
  const std::vector<Path> loaded = loaded_libraries();
  std::ranges::stable_partition(files, [&](const Candidate* file) {
    return std::ranges::find(loaded, file->path) != loaded.end();
  });
  std::optional<Problem> problem;
  for (const Candidate* file : files) {
    try {
      Machine machine = start(survey, *file);
      survey.note_status(*file, LibraryFinding::Status::kChosen);
      return machine;
    } catch (const Rejection& rejection) {
      const std::string& cause = rejection.problem.cause;
      survey.reject(*file, rejection.problem);
      // These come from the true driver, so no other would do better.
      if (cause == "no_card" || cause == "cards_hidden" || cause == "driver_failed") throw;
      if (!problem || problem->cause == "stub_driver") problem = rejection.problem;
    }
  }
  if (problem) throw Rejection{*problem};
  const int cards = count_cards_in_system();
  throw Rejection{{"no_driver",
                   text(describe(Role::kDriver), " was not found",
                        cards > 0 ? ", though this machine has an NVIDIA card" : ""),
                   survey.where_we_looked(), kGetDriver}};
}

int count_cards_in_system() {
  if (kIsWindows) return 0;
  constexpr std::string_view kNvidia = "0x10de";
  constexpr std::string_view kDisplayClass = "0x03";
  const auto on_bus = std::ranges::count_if(
      entries_of(system_path("/sys/bus/pci/devices")), [&](const Path& device) {
        return first_line(device / "vendor") == kNvidia &&
               first_line(device / "class").starts_with(kDisplayClass);
      });
  return static_cast<int>(
      std::max(on_bus, std::ssize(entries_of(system_path("/proc/driver/nvidia/gpus")))));
}

std::optional<std::string> visible_devices_setting() {
  if (std::getenv("CUDA_VISIBLE_DEVICES") == nullptr) return std::nullopt;
  return text("CUDA_VISIBLE_DEVICES is ", in_quotes(environment("CUDA_VISIBLE_DEVICES")));
}

}  // namespace tn::cuda
