// This process's place among those that one launcher started, from joining them until it exits.
//
// A job fails as a whole. The call that finds the fault throws, and so does every later one. When
// the process exits, or after a few seconds if it does not, all ranks are ended.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "base/function_ref.h"
#include "distributed/communicator.h"

namespace tn::distributed {

struct Place {
  int rank = 0;
  int size = 1;
  int local_rank = 0;  // among the ranks on this machine
  int local_size = 1;
  std::string library;  // empty for a process that is alone
};

class Job {
 public:
  // The first call waits for the other ranks. Without a launcher, this is rank 0 of 1.
  static Job& join();
  // Null until join() has succeeded.
  static const Job* joined();

  const Place& place() const { return place_; }

  // Runs `exchange` once all ranks are known to be making the same `call`. Not for a job of one.
  void together(const std::string& call, FunctionRef<void(Communicator&)> exchange);

 private:
  void start();
  void share_machine();
  void fail_job(const std::string& cause);
  void leave(int status) noexcept;

  Place place_;
  std::unique_ptr<Communicator> communicator_;
  int64_t process_ = 0;
  std::mutex mutex_;
  std::string failure_;
  std::atomic<bool> has_failed_{false};
};

}  // namespace tn::distributed
