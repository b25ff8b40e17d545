// Logging to standard error. Only log.cpp sees spdlog, which is slow to compile.
#pragma once

#include <atomic>
#include <string_view>

#include "base/text.h"

namespace tn {

enum class LogLevel { kTrace, kDebug, kInfo, kWarn, kError, kOff };

// Takes one of the names that TENON_LOG takes.
void set_log_level(std::string_view name);

namespace detail {
// Nothing below this level is logged. It starts at kTrace, until TENON_LOG has been read.
inline std::atomic<LogLevel> lowest_possible_level{LogLevel::kTrace};
bool reaches_current_level(LogLevel level);
}  // namespace detail

// Costs one load for a level that is off, as each op and each kernel call asks.
inline bool log_enabled(LogLevel level) {
  return level >= detail::lowest_possible_level.load(std::memory_order_relaxed) &&
         detail::reaches_current_level(level);
}

void write_log(LogLevel level, std::string_view message);

template <class... Parts>
void log(LogLevel level, const Parts&... parts) {
  if (log_enabled(level)) write_log(level, text(parts...));
}

}  // namespace tn
