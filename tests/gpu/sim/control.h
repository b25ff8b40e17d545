// What the simulated driver (libcuda.so.1) exports for tests, to be bound with dlsym.
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

// Replaces the list of faults, which is written like TENON_SIM_FAULT. An `@N` counts from now.
void tenon_sim_set_fault(const char* faults);

// The calls so far of an entry point, or "synchronizations", "launches" or "errors".
long long tenon_sim_count(const char* name);

#ifdef __cplusplus
}
#endif
