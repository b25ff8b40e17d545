// Turns the processor faults of device work into statuses.
#pragma once

#include "sim/core/entry.h"

namespace sim {

// While one lives, faults of this thread inside run_trapped are caught, and all others go to the
// handlers that were there before. Test frameworks and JVMs swap theirs, so ours never stay.
class TrapHandlers {
 public:
  TrapHandlers();
  ~TrapHandlers();
  TrapHandlers(const TrapHandlers&) = delete;
  TrapHandlers& operator=(const TrapHandlers&) = delete;
};

// Runs device work. If it faults or calls trap(), reports that under its name and returns why.
Cu run_trapped(const char* name, int card, Body work);

// Abandons the running work, from whichever stack it is on.
[[noreturn]] __attribute__((format(printf, 2, 3))) void trap(Cu status, const char* format, ...);

}  // namespace sim
