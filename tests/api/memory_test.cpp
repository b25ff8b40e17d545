#include <functional>

#include "support/checks.h"
#include "support/network.h"

namespace tenon::test {
namespace {

constexpr int64_t kMegabyte = 1 << 20;

Array megabytes(int64_t count) {
  return call("ones", {Ints{count * kMegabyte}, tn_arg_dtype(TN_UINT8)});
}

/// Sizes are rounded up a little, so that buffers can be reused.
bool is_about(int64_t bytes, int64_t expected) {
  return bytes >= expected && bytes <= expected * 5 / 4;
}

ENGINE_TEST("statistics follow a buffer through use, the cache and reuse", "[memory]") {
  ok(tn_memory_trim(TN_CPU));
  ok(tn_memory_reset_peak(TN_CPU));
  const int64_t base = memory_stat(TN_STAT_BYTES_IN_USE);
  const int64_t allocations = memory_stat(TN_STAT_ALLOCATIONS);
  const int64_t system_allocations = memory_stat(TN_STAT_SYSTEM_ALLOCATIONS);
  CHECK(memory_stat(TN_STAT_BYTES_CACHED) == 0);
  CHECK(memory_stat(TN_STAT_PEAK_BYTES) == base);

  Array x = megabytes(3);
  const int64_t held = memory_stat(TN_STAT_BYTES_IN_USE) - base;
  CHECK(is_about(held, 3 * kMegabyte));
  x = Array();
  CHECK(memory_stat(TN_STAT_BYTES_IN_USE) == base);
  CHECK(memory_stat(TN_STAT_PEAK_BYTES) == base + held);
  CHECK(memory_stat(TN_STAT_BYTES_CACHED) == (kEngineCachesMemory ? held : 0));

  x = megabytes(3);
  CHECK(memory_stat(TN_STAT_BYTES_CACHED) == 0);
  CHECK(memory_stat(TN_STAT_ALLOCATIONS) == allocations + 2);
  CHECK(memory_stat(TN_STAT_SYSTEM_ALLOCATIONS) ==
        system_allocations + (kEngineCachesMemory ? 1 : 2));

  x = Array();
  ok(tn_memory_trim(TN_CPU));
  ok(tn_memory_reset_peak(TN_CPU));
  CHECK(memory_stat(TN_STAT_BYTES_CACHED) == 0);
  CHECK(memory_stat(TN_STAT_PEAK_BYTES) == base);
}

ENGINE_TEST("a reused buffer does not show through new zeros", "[memory]") {
  megabytes(1);
  CHECK_VALUES(call("any", {zeros({kMegabyte}, TN_UINT8)}), 0);
}

ENGINE_TEST("the limit fails the allocating call, and the engine works afterwards", "[memory]") {
  const int64_t default_limit = memory_stat(TN_STAT_BYTE_LIMIT);
  ok(tn_memory_set_limit(TN_CPU, 5 * kMegabyte));
  CHECK(memory_stat(TN_STAT_BYTE_LIMIT) == 5 * kMegabyte);
  Array first = megabytes(3);
  CHECK_FAILS(attempt("add", {first, 1}), TN_ERROR_OUT_OF_MEMORY, "add", "limit");

  Array sharing = call("copy", {first});
  CHECK_FAILS(attempt("add", {first, 1}, TN_IN_PLACE, 0), TN_ERROR_OUT_OF_MEMORY, "add");
  CHECK_VALUES(call("max", {first}), 1);

  // What is only cached does not count against the limit.
  first = Array();
  sharing = Array();
  CHECK_VALUES(call("min", {megabytes(4)}), 1);
  ok(tn_memory_set_limit(TN_CPU, 0));
  CHECK(memory_stat(TN_STAT_BYTE_LIMIT) == default_limit);
}

ENGINE_TEST("more than the machine has is out of memory, not a crash", "[memory]") {
  constexpr int64_t kPetabyte = int64_t{1} << 50;
  CHECK_FAILS(attempt("zeros", {Ints{kPetabyte}}), TN_ERROR_OUT_OF_MEMORY, "zeros");
  const Array vast = call("broadcast_to", {zeros({}), Ints{kPetabyte}});
  CHECK_FAILS(attempt("exp", {vast}), TN_ERROR_OUT_OF_MEMORY, "exp");
  CHECK_FAILS(attempt("set_slice", {vast, 1, 0, 1}, TN_IN_PLACE, 0), TN_ERROR_OUT_OF_MEMORY);
  CHECK_VALUES(call("slice", {vast, -2, INT64_MAX}), 0, 0);
}

ENGINE_TEST("a resize that cannot fit is refused before any of it is done", "[memory]") {
  const Array image = zeros({1000, 1000, 3});
  const int64_t allocations = memory_stat(TN_STAT_ALLOCATIONS);
  CHECK_FAILS(attempt("resize_image", {image, Ints{20'000, 2'000'000'000}}), TN_ERROR_OUT_OF_MEMORY,
              "resize_image", "limit");
  const Array batch = call("expand_dims", {image, 0});
  for (const char* op : {"interpolate", "adaptive_avg_pool", "adaptive_max_pool"}) {
    CHECK_FAILS(attempt(op, {batch, Ints{20'001, 2'000'000'000}}), TN_ERROR_OUT_OF_MEMORY, op);
  }
  batch.require_grad();
  const int64_t for_the_gradient = memory_stat(TN_STAT_ALLOCATIONS) - allocations;
  const Ints margins{20'000, 2'000'000'000};
  CHECK_FAILS(attempt("pad", {batch, margins, margins, "edge"}, TN_RECORD), TN_ERROR_OUT_OF_MEMORY);
  CHECK(for_the_gradient <= 1);
  CHECK(memory_stat(TN_STAT_ALLOCATIONS) == allocations + for_the_gradient);
}

ENGINE_TEST("running out of memory anywhere in a training step leaks nothing", "[memory]") {
  int failures = 0;
  for (int64_t allowance = 1;; allowance += allowance / 8 + 16'000) {
    const std::string resources = resources_in_use();
    try {
      Network network(suite_seed(), Network::Optimizer::kAdam);
      ok(tn_memory_set_limit(TN_CPU, memory_stat(TN_STAT_BYTES_IN_USE) + allowance));
      network.step();
      break;
    } catch (const std::runtime_error& failure) {
      ++failures;
      INFO(failure.what());
      REQUIRE(std::string(failure.what()).starts_with("TN_ERROR_OUT_OF_MEMORY"));
    }
    ok(tn_memory_set_limit(TN_CPU, 0));
    CHECK(resources_in_use() == resources);
  }
  CHECK(failures > 10);
}

ENGINE_TEST("an array that fits the limit is not refused for its rounding", "[memory]") {
  ok(tn_memory_set_limit(TN_CPU, memory_stat(TN_STAT_BYTES_IN_USE) + 100 * kMegabyte));
  const Array most = megabytes(99);
  CHECK_FAILS(attempt("zeros", {Ints{kMegabyte}}), TN_ERROR_OUT_OF_MEMORY, "zeros");
}

/// Makes the call with ever more room until it succeeds, and runs `check` after each refusal.
void refuse_at_each_allocation(const char* op, const Args& args,
                               const std::function<void()>& check) {
  INFO(op);
  constexpr int64_t kStep = 256;
  int refusals = 0;
  for (int64_t room = 1;; room += kStep, ++refusals) {
    ok(tn_memory_set_limit(TN_CPU, memory_stat(TN_STAT_BYTES_IN_USE) + room));
    const tn_status status = attempt(op, args);
    ok(tn_memory_set_limit(TN_CPU, 0));
    if (status == TN_OK) break;
    REQUIRE(status == TN_ERROR_OUT_OF_MEMORY);
    check();
  }
  CHECK(refusals > 0);
}

ENGINE_TEST("a call that is refused for memory leaves its generator alone", "[memory]") {
  const Array x = vector_of(Values(1024, 0.5), TN_FLOAT16);
  const tn_arg none = tn_arg_none();
  const auto check = [](const char* op, Args args) {
    const Generator generator(1);
    args.emplace_back(generator);
    refuse_at_each_allocation(op, args, [&] { REQUIRE(generator.position() == 0); });
    CHECK(generator.position() > 0);
  };
  check("sample_normal", {x, x, none, none});
  check("sample_gamma", {x, x, none, none});
  check("sample_poisson", {x, none, none});
  check("random_permutation", {1024, none, none});
  check("random_normal", {Ints{1024}, none, none, tn_arg_dtype(TN_FLOAT16), none});
}

ENGINE_TEST("a refused batch norm leaves its running statistics alone", "[memory]") {
  for (const tn_dtype x_dtype : {TN_FLOAT16, TN_BFLOAT16, TN_FLOAT32}) {
    for (const tn_dtype running_dtype : {x_dtype, tn_dtype{TN_FLOAT32}}) {
      const Array x = call("reshape", {vector_of(Values(2048, 4), x_dtype), Ints{1024, 2}});
      const Array mean = vector_of({2, 2}, running_dtype);
      const Array variance = vector_of({1, 1}, running_dtype);
      const tn_arg none = tn_arg_none();
      refuse_at_each_allocation("batch_norm_train", {x, mean, variance, none, none, 0.5}, [&] {
        CHECK_VALUES(mean, 2, 2);
        CHECK_VALUES(variance, 1, 1);
      });
      CHECK_VALUES(mean, 3, 3);
      CHECK_VALUES(variance, 0.5, 0.5);
    }
  }
}

}  // namespace
}  // namespace tenon::test
