// A call's arguments, placed in the engine.
#pragma once

#include <vector>

#include "ops/table/arguments.h"
#include "support/layouts.h"

namespace tenon::test {

/// Names one array among a call's arguments.
struct Slot {
  size_t argument;
  size_t item;
};

std::vector<Slot> array_slots(const Arguments& arguments);

inline const Tensor& tensor_at(const Arguments& arguments, Slot slot) {
  return arguments.items[slot.argument].tensors[slot.item];
}

class Invocation {
 public:
  /// `arguments` must outlive it.
  Invocation(const Arguments& arguments, Layout layout, tn_device device, Random& random);

  Array& array(Slot slot) { return arrays_[slot.argument][slot.item]; }
  /// Each use starts the generators afresh.
  Args args();

 private:
  const Arguments& arguments_;
  tn_device device_;
  std::vector<std::vector<Array>> arrays_;
  std::vector<Generator> generators_;
};

}  // namespace tenon::test
