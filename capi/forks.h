// Lets a process fork while other threads are using Tenon.
//
// A child gets none of those threads, so a lock that one of them held would stay locked. A fork
// therefore waits for the calls in progress, and holds back new ones. If some call goes on for too
// long, the fork goes ahead, and each call in the child fails with a message.
#pragma once

namespace tn::capi {

// Lasts for the length of a call. A callback's calls nest inside it.
class CallInProgress {
 public:
  CallInProgress();
  ~CallInProgress();
  CallInProgress(const CallInProgress&) = delete;
  CallInProgress& operator=(const CallInProgress&) = delete;
};

}  // namespace tn::capi
