// References for the ops on images.
#pragma once

#include "ops/table/row.h"

namespace tenon::test {

Outcome interpolate(const Arguments& args);
Outcome resize_image(const Arguments& args);
Outcome random_flip(const Arguments& args);
Outcome random_color_jitter(const Arguments& args);

}  // namespace tenon::test
