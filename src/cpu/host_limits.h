// How much of the machine this process may use.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace tn::cpu {

struct CgroupLimits {
  std::optional<double> cores;
  std::optional<int64_t> bytes;
};

// The tightest limits on the process's cgroups, of version 1 or 2, and on their ancestors.
// `root` stands in for "/", where proc/self/cgroup and sys/fs/cgroup are read.
CgroupLimits read_cgroup_limits(const std::string& root);

// The cores in the affinity mask, or fewer under a cgroup quota. On macOS, the performance cores.
// At least 1.
int usable_cores();

// Physical memory and swap, or less under a cgroup limit. On macOS, physical memory alone.
int64_t usable_memory();

}  // namespace tn::cpu
