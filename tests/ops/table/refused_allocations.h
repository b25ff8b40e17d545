// Runs out of memory at each allocation of a row's examples.
#pragma once

#include "ops/table/row.h"

namespace tenon::test {

struct RefusalReport {
  int64_t refusals = 0;
  std::vector<std::string> failures;
};

/// A refused call must say that memory ran out, and leave its arrays and generators as they were.
/// The process must have TENON_TEST_RATIONED=1.
RefusalReport refuse_each_allocation(const Row& row);

}  // namespace tenon::test
