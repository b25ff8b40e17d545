#include "autograd/held.h"

#include <algorithm>

namespace tn {
namespace {

class WeakNodes {
 public:
  void add(const NodePtr& node) {
    const std::lock_guard lock(mutex_);
    // A list that is never taken must not grow with the nodes that have died.
    if (nodes_.size() >= next_sweep_) {
      std::erase_if(nodes_, [](const std::weak_ptr<Node>& each) { return each.expired(); });
      next_sweep_ = std::max(kFirstSweep, 2 * nodes_.size());
    }
    nodes_.push_back(node);
  }

  // Empties the list. `visit` runs with no lock held, as a release may call the user's code.
  template <class Visit>
  void drain(const Visit& visit) {
    for (const std::weak_ptr<Node>& each : take()) {
      if (const NodePtr node = each.lock()) visit(node);
    }
  }

 private:
  static constexpr size_t kFirstSweep = 1024;

  std::vector<std::weak_ptr<Node>> take() {
    const std::lock_guard lock(mutex_);
    next_sweep_ = kFirstSweep;
    return std::exchange(nodes_, {});
  }

  std::mutex mutex_;
  std::vector<std::weak_ptr<Node>> nodes_;
  size_t next_sweep_ = kFirstSweep;
};

struct Lists {
  WeakNodes held;
  WeakNodes released;
};

// Never destroyed: other threads may still run passes while the process exits.
Lists& lists() {
  static Lists& all = *new Lists;
  return all;
}

}  // namespace

void hold(const NodePtr& node) {
  lists().held.add(node);
  node->mark_spent();
}

void release_held() {
  lists().held.drain([](const NodePtr& node) {
    node->release();
    lists().released.add(node);
  });
}

void retire_held() {
  for (WeakNodes* list : {&lists().held, &lists().released}) {
    list->drain([](const NodePtr& node) { node->retire(); });
  }
}

}  // namespace tn
