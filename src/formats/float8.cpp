#include "formats/float8.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

namespace tn::formats {

struct Float8 {
  enum Specials {
    kAsIeee,           // the highest exponent holds the infinities and the NaNs
    kAllOnesIsNan,     // there is no infinity
    kMinusZeroIsNan,   // there is no infinity and no negative zero
    kOnlyPowersOfTwo,  // there is no sign, no zero and no infinity, and all ones is NaN
  };

  std::string_view code;
  int fraction_bits;
  int bias;
  Specials specials;
};

namespace {

constexpr Float8 kFloat8s[] = {
    {"F8_E4M3", 3, 7, Float8::kAllOnesIsNan},       {"F8_E5M2", 2, 15, Float8::kAsIeee},
    {"F8_E4M3FNUZ", 3, 8, Float8::kMinusZeroIsNan}, {"F8_E5M2FNUZ", 2, 16, Float8::kMinusZeroIsNan},
    {"F8_E8M0", 0, 127, Float8::kOnlyPowersOfTwo},
};

constexpr int kSign = 0x80;
constexpr int kMagnitude = 0x7f;
constexpr int kAllOnes = 0xff;

uint16_t upper_half(float value) { return std::bit_cast<uint32_t>(value) >> 16; }

uint16_t bfloat16_of(const Float8& type, int bits) {
  const uint16_t nan = upper_half(std::numeric_limits<float>::quiet_NaN());
  if (type.specials == Float8::kOnlyPowersOfTwo) {
    // The exponents are bfloat16's own, except that the lowest one is subnormal there.
    constexpr int kFractionBits = 7;
    if (bits == kAllOnes) return nan;
    return bits == 0 ? 1 << (kFractionBits - 1) : bits << kFractionBits;
  }
  if (type.specials == Float8::kMinusZeroIsNan && bits == kSign) return nan;
  if (type.specials == Float8::kAllOnesIsNan && (bits & kMagnitude) == kMagnitude) return nan;
  const int one = 1 << type.fraction_bits;
  const int exponent = (bits & kMagnitude) / one;
  const int fraction = bits % one;
  float size = std::ldexp(static_cast<float>(exponent == 0 ? fraction : one + fraction),
                          std::max(exponent, 1) - type.bias - type.fraction_bits);
  if (type.specials == Float8::kAsIeee && exponent == kMagnitude / one) {
    if (fraction != 0) return nan;
    size = std::numeric_limits<float>::infinity();
  }
  return upper_half((bits & kSign) != 0 ? -size : size);
}

}  // namespace

const Float8* find_float8(std::string_view code) {
  const auto* type = std::ranges::find(kFloat8s, code, &Float8::code);
  return type == std::end(kFloat8s) ? nullptr : type;
}

void widen_in_place(const Float8& type, std::span<uint16_t> values) {
  std::array<uint16_t, kAllOnes + 1> table{};
  for (int bits = 0; bits <= kAllOnes; ++bits) table[bits] = bfloat16_of(type, bits);
  const auto* narrow = reinterpret_cast<const unsigned char*>(values.data());
  // From the end, so that each byte is read before it is written over.
  for (size_t i = values.size(); i-- > 0;) values[i] = table[narrow[i]];
}

}  // namespace tn::formats
