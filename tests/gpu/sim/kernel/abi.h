// What a compiled kernel and the scheduler share. This text also opens every kernel's source.
#pragma once

namespace tenon_sim_abi {

struct Index {
  unsigned x, y, z;
};

enum class Exchange { kSync, kIndex, kUp, kDown, kXor, kBallot };

// One for each module. The scheduler rewrites it whenever another thread runs.
struct State {
  Index thread, block, block_size, grid_size;
  void (*barrier)(int site);
  unsigned long long (*exchange)(Exchange kind, unsigned mask, unsigned long long value,
                                 int operand, int width);
};

// Exported as tenon_sim_kernel_NAME.
struct Kernel {
  void (*run)(const void* parameter);
  unsigned long parameter_size;
  int max_threads;
  State* state;
  char* shared_begin;
  char* shared_end;
};

}  // namespace tenon_sim_abi
