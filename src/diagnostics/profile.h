// The profiler: time per op, and a trace for Chrome's viewer. While it is off, an op pays one load.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "array/backend.h"

namespace tn::profile {

// A trace keeps this many calls of ops, and as many of kernels. The report counts every op.
inline constexpr size_t kMostTracedCalls = 1'000'000;

inline bool is_running() { return is_profiling.load(std::memory_order_relaxed); }

// Drops what was gathered before.
void start();
void stop();

// A table of the ops, the most costly first, and one of the kernels if any ran on a GPU.
std::string report();
// `path` is UTF-8.
void write_trace(const std::string& path);

// If TENON_PROFILE names a file: starts now, and at exit prints the report and writes the trace.
void start_from_environment();

struct TimedKernel {
  const char* name;
  std::chrono::steady_clock::time_point start;
  std::chrono::nanoseconds duration;
};

// Lists a kernel call that has just returned under the op that this thread is running, if any.
// `name` lives as long as the process.
void note_kernel(const char* name, std::chrono::steady_clock::time_point start);

// Counts a launch that has just ended on a GPU. `name` lives as long as the process.
void note_gpu_kernel(const char* name, std::chrono::steady_clock::time_point start);

// Times its own life, as one call of an op or of its gradient. Make one only while running.
class Span {
 public:
  // `op` lives as long as the process. `arrays` describes the call in the trace.
  Span(const char* op, bool is_gradient, std::string arrays);
  Span(const Span&) = delete;
  Span& operator=(const Span&) = delete;
  ~Span();

 private:
  const char* op_;
  bool is_gradient_;
  std::string arrays_;
  std::vector<TimedKernel> kernels_;
  std::vector<TimedKernel>* outer_kernels_;
  std::chrono::steady_clock::time_point start_;
};

}  // namespace tn::profile
