// Forking while other threads are in calls.
#ifndef _WIN32
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <functional>
#include <thread>

#include "support/checks.h"

namespace tenon::test {
namespace {

/// A child that hangs is ended by an alarm.
bool holds_in_a_child(const std::function<bool()>& claim) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    try {
      _exit(claim() ? 0 : 1);
    } catch (...) {
      _exit(2);
    }
  }
  int status = -1;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

ENGINE_TEST("a child can compute, whatever the other threads were doing", "[fork]") {
  const Array shared = call("ones", {Ints{300, 300}});
  std::atomic<bool> stop{false};
  const auto keep_busy = [&] {
    while (!stop) {
      in_place("multiply", {shared, 1});
      for (int i = 0; i < 20; ++i) call("random_normal", {Ints{4}});
    }
  };
  std::thread first(keep_busy);
  std::thread second(keep_busy);
  bool all_worked = true;
  for (int child = 0; child < 20 && all_worked; ++child) {
    all_worked = holds_in_a_child([&] {
      call("random_normal", {Ints{4}});
      return call("matmul", {shared, shared}).values().back() == 300;
    });
  }
  stop = true;
  first.join();
  second.join();
  CHECK(all_worked);
}

ENGINE_TEST("a child is told so if a call would not end", "[fork]") {
  // Lent memory is given back inside the call that frees its array.
  static std::atomic<int> stage;
  stage = 0;
  float lent = 1;
  tn_buffer memory{};
  memory.data = &lent;
  memory.dtype = TN_FLOAT32;
  memory.release = [](void* /*context*/) {
    for (stage = 1; stage != 2;) std::this_thread::yield();
  };
  tn_array array = 0;
  ok(tn_array_wrap(&memory, &array));
  std::thread stuck([&] { tn_array_free(array); });
  while (stage != 1) std::this_thread::yield();
  const bool was_told = holds_in_a_child([] {
    int64_t count = 0;
    return unlike_failure(tn_array_live_count(&count), TN_ERROR_STATE, {"was forked"}).empty();
  });
  stage = 2;
  stuck.join();
  CHECK(was_told);
  CHECK_VALUES(call("add", {vector_of({1}), 1}), 2);
}

}  // namespace
}  // namespace tenon::test
#endif
