// References for the layers that are not plain products, and for recurrent networks.
#pragma once

#include "ops/table/row.h"

namespace tenon::test {

/// A float32 draw from [0, 1) of the generator that is argument `position`, after `skipped`
/// counters.
double unit_draw(const Arguments& args, size_t position, int64_t element, int64_t skipped = 0);

Outcome transposed_convolution(const Arguments& args);
Outcome layer_norm(const Arguments& args);
Outcome group_norm(const Arguments& args);
Outcome instance_norm(const Arguments& args);
Outcome rotary_embedding(const Arguments& args);
Outcome dropout(const Arguments& args);
Outcome embedding(const Arguments& args);
Outcome prelu(const Arguments& args);

Outcome rnn(const Arguments& args);
Outcome gru(const Arguments& args);
Outcome lstm(const Arguments& args);

}  // namespace tenon::test
