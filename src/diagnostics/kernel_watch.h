// The one place where kernel calls are logged, profiled and verified.
#pragma once

#include "array/kernel_call.h"

namespace tn {

// The runtime installs this as the kernel_watcher.
void watch_kernel_call(Backend& backend, KernelCall& call, FunctionRef<void()> run);

}  // namespace tn
