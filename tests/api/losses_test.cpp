// What the op table does not show of the losses.
#include <cmath>
#include <map>

#include "support/checks.h"

namespace tenon::test {
namespace {

ENGINE_TEST("cross_entropy keeps no array of probabilities", "[autograd][memory]") {
  constexpr int64_t kLines = 64;
  constexpr int64_t kClasses = 4096;
  Random random("cross-entropy's memory");
  for (const tn_dtype dtype : {TN_FLOAT32, TN_FLOAT16}) {
    const Array logits(uniform(random, {kLines, kClasses}, -1, 1, dtype));
    logits.require_grad();
    const Array labels = zeros({kLines}, TN_INT64);
    const int64_t before = memory_stat(TN_STAT_BYTES_IN_USE);
    const Array loss = record("cross_entropy", {logits, labels, tn_arg_none(), -100, 0.1});
    CHECK(memory_stat(TN_STAT_BYTES_IN_USE) - before <= 32 * kLines);
  }
}

ENGINE_TEST("an ignored line and a masked class leave the gradient finite", "[numerics]") {
  const Array logits({TN_FLOAT32, {2, 3}, {kNaN, 0, kInfinity, 1e30, 1e30, -kInfinity}});
  logits.require_grad();
  const Array loss = record("cross_entropy", {logits, vector_of({-100, 0})});
  CHECK_MATCHES(loss, Tensor{TN_FLOAT32, {}, {std::log(2)}}, 2);
  for (const uint32_t flags : {uint32_t{TN_RECORD_GRAD}, 0U}) {
    const Tensor expected{TN_FLOAT32, {2, 3}, {0, 0, 0, -0.5, 0.5, 0}, Values(6, 1)};
    CHECK_MATCHES(gradients(loss, {logits.handle()}, flags)[0], expected, 2);
  }
}

ENGINE_TEST("ctc_loss sums every path that spells its target", "[numerics]") {
  constexpr int64_t kSteps = 5;
  constexpr int64_t kClasses = 3;
  constexpr int64_t kPaths = 243;
  Random random("all paths");
  const Tensor log_probs = uniform(random, {kSteps, 1, kClasses}, -2, 0, TN_FLOAT64);
  std::map<Values, double> chances;
  for (int64_t path = 0; path < kPaths; ++path) {
    Values spelt;
    double logarithm = 0;
    for (int64_t t = 0, rest = path, last = 0; t < kSteps; ++t, rest /= kClasses) {
      const int64_t label = rest % kClasses;
      if (label != 0 && label != last) spelt.push_back(static_cast<double>(label));
      logarithm += log_probs.values[t * kClasses + label];
      last = label;
    }
    chances[spelt] += std::exp(logarithm);
  }
  for (const auto& [target, chance] : chances) {
    const Array labels({TN_INT64, {1, std::ssize(target)}, target});
    CHECK_MATCHES(
        call("ctc_loss", {Array(log_probs), labels, tn_arg_none(), tn_arg_none(), 0, "sum"}),
        Tensor{TN_FLOAT64, {}, {-std::log(chance)}, {8}}, 4);
  }
}

ENGINE_TEST("ctc_loss passes over padding, and shows a NaN that it reads", "[numerics]") {
  const Array log_probs({TN_FLOAT32, {2, 2, 2}, {-1, -2, -1, -2, kNaN, kNaN, -1, kNaN}});
  log_probs.require_grad();
  const Array losses = record("ctc_loss", {log_probs, Array({TN_INT64, {2, 1}, {1, 1}}),
                                           vector_of({1, 2}), tn_arg_none(), 0, "none"});
  CHECK_VALUES(losses, 2, kNaN);
  record("sum", {losses}).backward();
  const Values gradient = log_probs.grad().values();
  CHECK(Values{gradient[0], gradient[1], gradient[4], gradient[5]} == Values{0, -1, 0, 0});
}

}  // namespace
}  // namespace tenon::test
