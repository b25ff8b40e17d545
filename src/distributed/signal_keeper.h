// Keeps an MPI library from taking the host's signals. UCX, which some of them load, takes SIGSEGV,
// and a JVM then dies at its next null check.
#pragma once

#include <csignal>
#include <cstdlib>
#include <vector>

namespace tn::distributed {

// Puts every handler back as it goes out of scope.
class SignalKeeper {
 public:
#ifndef _WIN32
  SignalKeeper() : handlers_(NSIG) {
    // Other threads run before the handlers are back, so UCX is also asked to leave them alone.
    setenv("UCX_ERROR_SIGNALS", "", 0);
    setenv("UCX_DEBUG_SIGNO", "0", 0);
    for (int number = 1; number < NSIG; ++number) sigaction(number, nullptr, &handlers_[number]);
  }

  ~SignalKeeper() {
    for (int number = 1; number < NSIG; ++number) {
      struct sigaction now {};
      if (sigaction(number, nullptr, &now) == 0 && now.sa_handler != handlers_[number].sa_handler) {
        sigaction(number, &handlers_[number], nullptr);
      }
    }
  }

 private:
  std::vector<struct sigaction> handlers_;
#endif
};

}  // namespace tn::distributed
