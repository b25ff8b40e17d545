// What every entry point goes through: the lock, the counters and the injected faults.
#pragma once

#include "sim/core/status.h"
#include "sim/fronts/library.h"

#define SIM_API extern "C" __attribute__((visibility("default")))

// The front through which this thread last called.
SIM_API __thread SimLibrary* sim_caller __attribute__((tls_model("initial-exec")));

namespace sim {

// A borrowed lambda. std::function would double the time that the core takes to build.
class Body {
 public:
  template <class F>
  Body(const F& f) : object_(&f), call_([](const void* p) { (*static_cast<const F*>(p))(); }) {}
  void operator()() const { call_(object_); }

 private:
  const void* object_;
  void (*call_)(const void*);
};

// Runs an entry point under the one lock, and returns the status that it threw or 0. `function` is
// its __func__. A library passes what it returns when the driver beneath it fails.
int enter(const char* function, Body body, int driver_failure = 0);

// Runs part of an entry point while other threads may enter.
void unlocked(Body body);

void count(const char* name);

// Whether the list holds a plain fault such as "wrong_gemm"; take_fault also removes it.
bool has_fault(const char* name);
bool take_fault(const char* name);
bool is_wrong_kernel(const char* kernel);

// Whether this process was forked from one that had called cuInit.
bool is_forked();
void watch_for_forks();

// The stand-in that the loader gives for this name, or null. It stays loaded.
const SimLibrary* load_library(const char* soname);

}  // namespace sim
