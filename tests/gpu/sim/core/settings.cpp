#include "sim/core/settings.h"

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "sim/core/status.h"

namespace sim {
namespace {

const char* variable(const char* name, const char* otherwise) {
  const char* value = std::getenv(name);
  return value ? value : otherwise;
}

void refuse(Settings& result, const char* name, const char* expected) {
  report("%s is '%s', but must be %s", name, variable(name, ""), expected);
  result.valid = false;
}

int number(Settings& result, const char* name, const char* otherwise) {
  char* end = nullptr;
  const long value = std::strtol(variable(name, otherwise), &end, 10);
  if (*end || value < 1 || value > 1 << 20) refuse(result, name, "a number from 1 to 1048576");
  return static_cast<int>(value);
}

bool is_second(Settings& result, const char* name, const char* first, const char* second) {
  const char* value = variable(name, first);
  if (std::strcmp(value, second) == 0) return true;
  char expected[64];
  std::snprintf(expected, sizeof expected, "%s or %s", first, second);
  if (std::strcmp(value, first) != 0) refuse(result, name, expected);
  return false;
}

void read_cards(Settings& result) {
  const char* text = variable("TENON_SIM_GPUS", "8.0");
  if (std::strcmp(text, "none") == 0) return;
  while (*text) {
    int major = 0, minor = 0, length = 0;
    if (result.cards == kMaxCards || std::sscanf(text, "%2d.%1d%n", &major, &minor, &length) != 2) {
      return refuse(result, "TENON_SIM_GPUS", "up to 8 compute capabilities, such as 8.0,6.1");
    }
    result.slot[result.cards] = result.cards;
    result.architecture[result.cards++] = major * 10 + minor;
    text += length + (text[length] == ',');
  }
}

// The driver keeps the cards that come before the first invalid index.
void hide_cards(Settings& result) {
  const char* text = std::getenv("CUDA_VISIBLE_DEVICES");
  if (!text) return;
  const Settings all = result;
  bool seen[kMaxCards] = {};
  result.cards = 0;
  for (char* end = nullptr;; text = end + (*end == ',')) {
    const long slot = std::strtol(text, &end, 10);
    if (end == text || slot < 0 || slot >= all.cards || seen[slot]) return;
    seen[slot] = true;
    result.slot[result.cards] = static_cast<int>(slot);
    result.architecture[result.cards++] = all.architecture[slot];
  }
}

Settings read_settings() {
  Settings result;
  read_cards(result);
  hide_cards(result);
  result.memory = static_cast<size_t>(number(result, "TENON_SIM_MEMORY_MB", "4096")) << 20;
  result.multiprocessors = number(result, "TENON_SIM_SMS", "2");
  result.driver = number(result, "TENON_SIM_DRIVER", "13000");
  result.reverse = is_second(result, "TENON_SIM_WARP_ORDER", "forward", "reverse");
  result.protection_keys = !is_second(result, "TENON_SIM_PROTECTION", "keys", "pages");
  result.tf32 = std::strcmp(variable("NVIDIA_TF32_OVERRIDE", ""), "0") != 0;
  return result;
}

}  // namespace

const Settings& settings() {
  static const Settings result = read_settings();
  return result;
}

}  // namespace sim
