// Pointwise formulas, in any real dtype.
#pragma once

#include "array/family.h"
#include "base/scalar.h"
#include "math/rule.h"

namespace tn {

// One part of a pointwise op: see math/rule.h and math/pointwise.h.
struct Formula {
  int op;
  int part;
};

// A tensor that broadcasts to the output or, where that is null, a constant.
struct MapInput {
  const Tensor* tensor = nullptr;
  Scalar constant;
};

using MapInputs = InlineVector<MapInput, math::kMaxInputs>;

namespace family {

// Converts the inputs to `compute`, which is a compute type or uint64, and converts the result to
// the dtype of `out`. `out` may be one of the inputs.
struct Map {
  static constexpr const char* kName = "map";
  using Result = void;

  Formula formula;
  DType compute;
  Out out;
  MapInputs inputs;

  void tensors(auto&& visit) {
    visit("out", out);
    for (MapInput& input : inputs) {
      if (input.tensor == nullptr) continue;
      const bool is_grad = formula.part != math::kValuePart && &input == inputs.begin();
      In operand = *input.tensor;
      visit(is_grad ? "grad" : "operand", operand);
      input.tensor = &*operand;
    }
  }
};

}  // namespace family
}  // namespace tn
