// Division with a whole quotient. See formulas-inl.h.

struct Fmod {
  static constexpr Rule kRule{"fmod",
                              "a, b",
                              Typing::kSame,
                              "a modulo b, with the sign of a. An integer modulo 0 is 0.",
                              {kUnchanged, kA | kB | kResult}};
  template <class V>
  static V value(V a, V b) {
    return fmod(a, b);
  }
  template <class V>
  static V grad_b(const At<V>& at) {
    return Remainder::grad_b(at);
  }
};

struct Stepwise {
  // The quotient that leaves `rest`, which is fmod(a, b). Truncating a / b would be one too high
  // wherever that is rounded up to a whole number.
  template <class V>
  static V quotient_leaving(V rest, V a, V b) {
    const V ratio = a / b;
    return select(isnan(rest), ratio, copysign(round((a - rest) / b), ratio));
  }
  template <class V>
  static V grad_a(const At<V>& /*at*/) {
    return V(0);
  }
  template <class V>
  static V grad_b(const At<V>& /*at*/) {
    return V(0);
  }
};

struct TruncDivide : Stepwise {
  static constexpr Rule kRule{"trunc_divide",
                              "a, b",
                              Typing::kSame,
                              "a / b, rounded toward zero. An integer over 0 is 0.",
                              {0, 0}};
  template <class V>
  static V value(V a, V b) {
    return quotient_leaving(fmod(a, b), a, b);
  }
};

struct FloorDivide : Stepwise {
  static constexpr Rule kRule{"floor_divide",
                              "a, b",
                              Typing::kSame,
                              "a / b, rounded down. An integer over 0 is 0.",
                              {0, 0}};
  template <class V>
  static V value(V a, V b) {
    const V rest = fmod(a, b);
    const V truncated = quotient_leaving(rest, a, b);
    return select(((rest < V(0)) & (b > V(0))) | ((rest > V(0)) & (b < V(0))), truncated - V(1),
                  truncated);
  }
};

inline constexpr List<Fmod, TruncDivide, FloorDivide> kDivisionOps;
