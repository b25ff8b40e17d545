// What one run of a network did: the ops that it called, and the values that passed between them.
#pragma once

#include <set>

#include "graph/array.h"

namespace tn::graph::exporting {

inline constexpr int32_t kNoCall = -1;

struct TracedValue {
  DType dtype;
  Dims shape;
  // Undefined if the elements depend on an input or on a random draw.
  Tensor known;
  bool is_from_parameters = false;
  int32_t call = kNoCall;
  int32_t place = 0;  // among the call's results
};

// A single number is a list of one.
struct TracedArgument {
  Kind kind = Kind::kNone;
  std::vector<int32_t> arrays = {};
  IntList integers = {};
  RealList reals = {};
  std::string text = {};
};

struct TracedCall {
  const Op* op;
  std::vector<TracedArgument> arguments = {};  // one for each parameter
  std::vector<int32_t> results = {};
};

// The reasons why a network cannot be exported, each as a clause such as "it uses the op fft".
using Obstacles = std::set<std::string>;

struct Trace {
  // The inputs, then the parameters, then the others in the order in which they were met.
  std::vector<TracedValue> values;
  std::vector<TracedCall> calls;
  std::vector<int32_t> outputs;
  Obstacles obstacles;
};

// Two runs show how a number follows the batch size, and a third whether it keeps to that.
inline constexpr int kRuns = 3;
template <class T>
using PerRun = std::array<T, kRuns>;

}  // namespace tn::graph::exporting
