// Shows ops and their gradients to the trace log, "check_finite", monitors and the profiler.
#pragma once

namespace tn {

// Called once, before any op runs.
void start_inspection();

}  // namespace tn
