/*
 * Short calls in a scope, for C11 and for C++11. Everything here is inline, on top of tenon.h.
 * SPDX-License-Identifier: Apache-2.0
 *
 *   tn_scope scope = tn_scope_open(0);
 *   tn_array rows = TN_OP(scope, "sum", TN_OP(scope, "multiply", x, 0.5), TN_NAMED("axes", 1));
 *   if (tn_scope_close(scope) != TN_OK) puts(tn_last_error());
 *
 * An argument may be an array, a number, a bool, a string or any tn_arg. A tn_array is a uint64_t,
 * and so is a size_t on most systems: cast a size to int64_t before you pass it.
 */
#ifndef TENON_CALL_H
#define TENON_CALL_H

#include <math.h>
#include <stddef.h>

#include "tenon/tenon.h"

/** Runs an op that has one result, and gives that, or 0 if the scope has failed. */
#define TN_OP(scope, name, ...) tn_scope_op(scope, name, TN_VALUES(__VA_ARGS__))

/** Stands for `args, n_args`, like TN_ARGS, but takes up to 24 plain values and names. */
#define TN_VALUES(...) TN_VALUES_OF(TN_COUNT(__VA_ARGS__), __VA_ARGS__)

/** An argument by name: TN_NAMED("keepdims", 1). */
#define TN_NAMED(name, value) tn_arg_name(name), value

/** Stands for `shape, rank`: TN_SHAPE(2, 3). */
#define TN_SHAPE(...) TN_LIST(int64_t, __VA_ARGS__), TN_COUNT(__VA_ARGS__)

/** Copies a float, double or integer buffer that fills the shape to a new array on the CPU. */
#define TN_ARRAY(scope, data, ...) \
  tn_scope_array(scope, TN_DTYPE(data), data, TN_SHAPE(__VA_ARGS__))

/** Reads an array of exactly `count` elements into a buffer, whose type must match the dtype. */
#define TN_READ(array, data, count) \
  tn_array_read_checked(array, TN_DTYPE(data), data, (int64_t)(count) * (int64_t)sizeof *(data))

/** The function behind TN_OP. */
static inline tn_array tn_scope_op(tn_scope scope, const char* name, const tn_arg* args,
                                   int32_t n_args) {
  tn_array result = 0;
  tn_scope_call(scope, name, 0, args, n_args, &result, 1);
  return result;
}

/** The function behind TN_ARRAY. */
static inline tn_array tn_scope_array(tn_scope scope, tn_dtype dtype, const void* data,
                                      const int64_t* shape, int32_t rank) {
  tn_array result = 0;
  /* This wraps around only for a shape that tn_array_create() refuses. */
  uint64_t bytes = (uint64_t)tn_dtype_size(dtype);
  for (int32_t axis = 0; shape && axis < rank; ++axis) bytes *= (uint64_t)shape[axis];
  tn_scope_check(scope, tn_array_create(dtype, shape, rank, data, (int64_t)bytes, TN_CPU, &result));
  return tn_scope_adopt(scope, result);
}

/** The value of a real array that has one element, or NaN if the scope has failed. */
static inline double tn_scope_item(tn_scope scope, tn_array array) {
  double value = 0;
  const tn_arg args[] = {tn_arg_array(array), tn_arg_dtype(TN_FLOAT64)};
  const tn_status status = tn_array_read(tn_scope_op(scope, "astype", args, 2), &value, 8);
  return tn_scope_check(scope, status) == TN_OK ? value : (double)NAN;
}

/* ---- The rest only serves the macros above ------------------------------------------------- */

#ifdef __cplusplus

#include <type_traits>

inline tn_arg tn_arg_from(tn_arg value) { return value; }
inline tn_arg tn_arg_from(tn_array value) { return tn_arg_array(value); }
inline tn_arg tn_arg_from(bool value) { return tn_arg_bool(value ? 1 : 0); }
inline tn_arg tn_arg_from(const char* value) { return tn_arg_string(value); }
template <class T, class = typename std::enable_if<std::is_arithmetic<T>::value ||
                                                   std::is_enum<T>::value>::type>
tn_arg tn_arg_from(T value) {
  return std::is_floating_point<T>::value ? tn_arg_float(static_cast<double>(value))
                                          : tn_arg_int(static_cast<int64_t>(value));
}

constexpr tn_dtype tn_dtype_at(const float*) { return TN_FLOAT32; }
constexpr tn_dtype tn_dtype_at(const double*) { return TN_FLOAT64; }
constexpr tn_dtype tn_dtype_at(const bool*) { return TN_BOOL; }
constexpr tn_dtype tn_dtype_at(const int8_t*) { return TN_INT8; }
constexpr tn_dtype tn_dtype_at(const int16_t*) { return TN_INT16; }
constexpr tn_dtype tn_dtype_at(const int32_t*) { return TN_INT32; }
constexpr tn_dtype tn_dtype_at(const int64_t*) { return TN_INT64; }
constexpr tn_dtype tn_dtype_at(const uint8_t*) { return TN_UINT8; }
constexpr tn_dtype tn_dtype_at(const uint16_t*) { return TN_UINT16; }
constexpr tn_dtype tn_dtype_at(const uint32_t*) { return TN_UINT32; }
constexpr tn_dtype tn_dtype_at(const uint64_t*) { return TN_UINT64; }

