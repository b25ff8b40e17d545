#include "cuda/device/compiler.h"

#include <algorithm>
#include <array>
#include <clocale>
#include <csignal>
#include <memory>
#include <mutex>

#include "base/error.h"
#include "base/log.h"

namespace tn::cuda {
namespace {

constexpr size_t kLongestLog = 4000;

// As on the CPU, only an explicit fma() may fuse.
std::vector<std::string> options_for(const Target& target) {
  return {text("--gpu-architecture=", target), "--std=c++17", "-default-device", "--fmad=false"};
}

// These chips run only cubins built for them, and no other card runs those cubins.
bool is_embedded(int architecture) {
  constexpr std::array kEmbedded{53, 62, 72, 87, 88, 101, 110};
  return std::ranges::find(kEmbedded, architecture) != kEmbedded.end();
}

std::string log_of(const Nvrtc& nvrtc, nvrtc::Unit unit) {
  size_t size = 0;
  if (nvrtc.nvrtcGetProgramLogSize(unit, &size) != nvrtc::kSuccess || size <= 1) return "";
  std::string log(size, '\0');
  if (nvrtc.nvrtcGetProgramLog(unit, log.data()) != nvrtc::kSuccess) return "";
  return "\n" + log.substr(0, std::min(size - 1, kLongestLog));
}

std::string run_nvrtc(const Nvrtc& nvrtc, const Target& target, const std::string& name,
                      const std::string& source) {
  nvrtc::Unit unit = nullptr;
  const std::string locale = std::setlocale(LC_ALL, nullptr);
  const auto destroy = [&](nvrtc::Unit* made) {
    // NVRTC 11 leaves the whole process in the "C" locale.
    if (locale != std::setlocale(LC_ALL, nullptr)) std::setlocale(LC_ALL, locale.c_str());
    if (*made != nullptr && nvrtc.nvrtcDestroyProgram(made) != nvrtc::kSuccess) {
      log(LogLevel::kWarn, "NVRTC could not free its work on ", name);
    }
  };
  const std::unique_ptr<nvrtc::Unit, decltype(destroy)> owner(&unit, destroy);
  const auto check = [&](nvrtc::Status status) {
    if (status == nvrtc::kSuccess) return;
    fail(ErrorKind::kDeviceFailure, "NVRTC ", nvrtc.version, " cannot compile ", name, " for ",
         target, ": ", nvrtc.nvrtcGetErrorString(status),
         status == nvrtc::kBuiltinsFailure
             ? text("; it needs the nvrtc-builtins library of version ", nvrtc.version)
             : "",
         unit != nullptr ? log_of(nvrtc, unit) : "");
  };

  check(nvrtc.nvrtcCreateProgram(&unit, source.c_str(), name.c_str(), 0, nullptr, nullptr));
  const std::vector<std::string> options = options_for(target);
  std::vector<const char*> pointers;
  pointers.reserve(options.size());
  for (const std::string& option : options) pointers.push_back(option.c_str());
  check(nvrtc.nvrtcCompileProgram(unit, static_cast<int>(pointers.size()), pointers.data()));

  size_t size = 0;
  check((target.is_ptx ? nvrtc.nvrtcGetPTXSize : nvrtc.nvrtcGetCUBINSize)(unit, &size));
  std::string image(size, '\0');
  check((target.is_ptx ? nvrtc.nvrtcGetPTX : nvrtc.nvrtcGetCUBIN)(unit, image.data()));
  return image;
}

#ifdef _WIN32
void prepare_nvrtc(const Nvrtc& /*nvrtc*/, const Target& /*target*/) {}
#else
// NVRTC takes these signals over during its first compilation, and hands them back without their
// flags. So the first is made as short as it can be, and the host's handlers are then restored.
void prepare_nvrtc(const Nvrtc& nvrtc, const Target& target) {
  constexpr std::array kSignals{SIGINT, SIGTERM, SIGXFSZ};
  static auto& mutex = *new std::mutex;
  static decltype(nvrtc.nvrtcCompileProgram) prepared = nullptr;
  const std::lock_guard lock(mutex);
  if (prepared == nvrtc.nvrtcCompileProgram) return;
  std::array<struct sigaction, kSignals.size()> actions{};
  for (size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], nullptr, &actions[i]);
  try {
    run_nvrtc(nvrtc, target, "empty", "");
    prepared = nvrtc.nvrtcCompileProgram;
  } catch (const Error& error) {
    // The real program will fail likewise, under a name that tells more.
    log(LogLevel::kDebug, error.what());
  }
  for (size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], &actions[i], nullptr);
}
#endif

}  // namespace

void append_text(std::string& out, const Target& target) {
  out += text(target.is_ptx ? "compute_" : "sm_", target.architecture);
}

std::optional<Target> target_for(int card_architecture, const Nvrtc& nvrtc, Version driver) {
  int nearest = 0;
  for (const int architecture : nvrtc.architectures) {
    if (architecture == card_architecture) return Target{architecture, false};
    if (architecture < card_architecture && !is_embedded(architecture)) nearest = architecture;
  }
  if (nearest == 0) return std::nullopt;
  if (nearest / 10 == card_architecture / 10 && !is_embedded(card_architecture)) {
    return Target{nearest, false};
  }
  if (driver >= nvrtc.version) return Target{nearest, true};
  return std::nullopt;
}

std::string compilation_settings(const Nvrtc& nvrtc, const Target& target) {
  // NVRTC does not tell its patch releases apart, but their files differ.
  std::error_code unknown;
  std::string settings =
      text("NVRTC ", nvrtc.version, " of ", std::filesystem::file_size(nvrtc.path, unknown));
  for (const std::string& option : options_for(target)) settings += " " + option;
  return settings + "\n";
}

std::string compile(const Nvrtc& nvrtc, const Target& target, const std::string& name,
                    const std::string& source) {
  prepare_nvrtc(nvrtc, target);
  return run_nvrtc(nvrtc, target, name, source);
}

}  // namespace tn::cuda
