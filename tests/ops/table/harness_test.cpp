// The table is only worth having if it notices mistakes, so plant some.
#include <cmath>

#include "ops/table/expected_gradients.h"
#include "ops/table/pointwise_row.h"
#include "support/checks.h"

namespace tenon::test {
namespace {

bool complains(Row row, const char* about) {
  row.stress.clear();
  for (const std::string& failure : check_row(row)) {
    if (failure.find(about) != std::string::npos) return true;
  }
  return false;
}

ENGINE_TEST("the comparison fails on one ulp, NaN, the sign of zero and the dtype", "[table]") {
  const auto differs = [](double actual, double expected, double ulps) {
    return !difference(filled(TN_FLOAT32, {1}, actual), filled(TN_FLOAT32, {1}, expected), ulps)
                .empty();
  };
  CHECK(differs(1 + 0x1p-23, 1, 0));
  CHECK(!differs(1 + 0x1p-23, 1, 1));
  CHECK(differs(kNaN, 1, 1e9));
  CHECK(differs(1, kNaN, 1e9));
  CHECK(differs(3e38, kInfinity, 1e9));
  CHECK(differs(-0.0, 0.0, 1));
  CHECK(!difference(filled(TN_INT32, {1}), filled(TN_INT64, {1})).empty());
}

ENGINE_TEST("a row that disagrees with the engine fails", "[table]") {
  using enum Gives;
  CHECK(complains(unary("square", kCommon, F(a * a * (1 + 1e-7))), "result 0 at"));
  CHECK(complains(unary("square", kFloating, F(a * a)), "expected float32"));
  CHECK(complains(unary("abs", kCommon, F(std::isinf(a) ? 0 : std::fabs(a))), "is inf"));
  CHECK(complains(unary("abs", kCommon, F(std::fabs(a)), {.differentiable = false}), "recorded"));
  CHECK(complains(unary("abs", kCommon, F(std::fabs(a)), {.takes = Takes::kFloats}), "succeeded"));
  // A ripple too small to show in a value shows in the slope.
  CHECK(complains(unary("abs", kCommon, F(std::fabs(a) + 1e-9 * std::sin(1e3 * a)), {.ulps = 1e9}),
                  "gradient"));
}

ENGINE_TEST("one slightly wrong element of a large gradient is noticed", "[table]") {
  const Row row = unary("square", Gives::kCommon, F(a * a));
  Random random("planted gradient");
  const Arguments arguments = draw({input({100'000})}, TN_FLOAT32, TN_FLOAT32, random);
  const ExpectedGradients expected(row, arguments, row.reference(arguments), random);
  Tensor gradient = arguments.tensor(0);
  for (int64_t i = 0; i < gradient.size(); ++i)
    gradient.values[i] *= 2 * expected.seeds()[0].values[i];
  CHECK(expected.mismatch(0, cast(gradient, TN_FLOAT32)).empty());
  gradient.values[random.index(gradient.values.size())] += 0.01;
  CHECK(!expected.mismatch(0, cast(gradient, TN_FLOAT32)).empty());
}

}  // namespace
}  // namespace tenon::test
