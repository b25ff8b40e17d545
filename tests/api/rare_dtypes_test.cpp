// What the op table's float64 references cannot hold: the upper half of uint64, and imaginary
// parts.
#include <array>
#include <cstring>

#include "support/checks.h"

namespace tenon::test {
namespace {

using Naturals = std::vector<uint64_t>;
using Parts = std::vector<float>;

constexpr uint64_t kHalf = uint64_t{1} << 63;

template <class T>
Array array_of(tn_dtype dtype, const std::vector<T>& data, tn_device device = TN_CPU) {
  const auto bytes = static_cast<int64_t>(data.size() * sizeof(T));
  const int64_t count = bytes / tn_dtype_size(dtype);
  tn_array handle = 0;
  ok(tn_array_create(dtype, &count, 1, data.data(), bytes, device, &handle));
  return Array(handle);
}

template <class T>
void check_holds(const Array& array, tn_dtype dtype, const std::vector<T>& expected) {
  const Bytes bytes = array.bytes();
  std::vector<T> actual(bytes.size() / sizeof(T));
  std::memcpy(actual.data(), bytes.data(), bytes.size());
  CHECK(array.info().dtype == dtype);
  CHECK(actual == expected);
}

void check_naturals(const char* op, const Args& args, const Naturals& expected) {
  INFO(op);
  check_holds(call(op, args), TN_UINT64, expected);
}

void check_parts(const char* op, const Args& args, const Parts& expected) {
  INFO(op);
  check_holds(call(op, args), TN_COMPLEX64, expected);
}

std::string formatted(const Array& array) {
  std::array<char, 128> text{};
  ok(tn_array_format(array.handle(), text.data(), text.size(), nullptr));
  return text.data();
}

ENGINE_TEST("integers promote as in numpy.promote_types", "[numbers]") {
  constexpr tn_dtype i8 = TN_INT8, i16 = TN_INT16, i32 = TN_INT32, i64 = TN_INT64, u8 = TN_UINT8,
                     u16 = TN_UINT16, u32 = TN_UINT32, u64 = TN_UINT64, f64 = TN_FLOAT64;
  constexpr tn_dtype kOrder[] = {i8, i16, i32, i64, u8, u16, u32, u64};
  // clang-format off
  constexpr tn_dtype kTable[8][8] = {
      {i8,  i16, i32, i64, i16, i32, i64, f64},
      {i16, i16, i32, i64, i16, i32, i64, f64},
      {i32, i32, i32, i64, i32, i32, i64, f64},
      {i64, i64, i64, i64, i64, i64, i64, f64},
      {i16, i16, i32, i64, u8,  u16, u32, u64},
      {i32, i32, i32, i64, u16, u16, u32, u64},
      {i64, i64, i64, i64, u32, u32, u32, u64},
      {f64, f64, f64, f64, u64, u64, u64, u64}};
  // clang-format on
  for (size_t row = 0; row < std::size(kOrder); ++row) {
    for (size_t column = 0; column < std::size(kOrder); ++column) {
      CHECK_MATCHES(call("add", {vector_of({1}, kOrder[row]), vector_of({2}, kOrder[column])}),
                    filled(kTable[row][column], {1}, 3));
    }
  }
}

ENGINE_TEST("the narrower new integers reach the ends of their ranges, and wrap", "[numbers]") {
  for (const Target& target : all_targets()) {
    target.select();
    CHECK_VALUES(call("add", {Array({TN_INT16, {2}, {-32768, 32767}}, target.device), 1}), -32767,
                 -32768);
    CHECK_VALUES(call("add", {Array({TN_UINT16, {2}, {65534, 65535}}, target.device), 1}), 65535,
                 0);
    const Array wide({TN_UINT32, {2}, {1, 0x1p32 - 1}}, target.device);
    CHECK_VALUES(call("square", {wide}), 1, 1);
    CHECK_VALUES(call("greater", {wide, 2}), 0, 1);
    CHECK_VALUES(call("sum", {wide}), 0x1p32);
  }
  CHECK_FAILS(attempt("full", {Ints{1}, 65536, tn_arg_dtype(TN_UINT16)}), TN_ERROR_ARGUMENT,
              "65536", "uint16");
}

ENGINE_TEST("uint64 keeps its order and its size above 2^63", "[numbers]") {
  const Naturals values{kHalf + 1, 5, UINT64_MAX, kHalf - 1};
  for (const Target& target : all_targets()) {
    INFO(target.name);
    target.select();
    const Array x = array_of(TN_UINT64, values, target.device);
    const Array half = array_of(TN_UINT64, Naturals{kHalf}, target.device);
    CHECK_VALUES(call("greater", {x, half}), 1, 0, 1, 0);
    CHECK_VALUES(call("less_equal", {x, 5}), 0, 1, 0, 0);
    CHECK_VALUES(call("greater", {x, Array({TN_INT8, {}, {-1}}, target.device)}), 1, 1, 1, 1);
    CHECK_VALUES(
        call("less", {Array({TN_UINT8, {1}, {7}}, target.device), call("squeeze", {half})}), 1);
    check_naturals("add", {x, 1}, {kHalf + 2, 6, 0, kHalf});
    check_naturals("maximum", {x, half}, {kHalf + 1, kHalf, UINT64_MAX, kHalf});
    check_naturals("clip", {x, 6, half}, {kHalf, 6, kHalf, kHalf - 1});
    check_naturals("abs", {x}, values);
    check_naturals("relu", {x}, values);
    check_naturals("sign", {x}, {1, 1, 1, 1});
    check_naturals("remainder", {x, 10}, {9, 5, 5, 7});
    check_naturals("remainder", {half, x}, {kHalf, 3, kHalf, 1});
    check_naturals("fmod", {half, x}, {kHalf, 3, kHalf, 1});
    check_naturals("floor_divide", {x, half}, {1, 0, 1, 0});
    check_naturals("trunc_divide", {half, x}, {0, kHalf / 5, 0, 1});
    check_naturals("bitwise_and", {x, half}, {kHalf, 0, kHalf, 0});
    check_naturals("bitwise_not", {x}, {kHalf - 2, UINT64_MAX - 5, 0, kHalf});
    check_naturals("left_shift", {x, 1}, {2, 10, UINT64_MAX - 1, UINT64_MAX - 1});
    check_naturals("right_shift", {x, 63}, {1, 0, 1, 0});
    check_naturals("right_shift", {half, x}, {0, kHalf / 32, 0, 0});
    // Odd numbers to the power 2^62 are 1, and the last factor is the inverse of 3.
    check_naturals("power", {3, x}, {3, 243, 0xAAAAAAAAAAAAAAAB, 0xAAAAAAAAAAAAAAAB});
    check_naturals("max", {x}, {UINT64_MAX});
    check_naturals("min", {x}, {5});
    check_naturals("sum", {half}, {kHalf});
    check_naturals("cumsum", {x}, {kHalf + 1, kHalf + 6, kHalf + 5, 4});
    check_naturals("sort", {x}, {5, kHalf - 1, kHalf + 1, UINT64_MAX});
    CHECK_VALUES(call("argmax", {x}), 2);
    CHECK_VALUES(call("argmin", {x}), 1);
    CHECK_VALUES(call("mean", {x}), 0x1p63);
    CHECK_VALUES(call("median", {x}), 0x1p63);
    CHECK_VALUES(call("divide", {x, 2}), 0x1p62, 2.5, 0x1p63, 0x1p62);
    CHECK_VALUES(call("astype", {x, tn_arg_dtype(TN_FLOAT64)}), 0x1p63, 5, 0x1p64, 0x1p63);
    const Arg uint64 = tn_arg_dtype(TN_UINT64);
    check_naturals("astype",
                   {Array({TN_FLOAT32, {3}, {0x1.8p63, 0x1p70, kNaN}}, target.device), uint64},
                   {kHalf + kHalf / 2, UINT64_MAX, 0});
    check_naturals("full", {Ints{1}, 0x1p63, uint64, tn_arg_device(target.device)}, {kHalf});
    CHECK(formatted(half) == "[9223372036854775808]");
    CHECK_FAILS(attempt("greater", {x, -1}), TN_ERROR_ARGUMENT, "-1", "uint64");
  }
}

ENGINE_TEST("complex numbers are moved whole, and never silently made real", "[numbers]") {
  for (const Target& target : all_targets()) {
    INFO(target.name);
    const Array z = array_of(TN_COMPLEX64, Parts{1, -2, 3.5, 4}, target.device);
    const Array real({TN_FLOAT16, {1}, {7}}, target.device);
    const Array picks({TN_INT64, {3}, {1, 1, 0}}, target.device);
    check_parts("flip", {z}, {3.5, 4, 1, -2});
    check_parts("take", {z, picks}, {3.5, 4, 3.5, 4, 1, -2});
    check_parts("concatenate", {Handles{z.handle(), real.handle()}}, {1, -2, 3.5, 4, 7, 0});
    check_parts("set_slice", {z, 9, 1, 2}, {1, -2, 9, 0});
    check_parts("put", {z, picks, call("take", {z, picks}), true}, {2, -4, 10.5, 12});
    check_parts("sum", {z}, {4.5, 2});
    check_parts("to_device", {z, tn_arg_device(TN_CPU)}, {1, -2, 3.5, 4});
    check_parts("astype", {real, tn_arg_dtype(TN_COMPLEX64)}, {7, 0});
    CHECK(formatted(z) == "[1. -2.j, 3.5+4.j]");
    CHECK_FAILS(attempt("astype", {z, tn_arg_dtype(TN_FLOAT32)}), TN_ERROR_ARGUMENT, "imaginary");
    CHECK_FAILS(attempt("assign", {vector_of({1, 2}), z}), TN_ERROR_ARGUMENT, "imaginary");
    CHECK_FAILS(attempt("take", {real, z}), TN_ERROR_ARGUMENT, "indices", "complex64");
    CHECK_FAILS(attempt("less", {z, 1}), TN_ERROR_ARGUMENT, "less", "complex64");
  }
}

ENGINE_TEST("complex gradients add up, and reach a real array by their real part", "[autograd]") {
  for (const Target& target : all_targets()) {
    INFO(target.name);
    const Array z = array_of(TN_COMPLEX64, Parts{1, 1, 1, 1}, target.device);
    const Array real({TN_FLOAT64, {1}, {7}}, target.device);
    z.require_grad();
    real.require_grad();
    const Array repeated = record("take", {z, Array({TN_INT64, {2}, {1, 1}}, target.device)});
    const Array joined =
        record("concatenate", {Handles{z.handle(), repeated.handle(), real.handle()}});
    const Array twice = record("broadcast_to", {joined, Ints{2, 5}});
    const Array row = array_of(TN_COMPLEX64, Parts{1, 2, 3, 4, 5, 6, 7, 8, 9, 10}, target.device);
    ok(tn_backward(twice.handle(), call("broadcast_to", {row, Ints{2, 5}}).handle(),
                   TN_GRAD_REPLACE, 0));
    check_holds(z.grad(), TN_COMPLEX64, Parts{2, 4, 30, 36});
    CHECK_VALUES(real.grad(), 18);
  }
}

ENGINE_TEST("long rows of bytes meet a number, a column and each other", "[numerics]") {
  constexpr int64_t kLength = 2 * 256 + 16 + 5;
  Tensor rows = filled(TN_UINT8, {2, kLength}, 0);
  for (int64_t i = 0; i < rows.size(); ++i) rows.values[i] = static_cast<double>(i * 7 % 256);
  const Array x(rows);
  const Values tripled = call("multiply", {x, 3}).values();
  const Values lowered = call("subtract", {Array({TN_UINT8, {2, 1}, {10, 20}}), x}).values();
  const Values doubled = call("add", {x, x}).values();
  for (int64_t i = 0; i < rows.size(); ++i) {
    REQUIRE(tripled[i] == i * 21 % 256);
    REQUIRE(lowered[i] == ((i < kLength ? 10 : 20) + 256 - i * 7 % 256) % 256);
    REQUIRE(doubled[i] == i * 14 % 256);
  }
}

}  // namespace
}  // namespace tenon::test
