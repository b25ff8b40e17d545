// The rarer roots and logarithms, and special functions. See formulas-inl.h.

struct Log2 {
  static constexpr Rule kRule{"log2", "x", Typing::kFloating, "The logarithm to base 2.", {kA}};
  template <class V>
  static V value(V x) {
    return log2(x);
  }
  template <class V>
  static V grad_a(const At<V>& at) {
    constexpr double kLog2 = 0.6931471805599453;
    return at.grad / (at.a * V(kLog2));
  }
};

struct Log10 {
  static constexpr Rule kRule{"log10", "x", Typing::kFloating, "The logarithm to base 10.", {kA}};
  template <class V>
  static V value(V x) {
    return log10(x);
  }
  template <class V>
  static V grad_a(const At<V>& at) {
    constexpr double kLog10 = 2.302585092994046;
    return at.grad / (at.a * V(kLog10));
  }
};

struct Cbrt {
  static constexpr Rule kRule{"cbrt", "x", Typing::kFloating, "The cube root.", {kResult}};
  template <class V>
  static V value(V x) {
    return cbrt(x);
  }
  template <class V>
  static V grad_a(const At<V>& at) {
    return at.grad / (V(3) * at.result * at.result);
  }
};

struct Gammaln {
  static constexpr Rule kRule{"gammaln",
                              "x",
                              Typing::kFloating,
                              "The logarithm of the gamma function's absolute value. It has no "
                              "second derivative.",
                              {kA}};
  template <class V>
  static V value(V x) {
    return lgamma(x);
  }
  template <class V>
  static V grad_a(const At<V>& at) {
    return at.grad * digamma(at.a);
  }
};

struct Erfinv {
  static constexpr Rule kRule{
      "erfinv", "x", Typing::kFloating, "The inverse of the error function.", {kA}};
  template <class V>
  static V value(V x) {
    return erfinv(x);
  }
  template <class V>
  static V grad_a(const At<V>& at) {
    constexpr double kHalfSqrtPi = 0.886226925452758;
    // A result that was rounded to 16 bits would be too coarse for the exponent.
    const V root = erfinv(at.a);
    return at.grad * (V(kHalfSqrtPi) * exp(root * root));
  }
};

struct Xlogy {
  static constexpr Rule kRule{"xlogy",
                              "x, y",
                              Typing::kFloating,
                              "x * log(y), but 0 where x is 0 and y is not NaN.",
                              {kA | kB, kA | kB}};
  template <class V>
  static V value(V x, V y) {
    return select((x == V(0)) & (y == y), V(0), x * log(y));  // NOLINT(misc-redundant-expression)
  }
  template <class V>
  static V grad_a(const At<V>& at) {
    return select((at.a == V(0)) & (at.b <= V(0)), V(0), at.grad * log(at.b));
  }
  template <class V>
  static V grad_b(const At<V>& at) {
    return select(at.a == V(0), V(0), at.grad * (at.a / at.b));
  }
};

inline constexpr List<Log2, Log10, Cbrt, Gammaln, Erfinv, Xlogy> kSpecialOps;
