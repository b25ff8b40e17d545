// Every call is non-blocking and polled against a deadline, as MPI itself never notices a hung
// rank.
#include "distributed/mpi_communicator.h"

#include <algorithm>
#include <cstdio>
#include <utility>

#include "array/compute.h"
#include "array/device_table.h"
#include "array/view.h"
#include "distributed/signal_keeper.h"
#include "distributed/watchdog.h"

namespace tn::distributed {
namespace {

using Clock = std::chrono::steady_clock;

// Messages of this size move fastest. It also keeps counts within an int.
constexpr int64_t kMessageBytes = 4 << 20;

// A wait spins at first, as ranks are seldom far apart, and then naps between polls.
constexpr Seconds kSpin{0.2};
constexpr Seconds kNap{0.0005};

// A rank that gives up tells the others, and those that are waiting too answer in kind.
constexpr int kRollCallTag = 1;
constexpr Seconds kBetweenListens{0.1};
constexpr Seconds kRollCall{1};
constexpr int kMostRanksNamed = 8;

constexpr Seconds kBeforeFinalize{0.3};
constexpr Seconds kLongestFinalize{30};

Backend& host() { return backend_for(Device::cpu()); }

class MpiCommunicator final : public Communicator {
 public:
  explicit MpiCommunicator(MpiLibrary mpi) : mpi_(std::move(mpi)) {
    require_running();
    int started = 0;
    mpi_.initialized(&started);
    borrowed_ = started != 0;
    const Watchdog watchdog(job_timeout(),
                            text("not every rank joined the job within ", job_timeout().count(),
                                 " s (TENON_JOB_TIMEOUT), so this one ends"));
    [[maybe_unused]] const SignalKeeper signals;
    int level = 0;
    mpi_.check(borrowed_
                   ? mpi_.query_thread(&level)
                   : mpi_.init_thread(nullptr, nullptr, mpi_.constants.thread_multiple, &level),
               "MPI_Init_thread");
    if (level < mpi_.constants.thread_serialized) {
      fail(ErrorKind::kUnsupported, mpi_.version, " was started for one thread alone, but Tenon ",
           "needs MPI_THREAD_SERIALIZED or more");
    }
    // With a communicator of its own, Tenon's messages never meet the host program's.
    mpi_.check(mpi_.comm_dup(mpi_.constants.world, &comm_), "MPI_Comm_dup");
    mpi_.check(mpi_.comm_set_errhandler(comm_, mpi_.constants.errors_return),
               "MPI_Comm_set_errhandler");
    mpi_.check(mpi_.comm_rank(comm_, &rank_), "MPI_Comm_rank");
    mpi_.check(mpi_.comm_size(comm_, &size_), "MPI_Comm_size");
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }
  std::string name() const override { return text(mpi_.version, ", ", to_utf8(mpi_.path)); }
  bool is_borrowed() const override { return borrowed_; }

  Tensor sum(Tensor vector, bool averaged) override {
    const MpiConstants& constants = mpi_.constants;
    const MpiHandle type = vector.dtype == DType::kFloat32   ? constants.float32
                           : vector.dtype == DType::kFloat64 ? constants.float64
                                                             : constants.int64;
    return in_place(std::move(vector), [&](const Tensor& piece) {
      MpiHandle request = 0;
      mpi_.check(mpi_.iallreduce(constants.in_place, piece.data(), static_cast<int>(piece.size()),
                                 type, constants.sum, comm_, &request),
                 "MPI_Iallreduce");
      wait(request);
      if (averaged) divide_by_size(piece);
    });
  }

  Tensor broadcast(Tensor vector, int root) override {
    return in_place(std::move(vector), [&](const Tensor& piece) {
      MpiHandle request = 0;
      mpi_.check(mpi_.ibcast(piece.data(), static_cast<int>(piece.bytes()), mpi_.constants.byte,
                             root, comm_, &request),
                 "MPI_Ibcast");
      wait(request);
    });
  }

  Tensor gather(Tensor vector) override {
    require_running();
    const Tensor all = empty({size_, vector.size()}, vector.dtype, host());
    lent_ = transfer(vector, host());
    int64_t start = 0;
    for_each_message([&](const Tensor& piece) {
      const int bytes = static_cast<int>(piece.bytes());
      received_ = empty({size_, piece.size()}, piece.dtype, host());
      MpiHandle request = 0;
      mpi_.check(mpi_.iallgather(piece.data(), bytes, mpi_.constants.byte, received_.data(), bytes,
                                 mpi_.constants.byte, comm_, &request),
                 "MPI_Iallgather");
      wait(request);
      host().copy(view::narrow(all, 1, start, piece.size()), std::exchange(received_, {}));
      start += piece.size();
    });
    lent_ = {};
    return transfer(all, vector.backend());
  }

