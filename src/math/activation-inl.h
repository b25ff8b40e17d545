// Pointwise activation functions. See formulas-inl.h.

inline constexpr double kSeluAlpha = 1.6732632423543772;
inline constexpr double kSeluScale = 1.0507009873554805;

// Through erfc, since 1 + erf cancels in the left tail.
template <class V>
inline V normal_distribution(V x) {
  constexpr double kSqrtHalf = 0.7071067811865476;
  return V(0.5) * erfc(x * V(-kSqrtHalf));
}

struct Relu {
  static constexpr Rule kRule{
      "relu", "x", Typing::kSame, "maximum(x, 0), with slope 0 at 0.", {kResult}};
  template <class V>
  static V value(V x) {
    return select(x <= V(0), V(0), x);
  }
  template <class V>
  static V grad_a(const At<V>& at) {
    return select(at.result <= V(0), V(0), at.grad);
  }
};

struct LeakyRelu {
  static constexpr Rule kRule{"leaky_relu",
                              "x, slope",
                              Typing::kFloating,
                              "x if it is positive, else slope * x.",
                              {kA | kB, kA}};
  template <class V>
  static V value(V x, V slope) {
    return select(x > V(0), x, x * slope);
  }
  template <class V>
  static V grad_a(const At<V>& at) {
    return select(at.a > V(0), at.grad, at.grad * at.b);
  }
  template <class V>
  static V grad_b(const At<V>& at) {
    return select(at.a > V(0), V(0), at.grad * at.a);
  }
};

struct Elu {
  static constexpr Rule kRule{"elu",
                              "x, alpha",
                              Typing::kFloating,
                              "x if it is positive, else alpha * (exp(x) - 1).",
                              {kA | kB, kA}};
  template <class V>
  static V value(V x, V alpha) {
    return select(x > V(0), x, alpha * expm1(x));
  }
  template <class V>
  static V grad_a(const At<V>& at) {
    return select(at.a > V(0), at.grad, at.grad * (at.b * exp(at.a)));
  }
  template <class V>
  static V grad_b(const At<V>& at) {
    return select(at.a > V(0), V(0), at.grad * expm1(at.a));
  }
};

struct Selu {
  static constexpr Rule kRule{
      "selu", "x", Typing::kFloating, "elu with the self-normalising alpha and scale.", {kA}};
  template <class V>
  static V value(V x) {
    return V(kSeluScale) * Elu::value(x, V(kSeluAlpha));
  }
  template <class V>
  static V grad_a(const At<V>& at) {
    return at.grad * select(at.a > V(0), V(kSeluScale), V(kSeluScale * kSeluAlpha) * exp(at.a));
  }
};

struct Gelu {
  static constexpr Rule kRule{"gelu",
                              "x",
                              Typing::kFloating,
                              "x times the standard normal distribution function of x.",
                              {kA}};
  template <class V>
  static V value(V x) {
    return x * normal_distribution(x);
  }
  template <class V>
  static V grad_a(const At<V>& at) {
    constexpr double kPeakDensity = 0.3989422804014327;
    const V density = V(kPeakDensity) * exp(V(-0.5) * at.a * at.a);
    return at.grad * fma(at.a, density, normal_distribution(at.a));
  }
};

struct Sigmoid {
  static constexpr Rule kRule{"sigmoid", "x", Typing::kFloating, "1 / (1 + exp(-x)).", {kResult}};
  template <class V>
  static V value(V x) {
    const V small = exp(-abs(x));
    return select(x < V(0), small, V(1)) / (V(1) + small);
  }
  template <class V>
  static V grad_a(const At<V>& at) {
    return at.grad * (at.result * (V(1) - at.result));
  }
};

struct Silu {
  static constexpr Rule kRule{
      "silu", "x", Typing::kFloating, "x * sigmoid(x), which is also called swish.", {kA}};
  template <class V>
  static V value(V x) {
    // In two halves, as exp(x) is denormal, and so has lost digits, before x * exp(x) is.
    const V half = exp(V(-0.5) * abs(x));
    return select(x < V(0), x * half * half, x) / fma(half, half, V(1));
  }
  template <class V>
  static V grad_a(const At<V>& at) {
    const V gate = Sigmoid::value(at.a);
    return at.grad * fma(at.a * gate, V(1) - gate, gate);
  }
};

// (1 + tanh(u)) / 2 is sigmoid(2 u), which does not cancel for a negative x.
struct GeluTanh {
  static constexpr Rule kRule{
      "gelu_tanh",
      "x",
      Typing::kFloating,
      "x (1 + tanh(sqrt(2 / pi) (x + 0.044715 x^3))) / 2, which is close to gelu.",
      {kA}};
  static constexpr double kLinear = 1.5957691216057308;
  static constexpr double kCubic = kLinear * 0.044715;

  template <class V>
  static V gate_of(V x) {
    return Sigmoid::value(x * fma(V(kCubic) * x, x, V(kLinear)));
  }
  template <class V>
  static V value(V x) {
    return x * gate_of(x);
  }
  template <class V>
  static V grad_a(const At<V>& at) {
    const V gate = gate_of(at.a);
    // This factor is 0 long before the powers of x overflow, so it goes into them first.
    const V bell = at.a * gate * (V(1) - gate);
    return at.grad * fma(V(3 * kCubic) * bell * at.a, at.a, fma(V(kLinear), bell, gate));
  }
};

struct Softplus {
  static constexpr Rule kRule{
      "softplus", "x", Typing::kFloating, "log(1 + exp(x)), without overflow.", {kA}};
  template <class V>
  static V value(V x) {
    return Relu::value(x) + log1p(exp(-abs(x)));
  }
  template <class V>
  static V grad_a(const At<V>& at) {
    return at.grad * Sigmoid::value(at.a);
  }
};

struct Softsign {
  static constexpr Rule kRule{"softsign", "x", Typing::kFloating, "x / (1 + |x|).", {kA}};
  template <class V>
  static V value(V x) {
    return x / (V(1) + abs(x));
  }
  template <class V>
  static V grad_a(const At<V>& at) {
    const V divisor = V(1) + abs(at.a);
    return at.grad / divisor / divisor;
  }
};

struct Relu6 {
  static constexpr Rule kRule{
      "relu6", "x", Typing::kFloating, "x held between 0 and 6, with slope 0 at both.", {kA}};
  template <class V>
  static V value(V x) {
    return select(x >= V(6), V(6), Relu::value(x));
  }
  template <class V>
  static V grad_a(const At<V>& at) {
    return select((at.a <= V(0)) | (at.a >= V(6)), V(0), at.grad);
  }
};

struct HardSwish {
  static constexpr Rule kRule{"hard_swish", "x", Typing::kFloating, "x * relu6(x + 3) / 6.", {kA}};
  template <class V>
  static V value(V x) {
    return x * select(x >= V(3), V(1), Relu::value(x + V(3)) * V(1.0 / 6));
  }
  template <class V>
  static V grad_a(const At<V>& at) {
    const V slope = select(at.a >= V(3), V(1), at.a * V(1.0 / 3) + V(0.5));
    return select(at.a <= V(-3), V(0), at.grad * slope);
  }
};

inline constexpr List<Relu, LeakyRelu, Elu, Selu, Gelu, Sigmoid, Silu, GeluTanh, Softplus, Softsign,
                      Relu6, HardSwish>
    kActivationOps;
