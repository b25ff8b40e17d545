// Pointwise ops on the bits of integers. See formulas-inl.h.

struct BitwiseAnd {
  static constexpr Rule kRule{"bitwise_and", "a, b", Typing::kBitwise,
                              "The bits that are set in both a and b."};
  template <class V>
  static V value(V a, V b) {
    return a & b;
  }
};

struct BitwiseOr {
  static constexpr Rule kRule{"bitwise_or", "a, b", Typing::kBitwise,
                              "The bits that are set in a or in b."};
  template <class V>
  static V value(V a, V b) {
    return a | b;
  }
};

struct BitwiseXor {
  static constexpr Rule kRule{"bitwise_xor", "a, b", Typing::kBitwise,
                              "The bits in which a and b differ."};
  template <class V>
  static V value(V a, V b) {
    return a ^ b;
  }
};

struct BitwiseNot {
  static constexpr Rule kRule{"bitwise_not", "x", Typing::kBitwise, "x with every bit flipped."};
  template <class V>
  static V value(V x) {
    return ~x;
  }
};

struct LeftShift {
  static constexpr Rule kRule{
      "left_shift", "a, b", Typing::kBitwise,
      "a with its bits moved b places up. A negative b moves them all out."};
  template <class V>
  static V value(V a, V b) {
    return a << b;
  }
};

struct RightShift {
  static constexpr Rule kRule{
      "right_shift", "a, b", Typing::kBitwise,
      "a with its bits moved b places down, keeping its sign. A negative b moves them all out."};
  template <class V>
  static V value(V a, V b) {
    return a >> b;
  }
};

inline constexpr List<BitwiseAnd, BitwiseOr, BitwiseXor, BitwiseNot, LeftShift, RightShift>
    kBitwiseOps;