#define TN_ARG(value) tn_arg_from(value)
#define TN_DTYPE(data) tn_dtype_at(data)
#define TN_LIST(type, ...) tenon_detail::list<type>(__VA_ARGS__).data()

#else

static inline tn_arg tn_arg_itself(tn_arg value) { return value; }

/* clang-format off */
#define TN_ARG(value)                                                                \
  _Generic((value), tn_arg: tn_arg_itself, tn_array: tn_arg_array, _Bool: tn_arg_bool, \
           float: tn_arg_float, double: tn_arg_float, long double: tn_arg_float,     \
           char*: tn_arg_string, const char*: tn_arg_string, default: tn_arg_int)(value)
#define TN_DTYPE(data)                                                                     \
  _Generic(*(data), float: TN_FLOAT32, double: TN_FLOAT64, _Bool: TN_BOOL, int8_t: TN_INT8, \
           int16_t: TN_INT16, int32_t: TN_INT32, int64_t: TN_INT64, uint8_t: TN_UINT8,     \
           uint16_t: TN_UINT16, uint32_t: TN_UINT32, uint64_t: TN_UINT64)
/* clang-format on */
#define TN_LIST(type, ...) ((const type[]){__VA_ARGS__})

#endif

/* The middle step turns `count` into digits before they are pasted. */
#define TN_VALUES_OF(count, ...) TN_VALUES_PASTED(count, __VA_ARGS__)
#define TN_VALUES_PASTED(count, ...) TN_LIST(tn_arg, TN_EACH_##count(__VA_ARGS__)), count

#define TN_COUNT(...)                                                                             \
  TN_25TH(__VA_ARGS__, 24, 23, 22, 21, 20, 19, 18, 17, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, \
          4, 3, 2, 1, 0)
#define TN_25TH(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, y, ...) y

#define TN_EACH_1(first) TN_ARG(first)
#define TN_EACH_2(first, ...) TN_ARG(first), TN_EACH_1(__VA_ARGS__)
#define TN_EACH_3(first, ...) TN_ARG(first), TN_EACH_2(__VA_ARGS__)
#define TN_EACH_4(first, ...) TN_ARG(first), TN_EACH_3(__VA_ARGS__)
#define TN_EACH_5(first, ...) TN_ARG(first), TN_EACH_4(__VA_ARGS__)
#define TN_EACH_6(first, ...) TN_ARG(first), TN_EACH_5(__VA_ARGS__)
#define TN_EACH_7(first, ...) TN_ARG(first), TN_EACH_6(__VA_ARGS__)
#define TN_EACH_8(first, ...) TN_ARG(first), TN_EACH_7(__VA_ARGS__)
#define TN_EACH_9(first, ...) TN_ARG(first), TN_EACH_8(__VA_ARGS__)
#define TN_EACH_10(first, ...) TN_ARG(first), TN_EACH_9(__VA_ARGS__)
#define TN_EACH_11(first, ...) TN_ARG(first), TN_EACH_10(__VA_ARGS__)
#define TN_EACH_12(first, ...) TN_ARG(first), TN_EACH_11(__VA_ARGS__)
#define TN_EACH_13(first, ...) TN_ARG(first), TN_EACH_12(__VA_ARGS__)
#define TN_EACH_14(first, ...) TN_ARG(first), TN_EACH_13(__VA_ARGS__)
#define TN_EACH_15(first, ...) TN_ARG(first), TN_EACH_14(__VA_ARGS__)
#define TN_EACH_16(first, ...) TN_ARG(first), TN_EACH_15(__VA_ARGS__)
#define TN_EACH_17(first, ...) TN_ARG(first), TN_EACH_16(__VA_ARGS__)
#define TN_EACH_18(first, ...) TN_ARG(first), TN_EACH_17(__VA_ARGS__)
#define TN_EACH_19(first, ...) TN_ARG(first), TN_EACH_18(__VA_ARGS__)
#define TN_EACH_20(first, ...) TN_ARG(first), TN_EACH_19(__VA_ARGS__)
#define TN_EACH_21(first, ...) TN_ARG(first), TN_EACH_20(__VA_ARGS__)
#define TN_EACH_22(first, ...) TN_ARG(first), TN_EACH_21(__VA_ARGS__)
#define TN_EACH_23(first, ...) TN_ARG(first), TN_EACH_22(__VA_ARGS__)
#define TN_EACH_24(first, ...) TN_ARG(first), TN_EACH_23(__VA_ARGS__)

#endif /* TENON_CALL_H */
