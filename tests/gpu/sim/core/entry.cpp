#include "sim/core/entry.h"

#include <dlfcn.h>
#include <pthread.h>

#include <csignal>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

__thread SimLibrary* sim_caller;

namespace sim {
namespace {

struct Fault {
  std::string name, value;
  long long calls_to_spare = 0;
};

// Never destroyed, as callers may still arrive while the process exits.
auto& counters = *new std::map<std::string, long long, std::less<>>;
auto& faults = *new std::vector<Fault>;
bool faults_are_set = false;
bool forked = false;
pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
thread_local const char* entry_point = "";

struct Lock {
  Lock() { pthread_mutex_lock(&mutex); }
  ~Lock() { pthread_mutex_unlock(&mutex); }
};

bool is_known(const Fault& fault) {
  if (fault.name == "crash" || fault.name == "wrong_kernel") return !fault.value.empty();
  for (const char* plain :
       {"silent_kernels", "dry_run", "wrong_gemm", "wrong_convolution", "cudnn_declines",
        "cudnn_varies", "cudnn_spreads_nan", "overcommit", "wrong_lt", "wrong_graph", "sticky",
        "cudnn_attention_gradient", "wrong_attention_statistics", "wrong_attention_gradient"}) {
    if (fault.name == plain) return fault.value.empty();
  }
  return (fault.name.starts_with("cu") || fault.name.starts_with("nvrtc")) &&
         !fault.value.empty() && fault.value.find_first_not_of("0123456789") == std::string::npos;
}

void set_faults(const char* text) {
  faults_are_set = true;
  faults.clear();
  const std::string list = text ? text : "";
  for (size_t begin = 0, end = 0; begin < list.size(); begin = end + 1) {
    end = std::min(list.find(',', begin), list.size());
    Fault fault{list.substr(begin, end - begin)};
    if (const size_t at = fault.name.find('@'); at != std::string::npos) {
      fault.calls_to_spare = std::atoll(&fault.name[at + 1]) - 1;
      fault.name.resize(at);
    }
    if (const size_t equals = fault.name.find('='); equals != std::string::npos) {
      fault.value = fault.name.substr(equals + 1);
      fault.name.resize(equals);
    }
    if (is_known(fault)) {
      faults.push_back(fault);
    } else {
      report("unknown fault '%s'", list.substr(begin, end - begin).c_str());
    }
  }
}

const Fault* injected_fault(const char* name) {
  if (!faults_are_set) set_faults(std::getenv("TENON_SIM_FAULT"));
  for (Fault& fault : faults) {
    const bool crashes = fault.name == "crash";
    if ((crashes ? fault.value : fault.name) != name || fault.calls_to_spare-- > 0) continue;
    if (!crashes) return &fault;
    // A real access, because a handler that returns would let a raised signal pass.
    unlocked([] {
      volatile int* volatile nowhere = nullptr;
      *nowhere = 0;
    });
  }
  return nullptr;
}

}  // namespace

void report(const char* format, ...) {
  char message[512];
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  std::fprintf(stderr, "simulated GPU: %s: %s\n", entry_point, message);
  count("errors");
}

int enter(const char* function, Body body, int driver_failure) {
  const Lock lock;
  entry_point = function + sizeof "sim_" - 1;
  count(entry_point);
  if (const Fault* fault = injected_fault(entry_point)) return std::atoi(fault->value.c_str());
  try {
    body();
    return 0;
  } catch (const Cu& status) {
    return driver_failure ? driver_failure : static_cast<int>(status);
  } catch (const Rtc& status) {
    return static_cast<int>(status);
  } catch (const Blas& status) {
    return static_cast<int>(status);
  } catch (const Dnn& status) {
    return static_cast<int>(status);
  } catch (const std::exception& error) {
    report("the simulator itself failed: %s", error.what());
    return driver_failure ? driver_failure : static_cast<int>(Cu::kUnknown);
  }
}

void unlocked(Body body) {
  struct Unlock {
    Unlock() { pthread_mutex_unlock(&mutex); }
    ~Unlock() { pthread_mutex_lock(&mutex); }
  } const unlock;
  body();
}

void count(const char* name) {
  auto counter = counters.find(name);
  if (counter == counters.end()) counter = counters.emplace(name, 0).first;
  ++counter->second;
}

bool has_fault(const char* name) {
  for (const Fault& fault : faults) {
    if (fault.name == name) return true;
  }
  return false;
}

bool take_fault(const char* name) {
  return std::erase_if(faults, [&](const Fault& fault) { return fault.name == name; }) > 0;
}

bool is_wrong_kernel(const char* kernel) {
  for (const Fault& fault : faults) {
    if (fault.name == "wrong_kernel" &&
        std::string_view(kernel).find(fault.value) != std::string::npos) {
      return true;
    }
  }
  return false;
}

bool is_forked() { return forked; }

void watch_for_forks() {
  pthread_atfork(nullptr, nullptr, [] {
    forked = true;
    pthread_mutex_init(&mutex, nullptr);
  });
}

const SimLibrary* load_library(const char* soname) {
  void* handle = dlopen(soname, RTLD_NOW | RTLD_LOCAL);
  if (!handle) return nullptr;
  if (void* symbol = dlsym(handle, "tenon_sim_library")) return *static_cast<SimLibrary**>(symbol);
  dlclose(handle);
  return nullptr;
}

SIM_API void sim_tenon_sim_set_fault(const char* list) {
  const Lock lock;
  entry_point = "tenon_sim_set_fault";
  set_faults(list);
}

SIM_API long long sim_tenon_sim_count(const char* name) {
  const Lock lock;
  const auto counter = counters.find(name ? name : "");
  return counter == counters.end() ? 0 : counter->second;
}

}  // namespace sim
