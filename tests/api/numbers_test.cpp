// Promotion, rounding, the ends of the integer ranges, and long sums.
#include <cmath>
#include <cstring>

#include "ops/reference/lanes.h"
#include "support/checks.h"

namespace tenon::test {
namespace {

constexpr tn_dtype b1 = TN_BOOL, u8 = TN_UINT8, i8 = TN_INT8, i16 = TN_INT16, i32 = TN_INT32,
                   i64 = TN_INT64, f16 = TN_FLOAT16, b16 = TN_BFLOAT16, f32 = TN_FLOAT32,
                   f64 = TN_FLOAT64;
constexpr tn_dtype kOrder[] = {b1, u8, i8, i32, i64, f16, b16, f32, f64};
using PromotionTable = tn_dtype[9][9];

std::string dtype_of(const Array& array) { return tn_dtype_name(array.info().dtype); }

void check_promotion(const Shape& row_shape, const Shape& column_shape,
                     const PromotionTable& table) {
  for (size_t row = 0; row < std::size(kOrder); ++row) {
    for (size_t column = 0; column < std::size(kOrder); ++column) {
      const Array a(filled(kOrder[row], row_shape, 1));
      const Array b(filled(kOrder[column], column_shape, 1));
      INFO(dtype_of(a) << to_text(row_shape) << " with " << dtype_of(b) << to_text(column_shape));
      const Tensor expected = filled(table[row][column], row_shape, 1);
      CHECK_MATCHES(call("multiply", {a, b}), expected);
      CHECK_MATCHES(call("multiply", {b, a}), expected);
    }
  }
}

ENGINE_TEST("arrays promote as in torch.promote_types", "[numbers]") {
  // clang-format off
  constexpr PromotionTable kTable = {
      {b1,  u8,  i8,  i32, i64, f16, b16, f32, f64},
      {u8,  u8,  i16, i32, i64, f16, b16, f32, f64},
      {i8,  i16, i8,  i32, i64, f16, b16, f32, f64},
      {i32, i32, i32, i32, i64, f16, b16, f32, f64},
      {i64, i64, i64, i64, i64, f16, b16, f32, f64},
      {f16, f16, f16, f16, f16, f16, f32, f32, f64},
      {b16, b16, b16, b16, b16, f32, b16, f32, f64},
      {f32, f32, f32, f32, f32, f32, f32, f32, f64},
      {f64, f64, f64, f64, f64, f64, f64, f64, f64}};
  // clang-format on
  check_promotion({2}, {2}, kTable);
  check_promotion({}, {}, kTable);
}

ENGINE_TEST("a rank-0 array widens another only across kinds", "[numbers]") {
  // clang-format off
  constexpr PromotionTable kTable = {
      {b1,  u8,  i8,  i32, i64, f16, b16, f32, f64},
      {u8,  u8,  u8,  u8,  u8,  f16, b16, f32, f64},
      {i8,  i8,  i8,  i8,  i8,  f16, b16, f32, f64},
      {i32, i32, i32, i32, i32, f16, b16, f32, f64},
      {i64, i64, i64, i64, i64, f16, b16, f32, f64},
      {f16, f16, f16, f16, f16, f16, f16, f16, f16},
      {b16, b16, b16, b16, b16, b16, b16, b16, b16},
      {f32, f32, f32, f32, f32, f32, f32, f32, f32},
      {f64, f64, f64, f64, f64, f64, f64, f64, f64}};
  // clang-format on
  check_promotion({2}, {}, kTable);
}

ENGINE_TEST("a scalar widens an array only across kinds", "[numbers]") {
  constexpr tn_dtype kWithInteger[] = {i64, u8, i8, i32, i64, f16, b16, f32, f64};
  constexpr tn_dtype kWithReal[] = {f32, f32, f32, f32, f32, f16, b16, f32, f64};
  for (const Shape& shape : {Shape{2}, Shape{}}) {
    for (size_t i = 0; i < std::size(kOrder); ++i) {
      const Array x(filled(kOrder[i], shape, 1));
      CHECK_MATCHES(call("multiply", {x, true}), filled(kOrder[i], shape, 1));
      CHECK_MATCHES(call("multiply", {x, 3}), filled(kWithInteger[i], shape, 3));
      CHECK_MATCHES(call("multiply", {1.5, x}), filled(kWithReal[i], shape, 1.5));
    }
  }
}

ENGINE_TEST("a scalar is not first squeezed into a narrow dtype", "[numbers]") {
  CHECK_VALUES(call("multiply", {vector_of({1}, f64), 0.1}), 0.1);
  CHECK_VALUES(call("multiply", {vector_of({0.25}, f16), 131072.0}), 32768);
  CHECK_VALUES(call("equal", {vector_of({0, 255}, u8), 256}), 0, 0);
  CHECK_VALUES(call("greater", {vector_of({0, 255}, u8), -1}), 1, 1);
  CHECK_VALUES(call("less", {vector_of({1, 2}, i32), 1.5}), 1, 0);
}

Array array_of_bytes(tn_dtype dtype, const void* data, int64_t count) {
  tn_array handle = 0;
  ok(tn_array_create(dtype, &count, 1, data, count * tn_dtype_size(dtype), TN_CPU, &handle));
  return Array(handle);
}

ENGINE_TEST("the tests' own 16-bit formats match known values", "[numbers]") {
  const auto value_of = [](tn_dtype dtype, uint16_t bits) { return decode(dtype, &bits); };
  CHECK(value_of(f16, 0x3c00) == 1);
  CHECK(value_of(f16, 0x7bff) == 65504);
  CHECK(value_of(f16, 0x8001) == -0x1p-24);
  CHECK(value_of(f16, 0xfc00) == -kInfinity);
  CHECK(value_of(b16, 0x4049) == 3.140625);
  CHECK(value_of(b16, 0x0001) == 0x1p-133);
  CHECK(convert(f16, 2049) == 2048);
  CHECK(convert(f16, 2051) == 2052);
  CHECK(convert(f16, 65520) == kInfinity);
}

/// Each finite value, the midpoint above it, and the `wide` numbers on both sides of that midpoint.
Values rounding_boundaries(tn_dtype narrow, tn_dtype wide) {
  Values values{kNaN, kInfinity, -kInfinity, format_of(wide).largest(),
                format_of(wide).smallest_normal()};
  for (uint16_t bits = 0; std::isfinite(decode(narrow, &bits)); ++bits) {
    const uint16_t next = bits + 1;
    const double value = decode(narrow, &bits);
    const double above =
        std::fmin(decode(narrow, &next), std::ldexp(2, format_of(narrow).max_exponent));
    const double middle = (value + above) / 2;
    const double nudge =
        std::ldexp(format_of(wide).epsilon(),
                   std::ilogb(std::fmax(middle, format_of(wide).smallest_normal())));
    for (const double size : {value, middle - nudge, middle, middle + nudge}) {
      values.push_back(size);
      values.push_back(-size);
    }
  }
  return values;
}

ENGINE_TEST("every 16-bit float widens exactly, and narrowing rounds to nearest even",
            "[numbers]") {
  std::vector<uint16_t> patterns(1 << 16);
  for (size_t i = 0; i < patterns.size(); ++i) patterns[i] = static_cast<uint16_t>(i);
  for (const tn_dtype narrow : {f16, b16}) {
    const Array every = array_of_bytes(narrow, patterns.data(), std::ssize(patterns));
    CHECK(std::memcmp(every.bytes().data(), patterns.data(), 2 * patterns.size()) == 0);
    for (const tn_dtype wide : {f32, f64}) {
      const Values values = rounding_boundaries(narrow, wide);
      const Tensor boundaries{wide, {std::ssize(values)}, values};
      for (const Target& target : all_targets()) {
        INFO(target.name << ", " << tn_dtype_name(narrow) << " and " << tn_dtype_name(wide));
        target.select();
        const Array placed = call("to_device", {every, tn_arg_device(target.device)});
        CHECK_MATCHES(call("astype", {placed, tn_arg_dtype(wide)}), cast(every.read(), wide));
        CHECK_MATCHES(call("astype", {Array(boundaries, target.device), tn_arg_dtype(narrow)}),
                      cast(boundaries, narrow));
      }
    }
  }
}

Ints exact_values(const Array& array) {
  Ints values(size_of(array.shape()));
  ok(tn_array_read(array.handle(), values.data(), std::ssize(values) * 8));
  return values;
}

void check_exact(const char* op, const Args& args, const Ints& expected) {
  INFO(op);
  CHECK(to_text(exact_values(call(op, args))) == to_text(expected));
}

ENGINE_TEST("int64 arithmetic is exact past 2^53, and wraps at the ends", "[numbers]") {
  constexpr int64_t kOdd = (int64_t{1} << 53) + 1;
  const Ints values{INT64_MIN, INT64_MAX, kOdd};
  for (const Target& target : all_targets()) {
    INFO(target.name);
    target.select();
    const Arg device = tn_arg_device(target.device);
    const Array x = call("to_device", {array_of_bytes(i64, values.data(), 3), device});
    check_exact("add", {x, 1}, {INT64_MIN + 1, INT64_MIN, kOdd + 1});
    check_exact("subtract", {x, kOdd}, {INT64_MAX - kOdd + 1, INT64_MAX - kOdd, 0});
    check_exact("multiply", {x, 3}, {INT64_MIN, INT64_MAX - 2, 3 * kOdd});
    check_exact("negative", {x}, {INT64_MIN, -INT64_MAX, -kOdd});
    check_exact("abs", {x}, values);
    check_exact("round", {x}, values);
    check_exact("remainder", {x, -1}, {0, 0, 0});
    check_exact("remainder", {x, 10}, {2, 7, 3});
    check_exact("fmod", {x, -1}, {0, 0, 0});
    check_exact("fmod", {x, 10}, {-8, 7, 3});
    for (const char* op : {"floor_divide", "trunc_divide"}) {
      check_exact(op, {x, -1}, {INT64_MIN, -INT64_MAX, -kOdd});
      check_exact(op, {x, 0}, {0, 0, 0});
    }
    check_exact("floor_divide", {x, 3}, {INT64_MIN / 3 - 1, INT64_MAX / 3, kOdd / 3});
    check_exact("trunc_divide", {x, 3}, {INT64_MIN / 3, INT64_MAX / 3, kOdd / 3});
    check_exact("bitwise_xor", {x, 1}, {INT64_MIN + 1, INT64_MAX - 1, kOdd - 1});
    check_exact("left_shift", {x, 63}, {0, INT64_MIN, INT64_MIN});
    check_exact("right_shift", {x, 64}, {-1, 0, 0});
    check_exact("power", {-1, x}, {1, -1, -1});
    check_exact("maximum", {x, kOdd - 1}, {kOdd - 1, INT64_MAX, kOdd});
    check_exact("sum", {x}, {kOdd - 1});
    check_exact("max", {x}, {INT64_MAX});
    check_exact("min", {x}, {INT64_MIN});
    check_exact("full", {Ints{1}, kOdd, tn_arg_dtype(i64), device}, {kOdd});
    check_exact("arange", {kOdd, kOdd + 2, 1, tn_arg_none(), device}, {kOdd, kOdd + 1});
    check_exact("arange", {INT64_MIN, INT64_MAX, INT64_MAX, tn_arg_none(), device},
                {INT64_MIN, -1, INT64_MAX - 1});
    check_exact("matmul", {x, Array({i64, {3}, {0, 0, 3}}, target.device)}, {3 * kOdd});
    CHECK_VALUES(call("equal", {x, kOdd - 1}), 0, 0, 0);
    CHECK_VALUES(call("astype", {x, tn_arg_dtype(i32)}), 0, -1, 1);
  }
}

ENGINE_TEST("any byte but zero is true, and reads back as one", "[numbers]") {
  const uint8_t bytes[] = {0, 1, 2, 255};
  const Array flags = array_of_bytes(b1, bytes, 4);
  CHECK_VALUES(flags, 0, 1, 1, 1);
  CHECK_VALUES(call("sum", {flags}), 3);
  ok(tn_array_write(flags.handle(), bytes, 4));
  CHECK_VALUES(call("equal", {flags, true}), 0, 1, 1, 1);
}

ENGINE_TEST("a float32 sum of millions keeps its accuracy along any axis", "[numbers]") {
  // A running float32 total of these is off by thousands of ulps.
  constexpr int64_t kLength = 3'000'017;
  constexpr double kUlps = 4;
  Random random("long sums");
  const Tensor x = uniform(random, {kLength}, 0.1, 0.11);
  const double sum = total(x.values);
  for (const Target& target : all_targets()) {
    INFO(target.name);
    target.select();
    const Array row(x, target.device);
    const Array column = call("expand_dims", {row, 1});
    CHECK_MATCHES(call("sum", {row}), filled(f32, {}, sum), kUlps);
    CHECK_MATCHES(call("mean", {call("flip", {row})}), filled(f32, {}, sum / kLength), kUlps);
    CHECK_MATCHES(call("sum", {call("concatenate", {Handles(2, column.handle()), 1}), 0}),
                  filled(f32, {2}, sum), kUlps);
    const Array tenth(filled(f32, {}, 0.1F), target.device);
    CHECK_MATCHES(call("sum", {call("broadcast_to", {tenth, Ints{kLength}})}),
                  filled(f32, {}, double{0.1F} * kLength), kUlps);
  }
}

ENGINE_TEST("special functions match known values", "[numbers]") {
  // From SciPy 1.14.
  CHECK_MATCHES(
      call("erfinv", {vector_of({1e-300, 0.5, -0.999, 1 - 0x1p-53}, f64)}),
      Tensor{f64,
             {4},
             {8.86226925452758e-301, 0.4769362762044699, -2.326753765513524, 5.8635847487551676}},
      4);
  const Array x = vector_of({1e-3, 1, 15.5, 1e6, -2.5}, f64);
  x.require_grad();
  record("gammaln", {x}).backward();
  CHECK_MATCHES(x.grad(),
                Tensor{f64,
                       {5},
                       {-1000.5755719318103, -0.5772156649015329, 2.7082352425903653,
                        13.81551005796419, 1.1031566406452433}},
                16);
}

ENGINE_TEST("16-bit floats are summed in wider arithmetic", "[numbers]") {
  for (const tn_dtype dtype : {f16, b16}) {
    const Array ones(filled(dtype, {8192}, 1));
    CHECK_VALUES(call("sum", {ones}), 8192);
    CHECK_VALUES(call("matmul", {ones, ones}), 8192);
    CHECK_VALUES(call("mean", {Array(filled(dtype, {8192}, 1024))}), 1024);
  }
}

}  // namespace
}  // namespace tenon::test
