// Every pointwise op. There is no include guard and no namespace: a back end includes this after
// math/rule.h, inside a namespace of its own that uses tn::math, once for each instruction set.
//
// V is that back end's number type. It converts from a constant, and has arithmetic, comparisons
// that give masks (with &, |, ^ and !), and the functions that these formulas call.

#include "math/activation-inl.h"
#include "math/arithmetic-inl.h"
#include "math/bitwise-inl.h"
#include "math/comparison-inl.h"
#include "math/division-inl.h"
#include "math/elementary-inl.h"
#include "math/special-inl.h"
#include "math/trigonometry-inl.h"

inline constexpr auto kPointwiseOps = kArithmeticOps + kComparisonOps + kElementaryOps +
                                      kActivationOps + kTrigonometryOps + kSpecialOps +
                                      kDivisionOps + kBitwiseOps;

template <unsigned kReads, unsigned kWanted, class V>
inline V saved_input(const V* inputs) {
  if constexpr ((kReads & kWanted) != 0) {
    return inputs[1 + count_reads(kReads & (kWanted - 1))];
  } else {
    return V::nan();
  }
}

// One part of an op, on inputs in the order that math/rule.h gives.
template <class Op, int kPart, class V>
inline V evaluate(const V* inputs) {
  if constexpr (kPart != kValuePart) {
    constexpr unsigned kReads = Op::kRule.reads[kPart];
    const At<V> at{inputs[0], saved_input<kReads, kA>(inputs), saved_input<kReads, kB>(inputs),
                   saved_input<kReads, kC>(inputs), saved_input<kReads, kResult>(inputs)};
    if constexpr (kPart == 0) return Op::grad_a(at);
    if constexpr (kPart == 1) return Op::grad_b(at);
    if constexpr (kPart == 2) return Op::grad_c(at);
  } else if constexpr (Op::kRule.arity() == 1) {
    return Op::value(inputs[0]);
  } else if constexpr (Op::kRule.arity() == 2) {
    return Op::value(inputs[0], inputs[1]);
  } else {
    return Op::value(inputs[0], inputs[1], inputs[2]);
  }
}
