// How the C++ type of a parameter or result maps to a schema's kinds, so that an op is a plain
// function and its schema cannot disagree with it.
#pragma once

#include <optional>

#include "array/device_table.h"
#include "dispatch/op.h"

namespace tn {

// An array that the op writes; null if it is optional and was left out.
using Written = Tensor*;

template <class T>
struct Binding;

#define TN_BINDING(Type, kind, expression)                      \
  template <>                                                   \
  struct Binding<Type> {                                        \
    static constexpr Kind kKind = Kind::kind;                   \
    static Type from(const Input& input) {                      \
      [[maybe_unused]] const Argument& given = *input.argument; \
      return expression;                                        \
    }                                                           \
  }

// An optional array that was left out is undefined.
TN_BINDING(const Value&, kArray, input.operand);
TN_BINDING(const Target&, kArray, input.operand);
TN_BINDING(Written, kArray, input.written);
TN_BINDING(const Operand&, kOperand, input.operand);
TN_BINDING(Values, kArrays, input.values);
TN_BINDING(Scalar, kScalar, given.scalar());
TN_BINDING(int64_t, kInt, given.integer);
TN_BINDING(double, kFloat, given.scalar().real());
TN_BINDING(bool, kBool, given.integer != 0);
TN_BINDING(Ints, kInts, given.kind == Kind::kInt ? Ints(&given.integer, 1) : given.integers);
TN_BINDING(std::span<const double>, kFloats,
           given.kind == Kind::kFloat ? std::span(&given.real, 1) : given.reals);
TN_BINDING(std::string_view, kString, given.text);
TN_BINDING(DType, kDType, to_dtype(given.integer));
TN_BINDING(Backend&, kDevice, backend_for(Device::from_code(given.integer)));
TN_BINDING(Generator&, kGenerator, given.generator ? *given.generator : default_generator());

#undef TN_BINDING

template <class T>
struct Binding<std::optional<T>> {
  static constexpr Kind kKind = Binding<T>::kKind;
  static std::optional<T> from(const Input& input) {
    if (input.argument->kind == Kind::kNone) return std::nullopt;
    return Binding<T>::from(input);
  }
};

template <class Result>
inline constexpr int kResultCount = kVariadic;
template <>
inline constexpr int kResultCount<void> = 0;
template <>
inline constexpr int kResultCount<Value> = 1;
template <size_t kCount>
inline constexpr int kResultCount<std::array<Value, kCount>> = kCount;

template <class Result, class... Params, size_t... kIndex>
void call_bound(Result (*function)(Params...), const Input* inputs, Results& results,
                std::index_sequence<kIndex...> /*indices*/) {
  const auto call = [&] { return function(Binding<Params>::from(inputs[kIndex])...); };
  if constexpr (std::is_void_v<Result>) {
    call();
  } else if constexpr (std::is_same_v<Result, Value>) {
    results.add(call());
  } else {
    for (Value& value : call()) results.add(std::move(value));
  }
}

}  // namespace tn
