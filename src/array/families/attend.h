// Attention and its gradient, neither of which holds the scores of all pairs of steps. No tensor is
// empty, and `dtype` is floating.
#pragma once

#include "array/family.h"
#include "array/generator.h"

namespace tn {

struct AttentionSettings {
  double scale;
  // Query i sees the keys up to i + reach.
  int64_t reach;
  // A weight is dropped if its draw from [0, 1) is below this. The draws start at `draws`, and are
  // ordered as (query, head of the whole batch, key), with the keys rounded up to an even number.
  double dropout = 0;
  Generator::State draws = {};
  // Whether the softmax's weights may be rounded to the operands' 16 bits, as fused kernels do.
  bool may_round_weights = false;
};

// Queries are (..., heads, steps, width). Keys and values have the same leading axes, though
// several heads in a row may share one of theirs. With two axes there is one head.
struct AttentionTerms {
  family::In queries;
  family::In keys;
  family::In values;
  family::In mask;  // optional: it has the scores' shape, and is added to them
  AttentionSettings settings;

  void tensors(auto&& visit) {
    visit("queries", queries);
    visit("keys", keys);
    visit("values", values);
    visit("mask", mask);
  }
};

struct Attended {
  Tensor y;
  // (..., heads, steps, 2): what was taken off each query's scores before exp, and then the factor
  // that makes the powers sum to 1. That is 0 for a query that sees no key.
  Tensor normalizers;

  void tensors(auto&& visit) {
    visit("the result", y, family::Rounding::kToDType);
    visit("the normalisers", normalizers, family::Rounding::kNone);
  }
};

struct AttentionGradients {
  Tensor queries;
  Tensor keys;
  Tensor values;

  void tensors(auto&& visit) {
    visit("the gradient of the queries", queries, family::Rounding::kToDType);
    visit("the gradient of the keys", keys, family::Rounding::kToDType);
    visit("the gradient of the values", values, family::Rounding::kToDType);
  }
};

namespace family {

struct Attend {
  static constexpr const char* kName = "attend";
  static constexpr bool kOptional = true;
  using Result = Attended;

  AttentionTerms terms;
  DType dtype;

  void tensors(auto&& visit) { terms.tensors(visit); }
};

struct AttendGrad {
  static constexpr const char* kName = "attend_grad";
  static constexpr bool kOptional = true;
  using Result = AttentionGradients;

  In grad;
  In y;
  In normalizers;
  AttentionTerms terms;
  DType dtype = y->dtype;

  void tensors(auto&& visit) {
    visit("grad", grad);
    visit("y", y);
    visit("normalisers", normalizers);
    terms.tensors(visit);
  }
};

}  // namespace family
}  // namespace tn
