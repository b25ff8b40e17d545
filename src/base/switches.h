// The process's on-or-off settings. Each starts from its variable: "tf32" from TENON_TF32.
#pragma once

#include <string_view>

namespace tn {

enum class Switch {
  kTf32,
  kCudnn,
  kCudaPathOnly,
  kGpuFallback,
  kVerify,
  kCheckFinite,
  kOptimizeModels,
  kMixedFloat16,
  kCount
};

bool is_on(Switch which);
void set_switch(Switch which, bool on);

// Throws with the list of names if there is no such switch.
Switch find_switch(std::string_view name);

}  // namespace tn
