// The machine that the simulator poses as, read once from the environment.
#pragma once

#include <cstddef>

namespace sim {

constexpr int kMaxCards = 8;

struct Settings {
  bool valid = true;
  int cards = 0;
  int architecture[kMaxCards] = {};  // of each visible card: 86 for compute capability 8.6
  int slot[kMaxCards] = {};          // its place before CUDA_VISIBLE_DEVICES chose among them
  size_t memory = 0;
  int multiprocessors = 0;
  int driver = 0;
  bool reverse = false;
  bool protection_keys = true;
  bool tf32 = true;
};

const Settings& settings();

}  // namespace sim
