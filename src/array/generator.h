// A stream of random numbers: a seed, and how much of its Philox sequence has been handed out.
#pragma once

#include <cstdint>
#include <mutex>
#include <thread>

namespace tn {

// Safe to use from any thread.
class Generator {
 public:
  struct State {
    uint64_t seed;
    uint64_t position;
  };

  explicit Generator(uint64_t seed) : state_{seed, 0} {}

  // Reserves `counters` positions, and gives the state at the first of them.
  State advance(uint64_t counters) {
    const std::lock_guard lock(mutex_);
    note_user();
    const State before = state_;
    state_.position += counters;
    return before;
  }

  State state() {
    const std::lock_guard lock(mutex_);
    return state_;
  }

  void set_state(State state) {
    const std::lock_guard lock(mutex_);
    note_user();
    state_ = state;
  }

  // A place to go back to if a call fails.
  struct Mark {
    State state;
    uint64_t handovers;
  };

  Mark mark() {
    const std::lock_guard lock(mutex_);
    note_user();
    return {state_, handovers_};
  }

  // Does nothing if another thread has used the generator since, as its numbers would come again.
  void rewind(const Mark& mark) {
    const std::lock_guard lock(mutex_);
    if (handovers_ == mark.handovers) state_ = mark.state;
  }

 private:
  void note_user() {
    const std::thread::id user = std::this_thread::get_id();
    if (user != last_user_) ++handovers_;
    last_user_ = user;
  }

  std::mutex mutex_;
  State state_;
  std::thread::id last_user_;
  uint64_t handovers_ = 0;
};

Generator& default_generator();

}  // namespace tn
