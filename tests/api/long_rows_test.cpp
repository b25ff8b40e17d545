// Kernels that only long rows reach, on the values that the op table is unlikely to draw.
#include <algorithm>
#include <cmath>

#include "support/checks.h"

namespace tenon::test {
namespace {

ENGINE_TEST("every byte shifts by every count", "[functions]") {
  Tensor x = filled(TN_UINT8, {256, 256});
  Tensor counts = x;
  Tensor up = x;
  Tensor down = x;
  for (int i = 0; i < x.size(); ++i) {
    const int byte = i % 256;
    const int count = i / 256;
    x.values[i] = byte;
    counts.values[i] = count;
    up.values[i] = count < 8 ? (byte << count) % 256 : 0;
    down.values[i] = count < 8 ? byte >> count : 0;
  }
  on_each_cpu_target([&] {
    const Array column = call("slice", {Array(counts), Ints{0, 0}, Ints{256, 1}});
    const Array whole(counts);
    for (const Array* by : {&whole, &column}) {
      CHECK_MATCHES(call("left_shift", {Array(x), *by}), up);
      CHECK_MATCHES(call("right_shift", {Array(x), *by}), down);
    }
  });
}

ENGINE_TEST("a quotient that rounds up to a whole number is still truncated", "[functions]") {
  Random random("near multiples");
  for (const tn_dtype dtype : {TN_FLOAT32, TN_FLOAT64}) {
    Tensor a = filled(dtype, {4099});
    Tensor b = a;
    Tensor quotients = a;
    for (int64_t i = 0; i < a.size(); ++i) {
      // Later rows mix in quotients too large for the short way.
      const double whole = std::round(std::exp2(random.real(0, i < 3000 ? 19 : 21)));
      const double bottom = convert(dtype, random.real(0.01, 9) * random.pick({-1, 1}));
      const double top = convert(dtype, whole * bottom);
      const double sign = random.pick({-1, 1});
      a.values[i] = sign * top;
      b.values[i] = bottom;
      // What fmod leaves is exact: next to nothing if `top` was rounded away from zero.
      const bool reaches = std::fabs(std::fmod(top, bottom)) < std::fabs(bottom) / 2;
      quotients.values[i] = sign * (reaches ? whole : whole - 1);
    }
    on_each_cpu_target([&] {
      CHECK_MATCHES(call("trunc_divide", {Array(a), Array(b)}), quotients);
    });
  }
}

ENGINE_TEST("an extreme is found wherever it lies in a row", "[functions]") {
  for (const tn_dtype dtype : {TN_UINT8, TN_INT32, TN_INT64, TN_FLOAT32}) {
    for (const int64_t length : {67, 131, 389}) {
      INFO(length << " of " << tn_dtype_name(dtype));
      Tensor x = filled(dtype, {length, length}, 100);
      Tensor places = filled(TN_INT64, {length});
      for (int64_t row = 0; row < length; ++row) {
        x.values[row * length + row] = 200;
        x.values[row * length + (row + 1) % length] = 7;
        places.values[row] = static_cast<double>(row);
      }
      on_each_cpu_target([&] {
        CHECK_MATCHES(call("max", {Array(x), Ints{1}}), filled(dtype, {length}, 200));
        CHECK_MATCHES(call("min", {Array(x), Ints{1}}), filled(dtype, {length}, 7));
        CHECK_MATCHES(call("argmax", {Array(x), 1}), places);
      });
    }
  }
}

ENGINE_TEST("a row of bytes that spans several blocks is summed whole", "[functions]") {
  const Tensor x = filled(TN_UINT8, {100'003}, 255);
  on_each_cpu_target([&] { CHECK_VALUES(call("sum", {Array(x)}), 25'500'765); });
}

ENGINE_TEST("a line too long for the cache is sorted, with equal keys in order", "[functions]") {
  Random random("long lines");
  for (const tn_dtype dtype : {TN_INT64, TN_FLOAT32}) {
    Tensor x = filled(dtype, {140'009});
    for (double& value : x.values)
      value = convert(dtype, std::exp2(random.real(0, 40)) * random.pick({-1, 1}));
    for (const bool descending : {false, true}) {
      Ints order = count_to(x.size());
      std::ranges::stable_sort(order, {},
                               [&](int64_t i) { return descending ? -x.values[i] : x.values[i]; });
      Values sorted;
      for (const int64_t place : order) sorted.push_back(x.values[place]);
      CHECK((call("sort", {Array(x), 0, descending}).values() == sorted));
      CHECK((call("argsort", {Array(x), 0, descending}).values() ==
             Values(order.begin(), order.end())));
    }
  }
}

ENGINE_TEST("short rows are copied to their places, across the tasks' borders", "[functions]") {
  constexpr int64_t kHeight = 67;
  constexpr int64_t kWidth = 19;
  Random random("short rows");
  const Tensor x = uniform(random, {61, kHeight, kWidth});
  Tensor padded = filled(TN_FLOAT32, {61, kHeight + 3, kWidth + 2});
  for (int64_t i = 0; i < x.size(); ++i) {
    const int64_t row = i / (kHeight * kWidth) * (kHeight + 3) + i / kWidth % kHeight + 1;
    padded.values[row * (kWidth + 2) + i % kWidth + 2] = x.values[i];
  }
  CHECK_MATCHES(call("pad", {Array(x), Ints{1, 2}, Ints{2, 0}}), padded);
}

ENGINE_TEST("a product's ReLU keeps a NaN of the residual, in whole tiles and partial ones",
            "[functions]") {
  Tensor residual = filled(TN_FLOAT32, {25, 70}, -9);
  Tensor expected = filled(TN_FLOAT32, residual.shape);
  for (int64_t i = 0; i < residual.size(); i += 3) residual.values[i] = expected.values[i] = kNaN;
  const Array x(filled(TN_FLOAT32, {25, 8}, 1));
  const Array weight(filled(TN_FLOAT32, {70, 8}, 1));
  on_each_cpu_target([&] {
    CHECK_MATCHES(call("fused_linear", {x, weight, tn_arg_none(), Array(residual), "relu"}),
                  expected);
  });
}

}  // namespace
}  // namespace tenon::test
