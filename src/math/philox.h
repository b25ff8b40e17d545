// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011). The bits are a function of the seed and a
// counter, so any thread or device can make any part of a draw.
#pragma once

namespace tn::math {

using Bits64 = unsigned long long;

// One counter serves two elements.
struct RandomPair {
  Bits64 bits[2];
};

inline constexpr unsigned kPhiloxMultiplier0 = 0xD2511F53;
inline constexpr unsigned kPhiloxMultiplier1 = 0xCD9E8D57;
inline constexpr unsigned kPhiloxKeyStep0 = 0x9E3779B9;
inline constexpr unsigned kPhiloxKeyStep1 = 0xBB67AE85;
inline constexpr int kPhiloxRounds = 10;

constexpr RandomPair philox(Bits64 seed, Bits64 counter) {
  unsigned key[2] = {static_cast<unsigned>(seed), static_cast<unsigned>(seed >> 32)};
  unsigned word[4] = {static_cast<unsigned>(counter), static_cast<unsigned>(counter >> 32), 0, 0};
  for (int round = 0; round < kPhiloxRounds; ++round) {
    const Bits64 first = Bits64{kPhiloxMultiplier0} * word[0];
    const Bits64 second = Bits64{kPhiloxMultiplier1} * word[2];
    word[0] = static_cast<unsigned>(second >> 32) ^ word[1] ^ key[0];
    word[1] = static_cast<unsigned>(second);
    word[2] = static_cast<unsigned>(first >> 32) ^ word[3] ^ key[1];
    word[3] = static_cast<unsigned>(first);
    key[0] += kPhiloxKeyStep0;
    key[1] += kPhiloxKeyStep1;
  }
  return {
      {word[0] | static_cast<Bits64>(word[1]) << 32, word[2] | static_cast<Bits64>(word[3]) << 32}};
}

// Uniform in [0, 1), with every bit of the significand random.
template <class T>
constexpr T unit_interval(Bits64 bits) {
  constexpr int kDigits = sizeof(T) == 4 ? 24 : 53;
  return static_cast<T>(bits >> (64 - kDigits)) / static_cast<T>(Bits64{1} << kDigits);
}

// Uniform in [0, range): the high half of bits * range.
constexpr Bits64 below(Bits64 range, Bits64 bits) {
  constexpr Bits64 kLow = 0xFFFFFFFF;
  const Bits64 middle = (bits >> 32) * (range & kLow) + ((bits & kLow) * (range & kLow) >> 32);
  const Bits64 other_middle = (bits & kLow) * (range >> 32) + (middle & kLow);
  return (bits >> 32) * (range >> 32) + (middle >> 32) + (other_middle >> 32);
}

}  // namespace tn::math
