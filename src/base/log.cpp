#include "base/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>

#include "base/error.h"
#include "base/letters.h"

namespace tn {
namespace {

constexpr std::array<std::string_view, 6> kLevelNames{"trace", "debug", "info",
                                                      "warn",  "error", "off"};

LogLevel parse_level(std::string_view given) {
  const std::string name = lower_case(given);
  const auto found = std::ranges::find(kLevelNames, name == "warning" ? "warn" : name);
  require(found != kLevelNames.end(), "unknown log level ", in_quotes(given),
          ": use trace, debug, info, warn, error or off");
  return static_cast<LogLevel>(found - kLevelNames.begin());
}

LogLevel level_from_environment() {
  const std::string name = environment("TENON_LOG");
  try {
    if (!name.empty()) return parse_level(name);
  } catch (const Error& error) {
    write_log(LogLevel::kWarn, text("ignoring TENON_LOG: ", error.what()));
  }
  return LogLevel::kWarn;
}

std::atomic<LogLevel>& current_level() {
  [[maybe_unused]] static const LogLevel first = detail::lowest_possible_level =
      level_from_environment();
  return detail::lowest_possible_level;
}

// Guards the sink itself: spdlog's own console mutex is destroyed at exit.
struct ImmortalConsoleMutex {
  using mutex_t = std::mutex;
  static mutex_t& mutex() {
    static auto& instance = *new mutex_t;
    return instance;
  }
};

spdlog::logger* make_logger() {
  auto* logger = new spdlog::logger(
      "tenon", std::make_shared<spdlog::sinks::stderr_sink<ImmortalConsoleMutex>>());
  logger->set_level(spdlog::level::trace);
  return logger;
}

}  // namespace

void set_log_level(std::string_view name) { current_level() = parse_level(name); }

bool detail::reaches_current_level(LogLevel level) {
  return level >= current_level().load(std::memory_order_relaxed);
}

void write_log(LogLevel level, std::string_view message) {
  // Never destroyed: other threads may still log while the process exits.
  static spdlog::logger& logger = *make_logger();
  static_assert(static_cast<int>(LogLevel::kError) == spdlog::level::err);
  logger.log(static_cast<spdlog::level::level_enum>(level),
             spdlog::string_view_t(message.data(), message.size()));
}

}  // namespace tn