  void finish() override {
    // Over TCP, MPICH 4.0 hangs here if one rank closes its links while another is still polling in
    // the last exchange. The pause lets all of them leave that exchange first.
    std::fflush(nullptr);
    std::this_thread::sleep_for(kBeforeFinalize);
    // Every rank has said that its program is over, so a hang from here on loses nothing.
    const Watchdog watchdog(
        kLongestFinalize,
        text("all ranks have finished, but MPI_Finalize did not return on rank ", rank_), 0);
    mpi_.finalize();
  }

  void abort(int status) override {
    const Watchdog watchdog(Seconds(2), text("MPI_Abort did not end rank ", rank_), status);
    if (!is_finalized()) mpi_.abort(mpi_.constants.world, status);
  }

 private:
  bool is_finalized() const {
    int ended = 0;
    mpi_.finalized(&ended);
    return ended != 0;
  }

  // Any other call would end the process.
  void require_running() const {
    if (is_finalized()) {
      fail(ErrorKind::kState, "the program has called MPI_Finalize, and MPI cannot start again");
    }
  }

  void for_each_message(FunctionRef<void(const Tensor&)> exchange) const {
    const int64_t most = kMessageBytes / size_of(lent_.dtype);
    for (int64_t start = 0; start < lent_.size(); start += most) {
      exchange(view::narrow(lent_, 0, start, std::min(most, lent_.size() - start)));
    }
  }

  Tensor in_place(Tensor vector, FunctionRef<void(const Tensor&)> exchange) {
    require_running();
    Backend& home = vector.backend();
    lent_ = transfer(std::exchange(vector, {}), host());
    prepare_write(lent_);
    for_each_message(exchange);
    return transfer(std::exchange(lent_, {}), home);
  }

  void divide_by_size(const Tensor& piece) const {
    with_floating_type(piece.dtype, [&]<class T>(T /*zero*/) {
      const T divisor = static_cast<T>(size_);
      for (T& element : std::span(piece.data<T>(), piece.size())) element /= divisor;
    });
  }

  void wait(MpiHandle& request) {
    const Clock::time_point start = Clock::now();
    Seconds next_listen = kSpin;
    for (;;) {
      int done = 0;
      MpiStatus status;
      mpi_.check(mpi_.test(&request, &done, &status), "MPI_Test");
      if (done != 0) return;
      const Seconds waited = Clock::now() - start;
      if (waited < kSpin) {
        std::this_thread::yield();
        continue;
      }
      if (waited >= next_listen) {
        next_listen = waited + kBetweenListens;
        if (waited >= job_timeout() || std::ssize(silent_ranks()) < size_ - 1) give_up();
      }
      std::this_thread::sleep_for(kNap);
    }
  }

  // The other ranks that have not said that they give up.
  std::vector<int> silent_ranks() const {
    std::vector<int> silent;
    for (int other = 0; other < size_; ++other) {
      int heard = 0;
      MpiStatus status;
      if (other == rank_) continue;
      if (mpi_.iprobe(other, kRollCallTag, comm_, &heard, &status) != 0 || heard == 0) {
        silent.push_back(other);
      }
    }
    return silent;
  }

  [[noreturn]] void give_up() const {
    for (int other = 0; other < size_; ++other) {
      MpiHandle request = 0;
      if (other == rank_) continue;
      mpi_.isend(&rank_, 0, mpi_.constants.byte, other, kRollCallTag, comm_, &request);
    }
    const Clock::time_point start = Clock::now();
    std::vector<int> silent;
    do {
      std::this_thread::sleep_for(kNap);
      silent = silent_ranks();
    } while (Clock::now() - start < kRollCall);
    std::string who = silent.empty() ? "the network" : silent.size() == 1 ? "rank" : "ranks";
    for (int i = 0; i < std::min<int>(std::ssize(silent), kMostRanksNamed); ++i) {
      who += text(i == 0 ? " " : ", ", silent[i]);
    }
    if (std::ssize(silent) > kMostRanksNamed) {
      who += text(" and ", silent.size() - kMostRanksNamed, " more");
    }
    fail(ErrorKind::kState, "no answer from ", who, " within ", job_timeout().count(),
         " s. A rank is dead, hung or cut off; if it is only slow, raise TENON_JOB_TIMEOUT");
  }

  MpiLibrary mpi_;
  MpiHandle comm_ = 0;
  int rank_ = 0;
  int size_ = 1;
  bool borrowed_ = false;
  // The buffers of the call in progress. After a failure they stay, as MPI may still write to them.
  Tensor lent_;
  Tensor received_;
};

}  // namespace

std::unique_ptr<Communicator> connect(MpiLibrary mpi) {
  return std::make_unique<MpiCommunicator>(std::move(mpi));
}

}  // namespace tn::distributed
