// Reaches the simulated GPU as any program would: through dlopen and the C APIs.
#pragma once

#include <cstddef>
#include <vector>

namespace sim::test {

using Handle = void*;
using Floats = std::vector<float>;
constexpr void* kNull = nullptr;

// `path` is under the simulator's output folder. False if the library does not load.
bool load(const char* path);
void load_cudnn(const char* folder, int major);

// From the library loaded last that has it.
void* symbol(const char* name);

// Each argument must have the exact type that the entry point takes.
template <class Result = int, class... Arguments>
Result call(const char* name, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(symbol(name))(arguments...);
}

// Throws unless the status is 0.
void succeed(int status, const char* name);

// For the entry points whose first argument receives a handle.
template <class... Arguments>
Handle create(const char* name, Arguments... arguments) {
  Handle handle = nullptr;
  succeed(call(name, &handle, arguments...), name);
  return handle;
}

inline long long count(const char* name) { return call<long long>("tenon_sim_count", name); }
inline void set_fault(const char* faults) { call<void>("tenon_sim_set_fault", faults); }

struct Compiled {
  int status;
  std::vector<char> cubin, ptx, log;
};
Compiled compile(const char* source, const char* option = "--gpu-architecture=sm_80");

// Runs `body` in a child process. Gives its result, which must be below 128, or 128 + its signal.
int in_child(int (*body)());

// Fresh contexts on two cards, sm_80 and sm_61, with the first one current.
struct Gpu {
  Gpu();
  ~Gpu();
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;

  static float* allocate(size_t floats);
  float* upload(const Floats& values) const;
  Floats download(const float* from, size_t floats) const;
  int synchronize() const { return call("cuStreamSynchronize", stream); }

  Handle contexts[2];
  Handle stream;
};

}  // namespace sim::test
