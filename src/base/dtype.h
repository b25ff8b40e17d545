// Element types and the rules that combine them.
#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace tn {

// Numbered as tn_dtype is.
enum class DType : int32_t {
  kFloat32,
  kFloat64,
  kFloat16,
  kUint8,
  kInt32,
  kInt8,
  kInt64,
  kBool,
  kBfloat16,
  kInt16,
  kUint16,
  kUint32,
  kUint64,
  kComplex64,
};

// In order of promotion.
enum class NumberKind : int32_t { kBool, kInteger, kFloating, kComplex };

struct DTypeTraits {
  const char* name;
  int size;
  NumberKind kind;
  int64_t lowest = 0;   // of an integer type
  int64_t highest = 0;  // that an int64 can hold too
};

inline constexpr std::array<DTypeTraits, 14> kDTypes{{
    {"float32", 4, NumberKind::kFloating},
    {"float64", 8, NumberKind::kFloating},
    {"float16", 2, NumberKind::kFloating},
    {"uint8", 1, NumberKind::kInteger, 0, UINT8_MAX},
    {"int32", 4, NumberKind::kInteger, INT32_MIN, INT32_MAX},
    {"int8", 1, NumberKind::kInteger, INT8_MIN, INT8_MAX},
    {"int64", 8, NumberKind::kInteger, INT64_MIN, INT64_MAX},
    {"bool", 1, NumberKind::kBool, 0, 1},
    {"bfloat16", 2, NumberKind::kFloating},
    {"int16", 2, NumberKind::kInteger, INT16_MIN, INT16_MAX},
    {"uint16", 2, NumberKind::kInteger, 0, UINT16_MAX},
    {"uint32", 4, NumberKind::kInteger, 0, UINT32_MAX},
    {"uint64", 8, NumberKind::kInteger, 0, INT64_MAX},
    {"complex64", 8, NumberKind::kComplex},
}};

constexpr bool is_dtype(int64_t number) { return number >= 0 && number < std::ssize(kDTypes); }
constexpr const DTypeTraits& traits(DType dtype) { return kDTypes[static_cast<size_t>(dtype)]; }
constexpr int size_of(DType dtype) { return traits(dtype).size; }
constexpr NumberKind kind_of(DType dtype) { return traits(dtype).kind; }
constexpr bool is_floating(DType dtype) { return kind_of(dtype) == NumberKind::kFloating; }
constexpr bool is_complex(DType dtype) { return kind_of(dtype) == NumberKind::kComplex; }
// Whether it can have a gradient.
constexpr bool is_inexact(DType dtype) { return kind_of(dtype) >= NumberKind::kFloating; }

// The type that arithmetic on `dtype` is done in: float32, float64 or int64. Sums and products of
// uint64 are right in int64, but comparisons are not. complex64 is returned as it is, though no
// kernel computes in it.
constexpr DType compute_type(DType dtype) {
  if (is_complex(dtype)) return dtype;
  if (!is_floating(dtype)) return DType::kInt64;
  return dtype == DType::kFloat64 ? DType::kFloat64 : DType::kFloat32;
}

[[noreturn]] void fail_to_compute_in(DType dtype);

// Calls `action` with a value of the C++ type behind a compute type.
template <class Action>
decltype(auto) with_compute_type(DType compute, Action&& action) {
  if (compute == DType::kFloat32) return action(float{});
  if (compute == DType::kFloat64) return action(double{});
  if (compute != DType::kInt64) fail_to_compute_in(compute);
  return action(int64_t{});
}

// The same for float32 and float64 alone.
template <class Action>
decltype(auto) with_floating_type(DType compute, Action&& action) {
  if (compute == DType::kFloat32) return action(float{});
  if (compute != DType::kFloat64) fail_to_compute_in(compute);
  return action(double{});
}

// The higher kind wins, as in PyTorch. Within a kind it is the narrowest type that holds both,
// which for uint64 and a signed type is float64, as in NumPy.
DType promote(DType a, DType b);

// A dtype from a caller.
DType to_dtype(int64_t number);

void append_text(std::string& out, DType dtype);

}  // namespace tn
