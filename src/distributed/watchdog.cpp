#include "distributed/watchdog.h"

#include <charconv>
#include <cstdlib>

#include "base/log.h"

namespace tn::distributed {

Seconds job_timeout() {
  static const Seconds timeout = [] {
    constexpr int kDefault = 300;
    const std::string setting = environment("TENON_JOB_TIMEOUT");
    if (setting.empty()) return Seconds(kDefault);
    int seconds = 0;
    const char* const end = setting.data() + setting.size();
    const auto [stop, error] = std::from_chars(setting.data(), end, seconds);
    if (error == std::errc() && stop == end && seconds > 0) return Seconds(seconds);
    log(LogLevel::kWarn, "ignoring TENON_JOB_TIMEOUT=", in_quotes(setting),
        ": use a whole number of seconds, from 1 up");
    return Seconds(kDefault);
  }();
  return timeout;
}

Watchdog::Watchdog(Seconds limit, std::string message, int status)
    : thread_([this, limit, status, message = std::move(message)] {
        std::unique_lock lock(mutex_);
        if (changed_.wait_for(lock, limit, [this] { return called_off_; })) return;
        log(LogLevel::kError, message);
        std::_Exit(status);
      }) {}

Watchdog::~Watchdog() {
  {
    const std::lock_guard lock(mutex_);
    called_off_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

}  // namespace tn::distributed
