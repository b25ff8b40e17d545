// References for the ops of the single-shot detector.
#pragma once

#include "ops/table/row.h"

namespace tenon::test {

Outcome multibox_prior(const Arguments& args);
Outcome multibox_target(const Arguments& args);
Outcome multibox_detection(const Arguments& args);

}  // namespace tenon::test
