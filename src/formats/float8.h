// The 8-bit floating types of safetensors. Tenon computes in none of them, but bfloat16 holds each
// of their values exactly.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace tn::formats {

struct Float8;

// Null if that is not the code of such a type.
const Float8* find_float8(std::string_view code);

// Fills `values` with bfloat16 bits, from as many 8-bit values at the start of the same memory.
void widen_in_place(const Float8& type, std::span<uint16_t> values);

}  // namespace tn::formats
