#include "capi/forks.h"

#ifdef _WIN32

namespace tn::capi {

CallInProgress::CallInProgress() = default;
CallInProgress::~CallInProgress() = default;

}  // namespace tn::capi

#else

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <thread>

#include "base/error.h"
#include "runtime/runtime.h"

namespace tn::capi {
namespace {

// A call may be waiting for the very thread that forks, so the wait needs an end.
constexpr std::chrono::seconds kForkPatience{2};
constexpr std::chrono::microseconds kForkPoll{50};

std::atomic<int> threads_in_calls{0};
std::atomic<int> forks_waiting{0};
bool was_forked_in_a_call = false;
thread_local int call_depth = 0;
thread_local bool others_left_their_calls = false;

int own_calls() { return call_depth > 0 ? 1 : 0; }

void before_fork() {
  ++forks_waiting;
  const auto deadline = std::chrono::steady_clock::now() + kForkPatience;
  while (true) {
    others_left_their_calls = threads_in_calls == own_calls();
    if (others_left_their_calls || std::chrono::steady_clock::now() > deadline) return;
    std::this_thread::sleep_for(kForkPoll);
  }
}

void after_fork_in_parent() { --forks_waiting; }

void after_fork_in_child() {
  if (!others_left_their_calls) was_forked_in_a_call = true;
  threads_in_calls = own_calls();
  forks_waiting = was_forked_in_a_call ? 1 : 0;
  forget_threads();
}

[[maybe_unused]] const int kForkHandlers =
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);

}  // namespace

CallInProgress::CallInProgress() {
  while (call_depth == 0) {
    ++threads_in_calls;
    if (forks_waiting == 0) [[likely]]
      break;
    --threads_in_calls;
    if (was_forked_in_a_call) {
      fail(ErrorKind::kState,
           "this process was forked while another thread was in the middle of a call to Tenon, "
           "which had not ended after ",
           kForkPatience.count(), " seconds; fork between calls, or start a new program");
    }
    while (forks_waiting != 0) std::this_thread::sleep_for(kForkPoll);
  }
  ++call_depth;
}

CallInProgress::~CallInProgress() {
  if (--call_depth == 0) threads_in_calls.fetch_sub(1, std::memory_order_release);
}

}  // namespace tn::capi

#endif
