// What the op table cannot show of attention: its memory, and blocks of queries without a kernel.
#include "support/checks.h"

namespace tenon::test {
namespace {

ENGINE_TEST("attention's memory grows with the steps and not their square", "[memory]") {
  ok(tn_cpu_set_threads(2));
  const auto peak_for = [](int64_t steps) {
    Random random("long attention");
    const Array x(uniform(random, {steps, 4}));
    x.require_grad();
    const int64_t before = memory_stat(TN_STAT_BYTES_IN_USE);
    ok(tn_memory_reset_peak(TN_CPU));
    record("attention", {x, x, x, tn_arg_none(), true}).backward();
    return memory_stat(TN_STAT_PEAK_BYTES) - before;
  };
  // The scores alone would take 36 MB.
  CHECK(peak_for(3000) < 1'500'000);
}

// A mask that needs a gradient has the backward pass go through other ops, in blocks.
ENGINE_TEST("attention's gradient in blocks of queries is that of the kernel", "[limits]") {
  Random random("blocks of queries");
  const Array query(uniform(random, {2, 1100, 2}, -1, 1, TN_FLOAT64));
  const Array key(uniform(random, {1, 4001, 2}, -1, 1, TN_FLOAT64));
  const Array value(uniform(random, {1, 4001, 1}, -1, 1, TN_FLOAT64));
  const Array mask(uniform(random, {4001}, -1, 1, TN_FLOAT64));
  for (const Array* array : {&query, &key, &value}) array->require_grad();
  const auto all_gradients = [&] {
    const Generator generator(3);
    const Array y =
        record("attention", {query, key, value, mask, true, 1.0, 0.25, 2950, generator});
    y.backward();
    return std::vector{query.grad().read(), key.grad().read(), value.grad().read()};
  };
  const std::vector<Tensor> fused = all_gradients();
  mask.require_grad();
  const std::vector<Tensor> in_blocks = all_gradients();
  for (size_t i = 0; i < fused.size(); ++i) {
    Tensor expected = fused[i];
    expected.magnitudes.assign(expected.values.size(), 1);
    CHECK(difference(in_blocks[i], expected, 64).empty());
  }
}

}  // namespace
}  // namespace tenon::test
