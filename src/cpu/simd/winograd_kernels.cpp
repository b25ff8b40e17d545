// Winograd's transforms. Each is a small matrix applied to the columns of a tile and then to its
// rows. They evaluate at 0, +-5/8, +-3/2 and infinity, which rounds several times less than the
// textbook's 0, +-1, +-2 and costs the same with fused multiply-adds.
#include "cpu/simd/winograd_kernels.h"

#include "cpu/simd/highway_setup.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/winograd_kernels.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tn::cpu::HWY_NAMESPACE {
namespace {

constexpr double kP = 0.625;
constexpr double kQ = 1.5;
constexpr double kP2 = kP * kP;
constexpr double kQ2 = kQ * kQ;
// The reciprocals of Lagrange's denominators at 0, +-p and +-q.
constexpr double kAtZero = 1 / (kP2 * kQ2);
constexpr double kAtP = 1 / (2 * kP2 * (kP2 - kQ2));
constexpr double kAtQ = 1 / (2 * kQ2 * (kQ2 - kP2));

constexpr int64_t kPanel = 2 * kLanes<Number<float>>;

struct FromInputs {
  static constexpr int kIn = 6;
  static constexpr int kOut = 6;
  template <class V>
  HWY_INLINE static void apply(const V* x, V* y) {
    const V even_p = fma(V(-kQ2), x[2], x[4]);
    const V odd_p = fma(V(-kQ2), x[1], x[3]);
    const V even_q = fma(V(-kP2), x[2], x[4]);
    const V odd_q = fma(V(-kP2), x[1], x[3]);
    y[0] = fma(V(-kQ2), fma(V(-kP2), x[0], x[2]), even_q);
    y[1] = fma(V(kP), odd_p, even_p);
    y[2] = fma(V(-kP), odd_p, even_p);
    y[3] = fma(V(kQ), odd_q, even_q);
    y[4] = fma(V(-kQ), odd_q, even_q);
    y[5] = fma(V(-kQ2), odd_q, fma(V(-kP2), x[3], x[5]));
  }
};

// The transpose of FromInputs.
struct ToInputs {
  static constexpr int kIn = 6;
  static constexpr int kOut = 6;
  template <class V>
  HWY_INLINE static void apply(const V* x, V* y) {
    const V even_p = x[1] + x[2];
    const V odd_p = (x[1] - x[2]) * V(kP);
    const V even_q = x[3] + x[4];
    const V odd_q = fma(V(-kQ2), x[5], (x[3] - x[4]) * V(kQ));
    y[0] = x[0] * V(kP2 * kQ2);
    y[1] = fma(V(-kQ2), odd_p, V(-kP2) * odd_q);
    y[2] = fma(V(-kQ2), even_p + x[0], V(-kP2) * (even_q + x[0]));
    y[3] = fma(V(-kP2), x[5], odd_p + odd_q);
    y[4] = x[0] + even_p + even_q;
    y[5] = x[5];
  }
};

// Takes kCount values as a polynomial's coefficients, and evaluates it at the six points. Filters
// also take Lagrange's denominators.
template <int kCount, bool kIsFilter>
struct Evaluate {
  static constexpr int kIn = kCount;
  static constexpr int kOut = 6;

  // x[first] + x[first + 2] * square + ...
  template <int kFirst, class V>
  HWY_INLINE static V every_other(const V* x, double square) {
    if constexpr (kFirst + 2 < kCount)
      return fma(V(square), every_other<kFirst + 2>(x, square), x[kFirst]);
    else
      return x[kFirst];
  }

  template <class V>
  HWY_INLINE static void at_pair(const V* x, double point, double scale, V* y) {
    const V even = every_other<0>(x, point * point) * V(scale);
    const V odd = every_other<1>(x, point * point);
    y[0] = fma(V(point * scale), odd, even);
    y[1] = fma(V(-point * scale), odd, even);
  }

