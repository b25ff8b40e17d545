// On a platform where Tenon has never run natively, the CPU's kernels give known answers before
// their first use, as a GPU's do.
#pragma once

#include <string>

#include "base/function_ref.h"

namespace tn {

// Runs the check if the platform or TENON_CPU_CHECK asks for it. Gives why the CPU must not be
// used, or an empty string.
std::string check_cpu();

// Runs `check`, and each time that it throws kDeviceFailure, again on the next instruction set.
// The first that passes stays active. Gives why none did, or an empty string.
std::string settle_on_sound_target(FunctionRef<void()> check);

}  // namespace tn
