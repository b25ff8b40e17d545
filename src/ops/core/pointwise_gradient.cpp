#include "ops/core/pointwise_gradient.h"

#include "array/compute.h"
#include "autograd/composite.h"
#include "math/pointwise.h"
#include "ops/core/derivative_formulas.h"

namespace tn {
namespace {

class PointwiseBackward {
 public:
  PointwiseBackward(int op, const MapInputs& operands) : op_(op) {
    for (int i = 0; i < operands.size(); ++i) constants_[i] = operands[i].constant;
  }

  void operator()(Backward& back) const {
    const math::Rule& rule = math::kPointwise.rules[op_];
    int last = rule.arity() - 1;
    while (!back.needs(last)) --last;
    for (int operand = 0; operand <= last; ++operand) {
      if (!back.needs(operand)) continue;
      back.set(operand, rule.has_gradient_formula(operand)
                            ? gradient(back, operand, operand == last)
                            : back.grad);
    }
  }

 private:
  // What a derivative reads besides the result's gradient, in the order that math/rule.h gives.
  using Reads = InlineVector<Operand, math::kMaxOperands + 1>;

  Value gradient(const Backward& back, int operand, bool is_last) const {
    const unsigned wanted = math::kPointwise.rules[op_].reads[operand];
    Reads reads;
    for (int slot = 0; slot < math::kMaxOperands; ++slot) {
      if ((wanted >> slot & 1) != 0) reads.emplace_back(back.input(slot)).scalar = constants_[slot];
    }
    if ((wanted & math::kResult) != 0) reads.emplace_back(back.result());

    // Terms that are still to be summed over a broadcast are not rounded to 16 bits first.
    const Value& grad = back.grad;
    const DType dtype =
        back.shape_of(operand) == grad.shape ? grad.dtype : compute_type(grad.dtype);
    const bool may_overwrite =
        is_last && !back.is_recorded() && dtype == grad.dtype && grad.is_exclusive();
    Tensor out = run({op_, operand}, grad, reads, dtype, may_overwrite);
    if (!back.is_recorded()) return out;
    return record_derivative({op_, operand}, std::move(out), grad, reads);
  }

  static Tensor run(Formula formula, const Tensor& grad, const Reads& reads, DType dtype,
                    bool may_overwrite) {
    MapInputs inputs;
    for (const Operand& read : reads) {
      inputs.push_back({read.defined() ? &read : nullptr, read.scalar});
      // The forward pass's layout is the one that the ops before this one want.
      if (read.defined() && read.shape == grad.shape && !same_layout(read, grad)) {
        may_overwrite = false;
      }
    }
    inputs.push_back({&grad});
    Tensor out = may_overwrite ? grad : empty_after(inputs, grad.shape, dtype, grad.backend());
    if (may_overwrite) out.storage.note_write();
    std::rotate(inputs.begin(), inputs.end() - 1, inputs.end());
    out.backend().run(family::Map{formula, compute_type(dtype), out, inputs});
    return out;
  }

  // The kernel has given the gradient its value. Its own gradient comes from the same formula,
  // evaluated as ops.
  static Value record_derivative(Formula formula, Tensor out, const Value& grad,
                                 const Reads& reads) {
    std::vector<Value> inputs{grad};
    for (const Operand& read : reads) {
      inputs.push_back(
          read.defined() ? Value(read)
                         : Value(full({}, read.scalar, compute_type(grad.dtype), grad.backend())));
    }
    const auto in_ops = [formula](Values given) { return derivative_in_ops(formula, given); };
    return record_composite({std::move(out)}, inputs, as_composite(in_ops))[0];
  }

  int op_;
  std::array<Scalar, math::kMaxOperands> constants_;
};

}  // namespace

Tensor empty_after(const MapInputs& inputs, const Dims& shape, DType dtype, Backend& backend) {
  for (const MapInput& input : inputs) {
    if (input.tensor != nullptr && input.tensor->shape == shape && !input.tensor->overlaps()) {
      return empty_like(*input.tensor, dtype);
    }
  }
  return empty(shape, dtype, backend);
}

Value record_pointwise(int op, std::span<const Operand* const> operands, const MapInputs& inputs,
                       Tensor&& result) {
  const math::Rule& rule = math::kPointwise.rules[op];
  unsigned reads = 0;
  bool is_recorded = false;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (!operands[i]->tracked() || rule.reads[i] == math::kNoGradient) continue;
    is_recorded = true;
    reads |= rule.reads[i];
  }
  if (!is_recorded) return std::move(result);

  InlineVector<Value, math::kMaxOperands> without_gradient;
  InlineVector<Source, math::kMaxOperands> sources;
  for (int i = 0; i < inputs.size(); ++i) {
    const Value* operand = operands[i];
    if (rule.reads[i] == math::kNoGradient && inputs[i].tensor != nullptr) {
      operand = &without_gradient.emplace_back(*inputs[i].tensor);
    }
    sources.push_back(saved(*operand, (reads >> i & 1) != 0));
  }
  return make_node(std::move(result), sources, PointwiseBackward(op, inputs),
                   (reads & math::kResult) != 0 ? Saves::kResult : Saves::kInputsOnly);
}

}  // namespace tn
