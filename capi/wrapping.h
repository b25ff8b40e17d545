// Arrays on a caller's memory.
#pragma once

#include "tenon/tenon.h"

namespace tn::capi {

// See tn_array_wrap(). With `copies`, the buffer is released before this returns.
tn_array wrap(const tn_buffer& buffer, bool copies);

}  // namespace tn::capi
