// Makes a pointwise op's whole row from its formula.
#pragma once

#include "ops/table/row.h"

namespace tenon::test {

using Formula = double (*)(double a, double b, double c);

/// A Formula from an expression in the operands a, b and c.
#define F(...)                                                                          \
  []([[maybe_unused]] double a, [[maybe_unused]] double b, [[maybe_unused]] double c) { \
    return static_cast<double>(__VA_ARGS__);                                            \
  }

/// The result's dtype, given the operands' common one.
enum class Gives {
  kCommon,
  kFloating,  // float32 for integers and bool
  kBool,
  kCommonOfChoices,  // that of the operands after the first
};

struct Pointwise {
  /// 0 demands correct rounding.
  double ulps = 0;
  /// Where each operand is drawn from. The special values are tried regardless.
  Range a{}, b{}, c{};
  /// What the error is proportional to, if not the result.
  Formula magnitude = nullptr;
  /// Replaces the formula for integer results.
  int64_t (*integer)(int64_t a, int64_t b) = nullptr;
  bool any_zero_sign = false;
  bool differentiable = true;
  Takes takes = Takes::kAnyDtype;
  bool differentiable_once = false;
};

Row pointwise_row(const char* op, int arity, Gives gives, Formula formula,
                  const Pointwise& options);

inline Row unary(const char* op, Gives gives, Formula formula, const Pointwise& options = {}) {
  return pointwise_row(op, 1, gives, formula, options);
}

inline Row binary(const char* op, Gives gives, Formula formula, const Pointwise& options = {}) {
  return pointwise_row(op, 2, gives, formula, options);
}

inline Row ternary(const char* op, Gives gives, Formula formula, const Pointwise& options = {}) {
  return pointwise_row(op, 3, gives, formula, options);
}

}  // namespace tenon::test
