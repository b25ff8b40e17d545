#ifndef TENON_GPU_CHECK_SIMULATOR_H
#define TENON_GPU_CHECK_SIMULATOR_H

typedef long long (*SimulatorCount)(const char* name);

/* tenon_sim_count() if the driver that this process has loaded is the simulated one, or NULL. */
SimulatorCount find_simulator(void);

/* Replaces the simulated driver's faults. With any other driver it does nothing. */
void set_simulator_fault(const char* faults);

#endif
