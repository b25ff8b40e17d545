#include "cpu/thread_pool.h"

#include <array>
#include <atomic>
#include <cfenv>
#include <charconv>
#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <system_error>
#include <thread>

#include "base/log.h"
#include "base/spin_pause.h"
#include "cpu/host_limits.h"

#if defined(__x86_64__) || defined(_M_X64)
#include <emmintrin.h>
#endif

namespace tn::cpu {
namespace {

// Ops follow each other within microseconds, and waking a thread takes tens of them.
constexpr std::chrono::microseconds kSpinBeforeSleep{400};

// Waits a moment. Now and then it yields, in case the thread being waited for needs this core.
void back_off(int spins) {
  constexpr int kSpinsPerYield = 128;
  if (spins % kSpinsPerYield == kSpinsPerYield - 1) std::this_thread::yield();
  spin_pause();
}

// The calling thread's rounding and its treatment of denormals. A host may change them at any time,
// and a worker that kept its own would make the bits depend on who ran which task.
#if defined(__x86_64__) || defined(_M_X64)
using FloatMode = unsigned;
FloatMode float_mode() { return _mm_getcsr(); }
void adopt(FloatMode mode) {
  constexpr FloatMode kRaisedFlags = 0x3f;
  if (((float_mode() ^ mode) & ~kRaisedFlags) != 0) _mm_setcsr(mode);
}
#else
using FloatMode = std::fenv_t;
FloatMode float_mode() {
  FloatMode mode;
  std::fegetenv(&mode);
  return mode;
}
void adopt(const FloatMode& mode) { std::fesetenv(&mode); }
#endif

// A job's tasks are dealt out in runs, one for each thread, which works from the front of its own
// and then from the back of the others'. Successive ops thus give a core the same part of a batch,
// which is still in its cache. The job's number keeps a late worker off a later job.
struct alignas(8) Run {
  uint32_t job;
  uint16_t begin;
  uint16_t end;
};
constexpr int64_t kMostClaims = UINT16_MAX;

struct alignas(8) Invitation {
  uint32_t job;
  int32_t threads;
};

struct alignas(128) Seat {
  std::atomic<Run> run{};
  std::atomic<Invitation> invitation{};
  std::atomic<bool> asleep{false};
  std::mutex mutex;
  std::condition_variable bell;
};

class Pool {
 public:
  // False, with nothing run, if another call has the pool.
  bool try_run(int64_t count, int threads, FunctionRef<void(int64_t, int)> task) {
    const std::unique_ptr<std::atomic<bool>, Release> turn(
        busy_.exchange(true, std::memory_order_acquire) ? nullptr : &busy_);
    if (turn == nullptr) return false;
    threads = hire(threads);
    task_ = &task;
    float_mode_ = float_mode();
    count_ = count;
    tasks_per_claim_ = divide_up(count, kMostClaims);
    const int64_t claims = divide_up(count, tasks_per_claim_);
    unfinished_.store(claims, std::memory_order_relaxed);

    const Invitation invitation{++job_, threads};
    for (int thread = 0; thread < threads; ++thread) {
      seats_[thread].run.store({job_, static_cast<uint16_t>(claims * thread / threads),
                                static_cast<uint16_t>(claims * (thread + 1) / threads)},
                               std::memory_order_release);
    }
    for (int thread = 1; thread < threads; ++thread) invite(seats_[thread], invitation);
    work(0, invitation);
    for (int spins = 0; unfinished_.load(std::memory_order_acquire) > 0; ++spins) back_off(spins);
    if (failed_.exchange(false, std::memory_order_relaxed))
      std::rethrow_exception(std::exchange(failure_, nullptr));
    return true;
  }

 private:
  struct Release {
    void operator()(std::atomic<bool>* busy) const {
      busy->store(false, std::memory_order_release);
    }
  };

  // Starts the workers that are missing, and says how many threads there are to be had.
  int hire(int threads) {
    try {
      for (; started_ < threads && !refused_; ++started_) {
        std::thread([this, thread = started_] { serve(thread); }).detach();
      }
    } catch (const std::system_error& error) {
      refused_ = true;
      log(LogLevel::kWarn, "running on ", started_,
          " threads, as the system refused another: ", error.what());
    }
    return std::min(threads, started_);
  }

  static void invite(Seat& seat, Invitation invitation) {
    seat.invitation.store(invitation);
    if (!seat.asleep.exchange(false)) return;
    const std::lock_guard lock(seat.mutex);
    seat.bell.notify_one();
  }

