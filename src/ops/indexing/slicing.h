// Ops that cut arrays into regular pieces.
#pragma once

#include <optional>

#include "dispatch/op.h"

namespace tn {

Value slice(const Value& x, Ints starts, Ints stops, std::optional<Ints> steps = std::nullopt);
Value set_slice(const Target& x, const Operand& value, Ints starts, Ints stops,
                std::optional<Ints> steps = std::nullopt);

// `count` entries of an axis, from `start`. The caller has checked that they exist.
Value narrow(const Value& x, int axis, int64_t start, int64_t count);

}  // namespace tn
