// Attaches a gradient to an op's result. Nothing is kept unless some input is tracked, and the
// dispatcher hands out tracked inputs only when the caller asked to record.
//
//   return record(y, {saved(x), bias}, [](Backward& back) {
//     if (back.needs(0)) back.set(0, back.grad * back.input(0));
//     back.set(1, back.grad);
//   });
#pragma once

#include <algorithm>
#include <concepts>
#include <initializer_list>

#include "autograd/backward.h"

namespace tn {

// An input of an op, and whether the backward function reads it.
struct Source {
  Source(const Value& value, bool is_saved = false)  // NOLINT(google-explicit-constructor)
      : value(&value), is_saved(is_saved) {}

  const Value* value;
  bool is_saved;
};
using Sources = std::span<const Source>;

// An array that has no gradient, such as indices, is saved as one more input.
inline Source saved(const Value& input, bool is_read = true) { return {input, is_read}; }
std::vector<Source> sources_of(Values inputs, bool are_saved);

enum class Saves { kInputsOnly, kResult };

inline bool any_tracked(Sources inputs) {
  return std::ranges::any_of(inputs, [](const Source& input) { return input.value->tracked(); });
}

// Makes a node whether or not an input is tracked.
Value make_node(Tensor result, Sources inputs, BackwardFunction backward,
                Saves saves = Saves::kInputsOnly);

template <class Function>
Value record(Tensor result, Sources inputs, Function backward, Saves saves = Saves::kInputsOnly) {
  if (!is_inexact(result.dtype) || !any_tracked(inputs)) return result;
  return make_node(std::move(result), inputs, std::move(backward), saves);
}

template <class Function>
Value record(Tensor result, std::initializer_list<Source> inputs, Function backward,
             Saves saves = Saves::kInputsOnly) {
  return record(std::move(result), Sources(inputs), std::move(backward), saves);
}

// For an op with several results, whose backward function reads Backward::grads.
std::vector<Value> record_jointly(std::vector<Value> results, Sources inputs,
                                  BackwardFunction backward, Saves saves = Saves::kInputsOnly);

// The same for views of `whole`, whose backward function saves nothing. A pass through one piece
// leaves the others' history whole.
std::vector<Value> record_pieces(std::vector<Value> pieces, const Value& whole,
                                 BackwardFunction backward);

// For an op that is linear in its one input: `transpose(grad)` gives that input's gradient.
template <class Transpose>
  requires std::same_as<std::invoke_result_t<Transpose, Value>, Value>
Value record_linear(Tensor result, const Value& input, Transpose transpose) {
  return record(std::move(result), {input}, [transpose = std::move(transpose)](Backward& back) {
    back.set(0, transpose(std::move(back.grad)));
  });
}

// For a broadcast, a cast or a transfer, which the backward walk undoes by itself.
inline Value record_conversion(Tensor result, const Value& input) {
  return record_linear(std::move(result), input, [](Value grad) { return grad; });
}

// A tracked value whose history starts here, unless it has one.
Value tracked_anyway(const Value& value);

// `result`, which depends on `inputs` but cannot be differentiated. A pass that tries to fails.
Value without_derivative(Tensor result, const std::vector<Source>& inputs, std::string reason);

// That reason for the gradient of an op that has no second derivative.
inline constexpr const char* kNoSecondDerivative = "this op can be differentiated only once";

}  // namespace tn
