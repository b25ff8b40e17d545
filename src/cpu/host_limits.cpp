#include "cpu/host_limits.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <fstream>
#include <thread>
#include <vector>

#ifdef _WIN32
#include <windows.h>
#elif defined(__linux__)
#include <sched.h>
#include <sys/sysinfo.h>
#elif defined(__APPLE__)
#include <sys/sysctl.h>
#endif

namespace tn::cpu {
namespace {

// The positive numbers that a file starts with. "max" and -1, which mean no limit, give none.
std::vector<int64_t> read_numbers(const std::string& path) {
  std::ifstream file(path);
  file.imbue(std::locale::classic());
  std::vector<int64_t> numbers;
  for (int64_t number = 0; file >> number && number > 0;) numbers.push_back(number);
  return numbers;
}

template <class T>
void tighten(std::optional<T>& limit, T value) {
  limit = std::min(limit.value_or(value), value);
}

void read_folder(const std::string& folder, CgroupLimits& limits) {
  std::vector<int64_t> quota = read_numbers(folder + "/cpu.max");
  if (quota.empty()) {
    quota = read_numbers(folder + "/cpu.cfs_quota_us");
    for (const int64_t period : read_numbers(folder + "/cpu.cfs_period_us"))
      quota.push_back(period);
  }
  if (quota.size() == 2)
    tighten(limits.cores, static_cast<double>(quota[0]) / static_cast<double>(quota[1]));

  // Version 1 shows no limit as a number just under 2^63.
  constexpr int64_t kUnlimited = int64_t{1} << 62;
  for (const char* name : {"/memory.max", "/memory.limit_in_bytes"}) {
    for (const int64_t bytes : read_numbers(folder + name)) {
      if (bytes < kUnlimited) tighten(limits.bytes, bytes);
    }
  }
}

#ifdef __APPLE__
// 0 if the system has no such setting.
template <class T>
T system_setting(const char* name) {
  T value = 0;
  size_t bytes = sizeof value;
  return sysctlbyname(name, &value, &bytes, nullptr, 0) == 0 ? value : 0;
}
#endif

int cores_in_affinity_mask() {
#ifdef _WIN32
  DWORD_PTR process = 0;
  DWORD_PTR system = 0;
  if (GetProcessAffinityMask(GetCurrentProcess(), &process, &system) != 0 && process != 0) {
    return std::popcount(process);
  }
#elif defined(__linux__)
  // The kernel refuses a mask smaller than its own, which on large machines is past one cpu_set_t.
  std::vector<cpu_set_t> mask(8);
  const size_t bytes = mask.size() * sizeof(cpu_set_t);
  if (sched_getaffinity(0, bytes, mask.data()) == 0) return CPU_COUNT_S(bytes, mask.data());
#elif defined(__APPLE__)
  // There is no mask. Only the fastest kind of core counts, as every op would wait for the last
  // task of a slow one.
  if (const int cores = system_setting<int32_t>("hw.perflevel0.logicalcpu")) return cores;
#endif
  return static_cast<int>(std::thread::hardware_concurrency());
}

int64_t installed_memory() {
#ifdef _WIN32
  MEMORYSTATUSEX status{sizeof status};
  if (GlobalMemoryStatusEx(&status) != 0) return static_cast<int64_t>(status.ullTotalPageFile);
#elif defined(__linux__)
  struct sysinfo info {};
  if (sysinfo(&info) == 0)
    return static_cast<int64_t>((info.totalram + info.totalswap) * info.mem_unit);
#elif defined(__APPLE__)
  // Swap has no fixed size there, and grows until the disk is full.
  if (const int64_t bytes = system_setting<int64_t>("hw.memsize")) return bytes;
#endif
  return INT64_MAX;
}

}  // namespace

CgroupLimits read_cgroup_limits(const std::string& root) {
  CgroupLimits limits;
  std::ifstream memberships(root + "/proc/self/cgroup");
  // Each line is "number:controllers:path", with no controllers in version 2.
  for (std::string line; std::getline(memberships, line);) {
    const size_t first = line.find(':');
    const size_t second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    const std::string controllers = line.substr(first + 1, second - first - 1);
    std::vector<std::string> mounts{"/" + controllers};
    // Joined controllers are mounted as "cpu,cpuacct" or "cpuacct,cpu", with "cpu" as a link.
    if (("," + controllers + ",").find(",cpu,") != std::string::npos) mounts.emplace_back("/cpu");
    for (const std::string& mount : mounts) {
      // A container sees its own group as the mount's root, so the deeper folders may not exist.
      const std::string top = std::string(root).append("/sys/fs/cgroup").append(mount);
      for (std::string path = line.substr(second + 1);; path.resize(path.rfind('/'))) {
        read_folder(top + path, limits);
        if (path.find('/') == std::string::npos) break;
      }
    }
  }
  return limits;
}

int usable_cores() {
  const double in_mask = cores_in_affinity_mask();
  const double quota = read_cgroup_limits("").cores.value_or(in_mask);
  return std::max(1, static_cast<int>(std::min(in_mask, std::ceil(quota))));
}

int64_t usable_memory() {
  return std::min(installed_memory(), read_cgroup_limits("").bytes.value_or(INT64_MAX));
}

}  // namespace tn::cpu
