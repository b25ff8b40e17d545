#include "runtime/cpu_check.h"

#include "base/binary_file.h"
#include "base/log.h"
#include "base/text.h"
#include "cpu/cpu_backend.h"
#include "cpu/simd/target.h"
#include "diagnostics/known_answers.h"

namespace tn {
namespace {

// An emulator does not count. docs/platforms.md says what has run where.
#if defined(__linux__) && defined(__x86_64__)
constexpr bool kHasRunNatively = true;
#else
constexpr bool kHasRunNatively = false;
#endif

bool is_check_wanted() {
  const std::string setting = environment("TENON_CPU_CHECK");
  if (setting == "0" || setting == "1") return setting == "1";
  if (!setting.empty()) {
    log(LogLevel::kWarn, "ignoring TENON_CPU_CHECK: it is ", in_quotes(setting),
        ", but must be 1 or 0");
  }
  return !kHasRunNatively;
}

// The usable instruction set that comes after the active one, if there is one.
std::string next_target_name() {
  const std::string names = text(",", cpu::usable_target_names(), ",");
  const size_t begin = names.find(',', names.find(text(",", cpu::active_target_name(), ",")) + 1);
  return names.substr(begin + 1, names.find(',', begin + 1) - begin - 1);
}

}  // namespace

std::string settle_on_sound_target(FunctionRef<void()> check) {
  for (;;) {
    try {
      check();
      log(LogLevel::kInfo, "the ", cpu::active_target_name(), " kernels gave the known answers");
      return "";
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kDeviceFailure) throw;
      const std::string finding =
          text("the ", cpu::active_target_name(), " kernels failed their self-test on ",
               native_platform(), ": ", error.what());
      const std::string next = next_target_name();
      if (next.empty()) {
        return finding + ". Please report this. TENON_CPU_CHECK=0 skips the test, but results " +
               "may then be wrong";
      }
      log(LogLevel::kWarn, finding, "; trying the ", next, " kernels");
      cpu::set_active_target(next);
    }
  }
}

std::string check_cpu() {
  if (!is_check_wanted()) return "";
  Backend& backend = cpu::backend();
  int variant = 0;
  std::string failure = settle_on_sound_target([&] {
    check_basic_kernels(backend);
    check_convolution(backend, variant++);
  });
  // The figures of memory are the caller's.
  backend.allocator().trim();
  backend.allocator().reset_peak();
  return failure;
}

}  // namespace tn
