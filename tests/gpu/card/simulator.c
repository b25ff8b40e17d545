#include "simulator.h"

#include <dlfcn.h>
#include <string.h>

static void* driver_symbol(const char* name) {
  void* driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  return driver != NULL ? dlsym(driver, name) : NULL;
}

SimulatorCount find_simulator(void) {
  void* address = driver_symbol("tenon_sim_count");
  SimulatorCount count;
  memcpy(&count, &address, sizeof count);
  return count;
}

void set_simulator_fault(const char* faults) {
  void* address = driver_symbol("tenon_sim_set_fault");
  void (*set_fault)(const char*);
  memcpy(&set_fault, &address, sizeof set_fault);
  if (set_fault != NULL) set_fault(faults);
}
