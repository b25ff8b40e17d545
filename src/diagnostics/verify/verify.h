// Verify mode, which repeats each of a GPU's kernel calls on the CPU. Where the two differ by more
// than rounding can explain, the call throws kDeviceFailure.
//
// A new family needs no code here. A family for which a sharper bound on rounding can be derived
// registers an OwnCheck, as those in arrays.cpp, products.cpp and networks.cpp do.
#pragma once

#include "array/kernel_call.h"

namespace tn::verify {

// Runs the call on `device`, leaves the result in `call`, and compares it with the CPU's.
void run_and_compare(Backend& device, KernelCall& call);

// Whether this thread is inside run_and_compare(), whose own calls go straight through.
bool is_under_way();

// The check must run the call on the device itself, and return its result.
struct OwnCheck {
  template <class Result, class Family>
  explicit OwnCheck(Result (*check)(Backend& device, const Family& call)) {
    own_check<Family> = check;
  }
};

}  // namespace tn::verify
