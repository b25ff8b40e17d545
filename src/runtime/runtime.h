// Puts the engine together: the only place that knows every back end.
#pragma once

namespace tn {

// Fills the device table on the first call. Cheap after that, and safe from any thread. Every
// call throws kDeviceFailure if the CPU has failed the test of cpu_check.h.
void start_runtime();

// For a child that has just been forked, and has none of the engine's threads.
void forget_threads() noexcept;

}  // namespace tn
