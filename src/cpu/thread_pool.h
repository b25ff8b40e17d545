// The one pool that all CPU kernels share.
//
// The calling thread works beside the pool's threads, and each takes one task at a time. A call
// waits only for tasks that have been started. If another process holds a core, the other threads
// therefore do that core's share, and none of them stalls.
#pragma once

#include <algorithm>
#include <cstdint>

#include "base/dims.h"
#include "base/function_ref.h"

namespace tn::cpu {

inline constexpr int kMaxThreads = 256;

// How many elements of cheap work it takes to pay for starting a task.
inline constexpr int64_t kTaskElements = 32768;

// The threads that share an op, the caller included.
int thread_count();
// 0 restores the default.
void set_thread_count(int count);
// In a forked child, makes the next op start threads of its own.
void abandon_pool() noexcept;

// Runs `task(index, thread)` for each index below `count`, and rethrows the first exception.
// `thread` is below `threads`, and no two tasks that run at once have the same. While the pool is
// busy with another call, the caller does all its work alone.
void run_tasks(int64_t count, int threads, FunctionRef<void(int64_t, int)> task);

template <class Task>
void parallel_for(int64_t count, Task&& task) {
  if (count == 1) return task(0);
  run_tasks(count, thread_count(), [&](int64_t index, int /*thread*/) { task(index); });
}

// Runs `task(begin, end)` over [0, count) in pieces of `grain`.
template <class Task>
void parallel_ranges(int64_t count, int64_t grain, Task&& task) {
  if (count <= grain) {
    if (count > 0) task(int64_t{0}, count);
    return;
  }
  parallel_for(divide_up(count, grain),
               [&](int64_t index) { task(index * grain, std::min(count, (index + 1) * grain)); });
}

// How many items of that many elements make a task.
inline int64_t items_per_task(int64_t elements_per_item) {
  return std::max<int64_t>(1, kTaskElements / elements_per_item);
}

}  // namespace tn::cpu
