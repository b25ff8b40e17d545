// Pointwise roots, exponentials, logarithms and trigonometry. See formulas-inl.h.

struct Sqrt {
  static constexpr Rule kRule{"sqrt", "x", Typing::kFloating, "The square root.", {kResult}};
  template <class V>
  static V value(V x) {
    return sqrt(x);
  }
  template <class V>
  static V grad_a(const At<V>& at) {
    return at.grad / (at.result + at.result);
  }
};

struct Rsqrt {
  static constexpr Rule kRule{"rsqrt", "x", Typing::kFloating, "1 / sqrt(x).", {kA}};
  template <class V>
  static V value(V x) {
    return V(1) / sqrt(x);
  }
  template <class V>
  static V grad_a(const At<V>& at) {
    return V(-0.5) * at.grad / at.a / sqrt(at.a);
  }
};

struct Exp {
  static constexpr Rule kRule{"exp", "x", Typing::kFloating, "e to the power x.", {kResult}};
  template <class V>
  static V value(V x) {
    return exp(x);
  }
  template <class V>
  static V grad_a(const At<V>& at) {
    return at.grad * at.result;
  }
};

struct Expm1 {
  static constexpr Rule kRule{
      "expm1", "x", Typing::kFloating, "exp(x) - 1, accurate near 0.", {kA}};
  template <class V>
  static V value(V x) {
    return expm1(x);
  }
  template <class V>
  static V grad_a(const At<V>& at) {
    return at.grad * exp(at.a);
  }
};

struct Log {
  static constexpr Rule kRule{"log", "x", Typing::kFloating, "The natural logarithm.", {kA}};
  template <class V>
  static V value(V x) {
    return log(x);
  }
  template <class V>
  static V grad_a(const At<V>& at) {
    return at.grad / at.a;
  }
};

struct Log1p {
  static constexpr Rule kRule{
      "log1p", "x", Typing::kFloating, "log(1 + x), accurate near 0.", {kA}};
  template <class V>
  static V value(V x) {
    return log1p(x);
  }
  template <class V>
  static V grad_a(const At<V>& at) {
    return at.grad / (V(1) + at.a);
  }
};

struct Sin {
  static constexpr Rule kRule{"sin", "x", Typing::kFloating, "The sine, of radians.", {kA}};
  template <class V>
  static V value(V x) {
    return sin(x);
  }
  template <class V>
  static V grad_a(const At<V>& at) {
    return at.grad * cos(at.a);
  }
};

struct Cos {
  static constexpr Rule kRule{"cos", "x", Typing::kFloating, "The cosine, of radians.", {kA}};
  template <class V>
  static V value(V x) {
    return cos(x);
  }
  template <class V>
  static V grad_a(const At<V>& at) {
    return -at.grad * sin(at.a);
  }
};

struct Tanh {
  static constexpr Rule kRule{"tanh", "x", Typing::kFloating, "The hyperbolic tangent.", {kResult}};
  template <class V>
  static V value(V x) {
    return tanh(x);
  }
  template <class V>
  static V grad_a(const At<V>& at) {
    return at.grad * fma(-at.result, at.result, V(1));
  }
};

struct Erf {
  static constexpr Rule kRule{"erf", "x", Typing::kFloating, "The error function.", {kA}};
  template <class V>
  static V value(V x) {
    return erf(x);
  }
  template <class V>
  static V grad_a(const At<V>& at) {
    constexpr double kTwoOverSqrtPi = 1.1283791670955126;
    return at.grad * (V(kTwoOverSqrtPi) * exp(-at.a * at.a));
  }
};

inline constexpr List<Sqrt, Rsqrt, Exp, Expm1, Log, Log1p, Sin, Cos, Tanh, Erf> kElementaryOps;
