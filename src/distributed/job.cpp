#include "distributed/job.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>

#include "base/error.h"
#include "base/log.h"
#include "cpu/host_limits.h"
#include "cpu/thread_pool.h"
#include "distributed/agreement.h"
#include "distributed/mpi_communicator.h"
#include "distributed/watchdog.h"

#ifdef _WIN32
#include <process.h>
#else
#include <sched.h>
#include <unistd.h>
#endif

namespace tn::distributed {
namespace {

// The time that a program has to report a failure and exit by itself.
constexpr Seconds kGrace{5};

std::atomic<Job*> joined_job{nullptr};

std::string machine_name() {
#ifdef _WIN32
  return environment("COMPUTERNAME");
#else
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
#endif
}

// The cores that this process may run on, in a form that is only compared.
std::string affinity() {
#ifdef __linux__
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof mask, &mask) == 0) {
    return {reinterpret_cast<const char*>(&mask), sizeof mask};
  }
#endif
  return "";
}

}  // namespace

Job& Job::join() {
  // Never destroyed, as it is needed while the process exits.
  static Job& job = *new Job;
  if (joined() != nullptr) return job;
  const std::lock_guard lock(job.mutex_);
  if (job.has_failed_) fail(ErrorKind::kState, "the job has failed: ", job.failure_);
  if (joined() == nullptr) job.start();
  joined_job = &job;
  return job;
}

const Job* Job::joined() { return joined_job; }

void Job::start() {
  const std::optional<Launcher> launcher = find_launcher();
  if (!launcher || launcher->size == 1) return;
  communicator_ = connect(load_mpi(*launcher));
  place_ = {.rank = communicator_->rank(),
            .size = communicator_->size(),
            .library = communicator_->name()};
  process_ = getpid();
  // MPI cannot start twice, so it ends only with the process.
#ifdef __GLIBC__
  on_exit([](int status, void* job) { static_cast<Job*>(job)->leave(status); }, this);
#else
  static Job* const exiting = this;
  std::atexit([] { exiting->leave(0); });
#endif
  try {
    // Under another MPI's launcher, each process is told that it is alone.
    if (launcher->size && *launcher->size != place_.size) {
      fail(ErrorKind::kState, "the launcher does not match the MPI library: ", launcher->name,
           " started ", *launcher->size, " processes (", launcher->evidence, "), but ",
           place_.library, " sees ", place_.size,
           ". Use that library's own mpirun, or name the launcher's library in TENON_MPI_LIBRARY. ",
           "Slurm's srun needs --mpi=pmi2 for MPICH, or --mpi=pmix for Open MPI");
    }
    share_machine();
  } catch (const std::exception& error) {
    fail_job(error.what());
    throw;
  }
}

void Job::share_machine() {
  const std::string machine = machine_name() + '\n';
  const std::string mine = machine + affinity();
  const std::vector<std::string> all = gather_texts(*communicator_, mine);
  const auto is_here = [&](const std::string& other) { return other.starts_with(machine); };
  place_.local_rank =
      static_cast<int>(std::count_if(all.begin(), all.begin() + place_.rank, is_here));
  place_.local_size = static_cast<int>(std::ranges::count_if(all, is_here));
  const int cores = std::min(cpu::usable_cores(), cpu::kMaxThreads);
  const bool was_chosen = !environment("TENON_THREADS").empty() || cpu::thread_count() != cores;
  if (!was_chosen) {
    cpu::set_thread_count(std::max(1, cores / static_cast<int>(std::ranges::count(all, mine))));
  }
  log(LogLevel::kInfo, "rank ", place_.rank, " of ", place_.size, ", with ", cpu::thread_count(),
      " threads, over ", place_.library);
}

void Job::together(const std::string& call, FunctionRef<void(Communicator&)> exchange) {
  const std::lock_guard lock(mutex_);
  if (has_failed_) fail(ErrorKind::kState, "the job has failed: ", failure_);
  try {
    agree(*communicator_, call);
    exchange(*communicator_);
  } catch (const std::exception& error) {
    // Even after a fault of its own, such as a full GPU, this rank is out of step for good.
    fail_job(error.what());
    throw;
  }
}

void Job::fail_job(const std::string& cause) {
  failure_ = cause;
  has_failed_ = true;
  log(LogLevel::kError, "rank ", place_.rank, " ends the job: ", cause);
  // A program may swallow the error, and a JVM outlives its main thread.
  std::thread([this] {
    std::this_thread::sleep_for(kGrace);
    communicator_->abort(1);
  }).detach();
}

void Job::leave(int status) noexcept {
  if (getpid() != process_) return;  // a forked child
  if (!has_failed_ && communicator_->is_borrowed()) return;
  try {
    if (!has_failed_ && status != 0) {
      log(LogLevel::kError, "rank ", place_.rank, " ends the job: it exits with status ", status);
    } else if (!has_failed_) {
      // If a rank just left, MPICH's launcher would end the others and report success.
      const Watchdog watchdog(job_timeout() + kGrace,
                              text("rank ", place_.rank, " exits in the middle of a collective"));
      together("the end of its program", [](Communicator& communicator) { communicator.finish(); });
      const std::lock_guard lock(mutex_);
      failure_ = "the process is exiting";
      has_failed_ = true;
      return;
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // The cause has been logged.
  }
  std::fflush(nullptr);
  // The launcher drops what it has not yet passed on, which may be the cause.
  std::this_thread::sleep_for(Seconds(0.2));
  communicator_->abort(status == 0 ? 1 : status);
}

}  // namespace tn::distributed