  [[noreturn]] void serve(int thread) {
    Seat& seat = seats_[thread];
    for (Invitation last{}; true; work(thread, last)) {
      const auto invited = [&] { return seat.invitation.load().job != last.job; };
      const auto deadline = std::chrono::steady_clock::now() + kSpinBeforeSleep;
      for (int spins = 0; !invited() && std::chrono::steady_clock::now() < deadline; ++spins)
        back_off(spins);
      if (!invited()) {
        std::unique_lock lock(seat.mutex);
        for (seat.asleep = true; !invited(); seat.asleep = true) seat.bell.wait(lock);
        seat.asleep = false;
      }
      last = seat.invitation.load();
    }
  }

  static std::optional<int64_t> claim(Seat& seat, uint32_t job, bool own) {
    Run run = seat.run.load(std::memory_order_relaxed);
    while (run.job == job && run.begin < run.end) {
      Run rest = run;
      const int64_t claimed = own ? rest.begin++ : --rest.end;
      if (seat.run.compare_exchange_weak(run, rest, std::memory_order_acquire)) return claimed;
    }
    return std::nullopt;
  }

  // A worker reads the job's fields only after claiming a task, as the job cannot end then.
  void work(int thread, Invitation invitation) {
    int64_t finished = 0;
    for (int turn = 0; turn < invitation.threads; ++turn) {
      Seat& seat = seats_[(thread + turn) % invitation.threads];
      for (; const auto claimed = claim(seat, invitation.job, turn == 0); ++finished) {
        if (finished == 0 && thread != 0) adopt(float_mode_);
        try {
          const int64_t end = std::min(count_, (*claimed + 1) * tasks_per_claim_);
          for (int64_t index = *claimed * tasks_per_claim_; index < end; ++index)
            (*task_)(index, thread);
        } catch (...) {
          if (!failed_.exchange(true, std::memory_order_relaxed))
            failure_ = std::current_exception();
        }
      }
    }
    if (finished > 0) unfinished_.fetch_sub(finished, std::memory_order_release);
  }

  std::array<Seat, kMaxThreads> seats_;
  std::atomic<bool> busy_{false};
  int started_ = 1;
  bool refused_ = false;
  uint32_t job_ = 0;
  const FunctionRef<void(int64_t, int)>* task_ = nullptr;
  FloatMode float_mode_{};
  int64_t count_ = 0;
  int64_t tasks_per_claim_ = 1;
  std::atomic<bool> failed_{false};
  std::exception_ptr failure_;
  std::atomic<int64_t> unfinished_{0};
};

int default_thread_count() {
  const std::string setting = environment("TENON_THREADS");
  int count = 0;
  const char* const end = setting.data() + setting.size();
  const auto [stop, error] = std::from_chars(setting.data(), end, count);
  if (!setting.empty() &&
      (error != std::errc() || stop != end || count < 0 || count > kMaxThreads)) {
    log(LogLevel::kWarn, "ignoring TENON_THREADS=", in_quotes(setting), ": use a number from 1 to ",
        kMaxThreads);
    count = 0;
  }
  if (count == 0) count = std::min(usable_cores(), kMaxThreads);
  log(LogLevel::kInfo, "CPU threads: ", count);
  return count;
}

std::atomic<int>& chosen_thread_count() {
  static std::atomic<int> count{default_thread_count()};
  return count;
}

// Never destroyed, and its threads never joined: that can deadlock while a library unloads.
std::atomic<Pool*> current_pool{nullptr};

Pool& pool() {
  Pool* current = current_pool.load(std::memory_order_acquire);
  if (current != nullptr) return *current;
  auto made = std::make_unique<Pool>();
  return current_pool.compare_exchange_strong(current, made.get()) ? *made.release() : *current;
}

}  // namespace

void abandon_pool() noexcept { current_pool = nullptr; }

int thread_count() { return chosen_thread_count().load(std::memory_order_relaxed); }

void set_thread_count(int count) {
  require(count >= 0 && count <= kMaxThreads, "the thread count is ", count,
          ", but must be from 1 to ", kMaxThreads, ", or 0 for the default");
  chosen_thread_count() = count == 0 ? default_thread_count() : count;
}

void run_tasks(int64_t count, int threads, FunctionRef<void(int64_t, int)> task) {
  if (count > 1 && threads > 1 &&
      pool().try_run(count, static_cast<int>(std::min<int64_t>(threads, count)), task))
    return;
  for (int64_t index = 0; index < count; ++index) task(index, 0);
}

}  // namespace tn::cpu
