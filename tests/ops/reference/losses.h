// Losses, in extended precision.
#pragma once

#include "ops/table/row.h"

namespace tenon::test {

Outcome cross_entropy(const Arguments& args);
Outcome ctc_loss(const Arguments& args);

}  // namespace tenon::test
