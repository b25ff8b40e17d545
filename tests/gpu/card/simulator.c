#include "simulator.h"

#include <dlfcn.h>
#include <string.h>

SimulatorCount find_simulator(void) {
  void* driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  void* address = driver != NULL ? dlsym(driver, "tenon_sim_count") : NULL;
  SimulatorCount count;
  memcpy(&count, &address, sizeof count);
  return count;
}
