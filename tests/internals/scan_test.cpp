// Running extremes, which no op reaches yet.
#include "internals/tensors.h"

namespace tenon::test {
namespace {

TEST_CASE("a running extreme follows a long line, and keeps a NaN", "[internals]") {
  constexpr int64_t kLength = 2500;
  constexpr int64_t kNanAt = 2100;
  tn::Backend& backend = tested_backend();
  std::vector<double> values(kLength);
  for (int64_t i = 0; i < kLength; ++i) values[i] = static_cast<double>(i) * std::sin(i);
  values[kNanAt] = NAN;
  const tn::Tensor x = tn::from_host(values.data(), {kLength}, tn::DType::kFloat64, backend);

  for (const tn::Reduction reduction : {tn::Reduction::kMax, tn::Reduction::kMin}) {
    std::vector<double> results(kLength);
    tn::to_host(results.data(), tn::scan(reduction, x, 0));
    double extreme = values[0];
    int64_t wrong = 0;
    for (int64_t i = 0; i < kLength; ++i) {
      extreme = reduction == tn::Reduction::kMax ? std::fmax(extreme, values[i])
                                                 : std::fmin(extreme, values[i]);
      wrong += (i < kNanAt ? results[i] == extreme : std::isnan(results[i])) ? 0 : 1;
    }
    CHECK(wrong == 0);
  }
}

}  // namespace
}  // namespace tenon::test
