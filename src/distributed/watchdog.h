// Time limits on calls that cannot be polled.
#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

namespace tn::distributed {

using Seconds = std::chrono::duration<double>;

// How long a rank waits for the others: TENON_JOB_TIMEOUT.
Seconds job_timeout();

// Ends the process with `status` and logs `message`, unless it is destroyed within `limit`. The
// launcher then ends the other ranks.
class Watchdog {
 public:
  Watchdog(Seconds limit, std::string message, int status = 1);
  ~Watchdog();

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  bool called_off_ = false;
  std::thread thread_;
};

}  // namespace tn::distributed
