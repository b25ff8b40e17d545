// A loop for each part of each pointwise formula, in each compute type that it can have.
#include "cpu/simd/highway_setup.h"
#include "cpu/simd/kernels.h"
#include "math/pointwise.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/map_kernels.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/functions-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tn::cpu::HWY_NAMESPACE {
namespace {

// This target's own copy of the formulas, which the compiler can inline into its loops.
namespace formulas {
using namespace math;  // NOLINT(google-build-using-namespace): the formulas are written in it
#include "math/formulas-inl.h"
}  // namespace formulas

// Their kernels are long, and would gain nothing from being longer.
template <class Op>
constexpr bool kIsCostly =
    std::is_same_v<Op, formulas::Power> || std::is_same_v<Op, formulas::Atan2> ||
    std::is_same_v<Op, formulas::Remainder> || std::is_same_v<Op, formulas::Fmod> ||
    std::is_base_of_v<formulas::Stepwise, Op>;

// A small quotient is right or one too high, which the sign of what it leaves tells. That saves two
// of the formula's three divisions.
template <class V>
HWY_INLINE V trunc_divide(V a, V b) {
  const V ratio = a / b;
  const V whole = trunc(abs(ratio));
  if (HWY_UNLIKELY(!all(whole < V(0x1p20)))) return formulas::TruncDivide::value(a, b);
  return copysign(select(fma(-whole, abs(b), abs(a)) < V(0), whole - V(1), whole), ratio);
}

// Integers need only one division too.
template <bool kRoundsDown, class V>
HWY_INLINE V divide_integers(V a, V b) {
  const V quotient = a / b;
  const bool is_above = (quotient * b != a) & (b != V(0)) & ((a < V(0)) != (b < V(0)));
  return quotient - V(kRoundsDown && is_above ? 1 : 0);
}

template <class T, class Op, int kPart, class V, size_t kInputs>
HWY_INLINE V evaluate_lanes(const V (&values)[kInputs]) {
  if constexpr (std::is_integral_v<T> && (std::is_same_v<Op, formulas::TruncDivide> ||
                                          std::is_same_v<Op, formulas::FloorDivide>)) {
    return divide_integers<std::is_same_v<Op, formulas::FloorDivide>>(values[0], values[1]);
  } else if constexpr (kFuses && kPart == math::kValuePart &&
                       std::is_same_v<Op, formulas::TruncDivide>) {
    return trunc_divide(values[0], values[1]);
  } else {
    return formulas::evaluate<Op, kPart>(values);
  }
}

template <class T, class Op, int kPart>
HWY_FLATTEN void run(T* out, const T* const* inputs, unsigned repeated, int64_t count) {
  using V = Number<T>;
  constexpr int kInputs = math::input_count<Op, kPart>();
  // Two vectors per iteration halve the loop overhead, which is much of the cost of a + b.
  constexpr int64_t kStep =
      sizeof(T) == 4 && kPart == math::kValuePart && kInputs == 2 && !kIsCostly<Op>
          ? std::min(kMapStep, 2 * kLanes<V>)
          : kLanes<V>;
  const T* rows[kInputs];
  int64_t steps[kInputs];
  for (int input = 0; input < kInputs; ++input) {
    rows[input] = inputs[input];
    steps[input] = (repeated >> input & 1) != 0 ? 0 : kStep;
  }
  for (const T* const end = out + count; out != end; out += kStep) {
    TN_UNROLL for (int64_t lane = 0; lane < kStep; lane += kLanes<V>) {
      V values[kInputs];
      TN_UNROLL for (int input = 0; input < kInputs; ++input) values[input] =
          load<V>(rows[input] + lane);
      store(evaluate_lanes<T, Op, kPart>(values), out + lane);
    }
    TN_UNROLL for (int input = 0; input < kInputs; ++input) rows[input] += steps[input];
  }
}

template <class T, class Op, int kPart>
constexpr MapKernel<T> kernel_if_any() {
  constexpr bool kIsFloating = std::is_floating_point_v<T>;
  if constexpr (kPart == math::kValuePart ? Op::kRule.computes_in(kIsFloating)
                                          : kIsFloating && Op::kRule.has_gradient_formula(kPart)) {
    return run<T, Op, kPart>;
  } else {
    return nullptr;
  }
}

template <class T>
using MapTable =
    std::array<std::array<MapKernel<T>, 1 + math::kMaxOperands>, math::kPointwise.count>;

template <class T, class... Ops>
constexpr auto kernels_of(math::List<Ops...> /*ops*/) {
  return MapTable<T>{{{kernel_if_any<T, Ops, math::kValuePart>(), kernel_if_any<T, Ops, 0>(),
                       kernel_if_any<T, Ops, 1>(), kernel_if_any<T, Ops, 2>()}...}};
}

template <class T>
constexpr MapTable<T> kMap = kernels_of<T>(formulas::kPointwiseOps);

}  // namespace
}  // namespace tn::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tn::cpu {
namespace {

template <class T>
const auto& map_table() {
  TN_RETURN_ACTIVE(T, kMap<T>)
}

}  // namespace

template <class T>
MapKernel<T> map_kernel(int op, int part) {
  return map_table<T>()[op][part - math::kValuePart];
}

template MapKernel<float> map_kernel(int, int);
template MapKernel<double> map_kernel(int, int);
template MapKernel<int64_t> map_kernel(int, int);
template MapKernel<uint64_t> map_kernel(int, int);

}  // namespace tn::cpu
#endif
