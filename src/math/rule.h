// How a pointwise op describes itself. Like all of src/math, this needs no standard header, so a
// GPU compiler can take it as it is.
#pragma once

namespace tn::math {

// How the operands' common dtype leads to the result's.
enum class Typing {
  kSame,       // the common dtype
  kNumeric,    // the same, and it may not be bool
  kFloating,   // the common dtype, or float32 if that is not floating
  kBitwise,    // the common dtype, which may not be floating
  kPredicate,  // bool
  kSelect,     // the common dtype of all but the first operand, which is a condition
};

// What a derivative reads, and so what is saved for backward: a sum of these.
inline constexpr unsigned kA = 1;
inline constexpr unsigned kB = 2;
inline constexpr unsigned kC = 4;
inline constexpr unsigned kResult = 8;
// The gradient passes through as it is, so there is no formula.
inline constexpr unsigned kUnchanged = 16;
// The operand gets no gradient, so there is no formula.
inline constexpr unsigned kNoGradient = 32;

inline constexpr int kMaxOperands = 3;

struct Rule {
  const char* name;
  const char* operands;  // their names, separated by commas
  Typing typing;
  const char* summary;
  unsigned reads[kMaxOperands] = {kNoGradient, kNoGradient, kNoGradient};  // by operand

  constexpr int arity() const {
    int count = 1;
    for (const char* letter = operands; *letter != 0; ++letter) count += *letter == ',' ? 1 : 0;
    return count;
  }

  // Whether its value is ever computed in a floating type, or else in an integer one.
  constexpr bool computes_in(bool is_floating) const {
    return typing != (is_floating ? Typing::kBitwise : Typing::kFloating);
  }

  constexpr bool has_gradient_formula(int operand) const {
    return operand < arity() && reads[operand] < kUnchanged;
  }
};

// The point at which a derivative is taken. What the rule does not list as read is NaN.
template <class V>
struct At {
  V grad;
  V a;
  V b;
  V c;
  V result;
};

template <class A, class B>
inline constexpr bool kSameType = false;
template <class A>
inline constexpr bool kSameType<A, A> = true;

template <class... Ops>
struct List {};

template <class... Left, class... Right>
constexpr List<Left..., Right...> operator+(List<Left...> /*left*/, List<Right...> /*right*/) {
  return {};
}

// A kernel computes one part of an op: its value, or from 0 up, the gradient of that operand.
inline constexpr int kValuePart = -1;

// The inputs of a value are the operands. Those of a gradient are the result's gradient, and then
// what it reads, in the order a, b, c, result.
inline constexpr int kMaxInputs = kMaxOperands + 2;

constexpr int count_reads(unsigned reads) {
  return reads == 0 ? 0 : 1 + count_reads(reads & (reads - 1));
}

template <class Op, int kPart>
constexpr int input_count() {
  if constexpr (kPart == kValuePart) {
    return Op::kRule.arity();
  } else {
    return 1 + count_reads(Op::kRule.reads[kPart]);
  }
}

}  // namespace tn::math
