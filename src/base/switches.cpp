#include "base/switches.h"

#include <algorithm>
#include <array>
#include <atomic>

#include "base/error.h"
#include "base/letters.h"
#include "base/log.h"

namespace tn {
namespace {

constexpr size_t kCount = static_cast<size_t>(Switch::kCount);

struct Definition {
  const char* name;
  const char* variable;
  bool usual;
};

// In the order of Switch.
constexpr std::array<Definition, kCount> kSwitches{{
    {"tf32", "TENON_TF32", false},
    {"cudnn", "TENON_CUDNN", true},
    {"cuda_path_only", "TENON_CUDA_PATH_ONLY", false},
    {"gpu_fallback", "TENON_GPU_FALLBACK", false},
    {"verify", "TENON_VERIFY", false},
    {"check_finite", "TENON_CHECK_FINITE", false},
    {"optimize_models", "TENON_OPTIMIZE_MODELS", true},
    {"mixed_float16", "TENON_MIXED_FLOAT16", false},
}};

enum State : char { kUnread, kOff, kOn };
std::array<std::atomic<State>, kCount> states;

bool from_environment(const Definition& definition) {
  const std::string value = lower_case(environment(definition.variable));
  if (value == "1" || value == "true" || value == "on" || value == "yes") return true;
  if (value == "0" || value == "false" || value == "off" || value == "no") return false;
  if (!value.empty()) {
    log(LogLevel::kWarn, definition.variable, " is ", in_quotes(value),
        ", but must be 1 or 0; using ", definition.usual ? 1 : 0);
  }
  return definition.usual;
}

}  // namespace

bool is_on(Switch which) {
  std::atomic<State>& state = states[static_cast<size_t>(which)];
  State seen = state.load(std::memory_order_relaxed);
  if (seen != kUnread) [[likely]] {
    return seen == kOn;
  }
  state.compare_exchange_strong(
      seen, from_environment(kSwitches[static_cast<size_t>(which)]) ? kOn : kOff);
  return state == kOn;
}

void set_switch(Switch which, bool on) { states[static_cast<size_t>(which)] = on ? kOn : kOff; }

Switch find_switch(std::string_view name) {
  std::string names;
  for (size_t i = 0; i < kCount; ++i) {
    if (name == kSwitches[i].name) return static_cast<Switch>(i);
    names += text(i == 0 ? "" : ", ", kSwitches[i].name);
  }
  fail(ErrorKind::kArgument, "unknown switch ", in_quotes(name), "; the switches are: ", names);
}

}  // namespace tn