  template <class V>
  HWY_INLINE static void apply(const V* x, V* y) {
    y[0] = x[0] * V(kIsFilter ? kAtZero : 1);
    at_pair(x, kP, kIsFilter ? kAtP : 1, y + 1);
    at_pair(x, kQ, kIsFilter ? kAtQ : 1, y + 3);
    y[5] = x[kCount - 1];
  }
};

// The transpose of Evaluate.
template <int kCount, bool kIsFilter>
struct Collect {
  static constexpr int kIn = 6;
  static constexpr int kOut = kCount;
  template <class V>
  HWY_INLINE static void apply(const V* x, V* y) {
    const V of_p[2] = {x[1] + x[2], x[1] - x[2]};
    const V of_q[2] = {x[3] + x[4], x[3] - x[4]};
    double p_power = kIsFilter ? kAtP : 1;
    double q_power = kIsFilter ? kAtQ : 1;
    TN_UNROLL for (int i = 0; i < kCount; ++i, p_power *= kP, q_power *= kQ) {
      y[i] = fma(V(q_power), of_q[i % 2], of_p[i % 2] * V(p_power));
    }
    y[0] = y[0] + x[0] * V(kIsFilter ? kAtZero : 1);
    y[kCount - 1] = y[kCount - 1] + x[5];
  }
};

// Reads a square through `get(index)` and writes one through `put(index, value)`, both row-major.
template <class Transform, class V, class Get, class Put>
HWY_INLINE void transform(Get&& get, Put&& put) {
  constexpr int kIn = Transform::kIn;
  constexpr int kOut = Transform::kOut;
  V half[kOut][kIn];
  V in[kIn];
  V out[kOut];
  TN_UNROLL for (int column = 0; column < kIn; ++column) {
    TN_UNROLL for (int row = 0; row < kIn; ++row) in[row] = get(row * kIn + column);
    Transform::apply(in, out);
    TN_UNROLL for (int row = 0; row < kOut; ++row) half[row][column] = out[row];
  }
  TN_UNROLL for (int row = 0; row < kOut; ++row) {
    Transform::apply(half[row], out);
    TN_UNROLL for (int column = 0; column < kOut; ++column) put(row * kOut + column, out[column]);
  }
}

// Calls `visit(item, pixels)` with the addresses of each tile's kSide x kSide pixels.
template <int kSide, class Visit>
HWY_INLINE void for_each_tile(const TiledImages& images, int64_t first, int64_t count,
                              Visit&& visit) {
  int64_t across = first % images.tiles_across;
  int64_t down = first / images.tiles_across % images.tiles_down;
  int64_t image = first / images.tiles_across / images.tiles_down;
  for (int64_t item = 0; item < count; ++item) {
    const int64_t top = down * images.tile - images.top;
    const int64_t left = across * images.tile - images.left;
    float* pixels[kSide][kSide];
    const bool spans_inside = left >= 0 && left + kSide <= images.width;
    for (int row = 0; row < kSide; ++row) {
      const bool row_inside = top + row >= 0 && top + row < images.height;
      const int64_t start = (image * images.height + top + row) * images.width + left;
      if (row_inside && spans_inside) {
        TN_UNROLL for (int column = 0; column < kSide; ++column) pixels[row][column] =
            images.data + (start + column) * images.channels;
        continue;
      }
      for (int column = 0; column < kSide; ++column) {
        const bool inside = row_inside && left + column >= 0 && left + column < images.width;
        pixels[row][column] =
            inside ? images.data + (start + column) * images.channels : images.outside;
      }
    }
    visit(item, pixels);
    if (++across < images.tiles_across) continue;
    across = 0;
    if (++down < images.tiles_down) continue;
    down = 0;
    ++image;
  }
}

HWY_INLINE float* lanes_of(const Points& points, int64_t item, int64_t channel) {
  return points.data + channel / kPanel * points.panel_stride + item * points.item_stride +
         channel % kPanel;
}

// Watches for a value that is not finite: multiplied by 0, only those leave anything but 0.
class FiniteCheck {
 public:
  template <class V>
  HWY_INLINE void add(V sum) {
    is_finite_ = is_finite_ && all(sum * V(0) == V(0));
  }
  bool is_finite() const { return is_finite_; }

