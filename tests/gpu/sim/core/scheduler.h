// Runs the threads of a kernel, one at a time.
#pragma once

#include "sim/kernel/abi.h"

namespace sim {

// Call it inside run_trapped.
void run_grid(const tenon_sim_abi::Kernel& kernel, tenon_sim_abi::Index grid,
              tenon_sim_abi::Index block, const void* parameter);

}  // namespace sim
