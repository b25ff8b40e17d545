// Graphs and arrays of sizes at which a careless engine overflows a stack or an int.
#include <functional>

#include "support/checks.h"

#ifndef _WIN32
#include <pthread.h>
#endif

namespace tenon::test {
namespace {

#ifndef _WIN32
/// Gives what `work` threw, if anything.
std::string run_on_stack(size_t bytes, const std::function<void()>& work) {
  struct Job {
    const std::function<void()>& work;
    std::string failure;
  } job{work, ""};
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  REQUIRE(pthread_attr_setstacksize(&attributes, bytes) == 0);
  pthread_t thread;
  const auto start = [](void* given) -> void* {
    Job& own = *static_cast<Job*>(given);
    try {
      own.work();
    } catch (const std::exception& failure) {
      own.failure = failure.what();
    }
    return nullptr;
  };
  REQUIRE(pthread_create(&thread, &attributes, start, &job) == 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
  return job.failure;
}

ENGINE_TEST("a graph a million ops deep is walked and freed on a 512 KB stack", "[limits]") {
  constexpr int kDepth = 1'000'000;
  const Array x = leaf({0});
  const std::string failure = run_on_stack(512 << 10, [&] {
    const tn_op add = find_op("add");
    const Array y = record("multiply", {x, 1});
    const tn_arg args[] = {tn_arg_array(y.handle()), tn_arg_array(x.handle())};
    for (int i = 1; i < kDepth; ++i) {
      ok(tn_invoke(add, TN_RECORD | TN_IN_PLACE, args, 2, nullptr, 0));
    }
    // Kept, so that the whole of it is still there to be freed.
    y.backward(TN_GRAD_REPLACE, TN_KEEP_GRAPH);
  });
  CHECK(failure.empty());
  CHECK_VALUES(x.grad(), kDepth);
}
#endif

ENGINE_TEST("an array of more than 2^31 elements fills, slices and sums", "[limits]") {
  constexpr int64_t kCount = (int64_t{1} << 31) + 1000;
  if (memory_stat(TN_STAT_BYTE_LIMIT) < 2 * kCount) {
    WARN("skipped: it needs 4 GiB of memory");
    return;
  }
  const Array x = call("full", {Ints{kCount}, 1, tn_arg_dtype(TN_UINT8)});
  const Array last = call("slice", {x, Ints{kCount - 3}, Ints{kCount}});
  CHECK_VALUES(call("copy", {call("add", {last, 0})}), 1, 1, 1);
  in_place("set_slice", {x, 7, Ints{kCount - 2}, Ints{kCount - 1}});
  CHECK_VALUES(call("slice", {x, Ints{kCount - 3}, Ints{kCount}}), 1, 7, 1);
  CHECK_VALUES(last, 1, 1, 1);
  CHECK_VALUES(call("sum", {x}), kCount + 6);
  CHECK_VALUES(call("argmax", {x}), kCount - 2);
  CHECK_VALUES(call("take", {x, vector_of({kCount - 2}, TN_INT64)}), 7);
}

}  // namespace
}  // namespace tenon::test