 private:
  bool is_finite_ = true;
};

template <class Transform>
HWY_FLATTEN void from_images(const Points& to, const TiledImages& images, int64_t first,
                             int64_t count) {
  constexpr int kSide = Transform::kIn;
  const int64_t stride = to.point_stride;
  for_each_tile<kSide>(images, first, count, [&](int64_t item, const auto& pixels) HWY_ATTR {
    for_lanes<float>(images.channels, [&]<class V>(As<V> /*type*/, int64_t channel) HWY_ATTR {
      float* point = lanes_of(to, item, channel);
      transform<Transform, V>(
          [&](int i) HWY_ATTR { return load<V>(pixels[i / kSide][i % kSide] + channel); },
          [&](int i, V value) HWY_ATTR { store(value, point + i * stride); });
    });
  });
}

template <int kSide>
HWY_FLATTEN bool to_outputs(const TiledImages& images, const Points& from, int64_t first,
                            int64_t count, int64_t first_channel, int64_t channels,
                            const float* bias) {
  const int64_t stride = from.point_stride;
  FiniteCheck check;
  for_each_tile<kSide>(images, first, count, [&](int64_t item, const auto& pixels) HWY_ATTR {
    for_lanes<float>(channels, [&]<class V>(As<V> /*type*/, int64_t lane) HWY_ATTR {
      const int64_t channel = first_channel + lane;
      const float* points = lanes_of(from, item, lane);
      const V shift = bias != nullptr ? load<V>(bias + channel) : V(0);
      V sum(0);
      transform<Collect<kSide, false>, V>(
          [&](int i) HWY_ATTR { return load<V>(points + i * stride); },
          [&](int i, V value) HWY_ATTR {
            sum = sum + value;
            store(value + shift, pixels[i / kSide][i % kSide] + channel);
          });
      check.add(sum);
    });
  });
  return check.is_finite();
}

HWY_FLATTEN bool add_to_inputs(const TiledImages& images, const Points& from, int64_t first,
                               int64_t count) {
  constexpr int kSide = ToInputs::kOut;
  const int64_t stride = from.point_stride;
  FiniteCheck check;
  for_each_tile<kSide>(images, first, count, [&](int64_t item, const auto& pixels) HWY_ATTR {
    for_lanes<float>(images.channels, [&]<class V>(As<V> /*type*/, int64_t channel) HWY_ATTR {
      const float* points = lanes_of(from, item, channel);
      V sum(0);
      transform<ToInputs, V>([&](int i) HWY_ATTR { return load<V>(points + i * stride); },
                             [&](int i, V value) HWY_ATTR {
                               float* const pixel = pixels[i / kSide][i % kSide] + channel;
                               sum = sum + value;
                               store(load<V>(pixel) + value, pixel);
                             });
      check.add(sum);
    });
  });
  return check.is_finite();
}

template <int kWindow>
HWY_FLATTEN void from_filters(const Points& to, const float* filters, int64_t count, bool turned) {
  using V = Number<float>;
  constexpr int64_t kTaps = kWindow * kWindow;
  const int64_t stride = to.point_stride;
  const int64_t step = turned ? -kPanel : kPanel;
  for (int64_t item = 0; item < count; ++item) {
    for (int64_t lane = 0; lane < kPanel; lane += kLanes<V>) {
      const float* taps = filters + (item * kTaps + (turned ? kTaps - 1 : 0)) * kPanel + lane;
      float* point = lanes_of(to, item, lane);
      transform<Evaluate<kWindow, true>, V>(
          [&](int i) HWY_ATTR { return load<V>(taps + i * step); },
          [&](int i, V value) HWY_ATTR { store(value, point + i * stride); });
    }
  }
}

template <int kWindow>
HWY_FLATTEN bool to_filters(float* filters, const Points& from, int64_t count, int64_t lanes) {
  constexpr int64_t kTaps = kWindow * kWindow;
  const int64_t stride = from.point_stride;
  FiniteCheck check;
  for (int64_t item = 0; item < count; ++item) {
    for_lanes<float>(lanes, [&]<class V>(As<V> /*type*/, int64_t lane) HWY_ATTR {
      const float* points = lanes_of(from, item, lane);
      float* taps = filters + item * kTaps * kPanel + lane;
      V sum(0);
      transform<Collect<kWindow, true>, V>([&](int i)
                                               HWY_ATTR { return load<V>(points + i * stride); },
                                           [&](int i, V value) HWY_ATTR {
                                             sum = sum + value;
                                             store(value, taps + i * kPanel);
                                           });
      check.add(sum);
    });
  }
  return check.is_finite();
}

template <int kWindow, int kTile = winograd_tile(kWindow)>
constexpr WinogradKernels kForWindow{from_images<FromInputs>, from_images<Evaluate<kTile, false>>,
                                     to_outputs<kTile>,       add_to_inputs,
                                     from_filters<kWindow>,   to_filters<kWindow>};

constexpr std::array kWinograd{kForWindow<3>, kForWindow<5>};

// Four outputs at a time share the loads. The matrix has zeros beyond its last output.
HWY_FLATTEN bool mix(const Mixture& mixture, float* const* to, const float* const* from,
                     int64_t length) {
  constexpr int kAtOnce = 4;
  static_assert(kMostMixed >= 2 * kAtOnce);
  bool is_finite = true;
  for (int first = 0; first < mixture.outputs; first += kAtOnce) {
    for_lanes<float>(length, [&]<class Part>(As<Part> /*type*/, int64_t i) HWY_ATTR {
      Part sums[kAtOnce];
      TN_UNROLL for (Part& sum : sums) sum = Part(0);
      for (int input = 0; input < mixture.inputs; ++input) {
        const Part value = load<Part>(from[input] + i);
        TN_UNROLL for (int j = 0; j < kAtOnce; ++j) sums[j] =
            fma(Part(mixture.factors[first + j][input]), value, sums[j]);
      }
      TN_UNROLL for (int j = 0; j < kAtOnce; ++j) {
        if (first + j < mixture.outputs) store(sums[j], to[first + j] + i);
      }
      is_finite &= all((sums[0] + sums[1] + (sums[2] + sums[3])) * Part(0) == Part(0));
    });
  }
  return is_finite;
}

constexpr Mixer kMixer = mix;

}  // namespace
}  // namespace tn::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tn::cpu {

namespace {

const auto& winograd_table(Target target) { TN_RETURN_FOR(target, kWinograd) }

}  // namespace

const WinogradKernels& winograd_kernels(Target target, int64_t window) {
  return winograd_table(target)[window == 3 ? 0 : 1];
}

Mixer mixer() { TN_RETURN_FOR(active_target(), kMixer) }

}  // namespace tn::cpu
#endif
