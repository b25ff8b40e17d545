// Summarises named arrays, and the results of ops and their gradients, in every so many steps.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "diagnostics/summary.h"
#include "dispatch/observer.h"

namespace tn {

// See tn_monitor. Safe to use from any thread.
class Monitor {
 public:
  struct Reading {
    std::string name;
    int64_t step;
    Summary summary;
  };
  using Readings = std::shared_ptr<const std::vector<Reading>>;

  using Output = ObservedCall::Output;

  static std::shared_ptr<Monitor> make(int64_t interval, std::string pattern, bool reads_ops);
  Monitor(int64_t interval, std::string pattern, bool reads_ops);
  Monitor(const Monitor&) = delete;
  Monitor& operator=(const Monitor&) = delete;
  ~Monitor();

  void watch(const std::string& name, const VariablePtr& array);
  void observe(const std::string& name, const Tensor& tensor);
  Readings end_step();
  // Those of the step that ended last.
  Readings readings() const;

  // Whether some monitor reads ops in its present step. If so, ops and gradients are shown to it.
  static bool any_reads_ops() { return reading_ops.load(std::memory_order_relaxed) != 0; }
  static void show_op(const std::string& op, const std::vector<Output>& outputs);
  static void show_gradient(const Node& node, const Tensor& grad);

 private:
  // A weak pointer keeps the node's address from being used again.
  struct NamedNode {
    std::weak_ptr<Node> node;
    std::string name;
  };

  bool is_due() const { return step_ % interval_ == 0; }
  bool is_reading_ops() const { return reads_ops_ && is_due(); }
  void read_op(const std::string& op, const std::vector<Output>& outputs);
  void read_gradient(const Node& node, const Tensor& grad);
  void read_watched();

  static inline std::atomic<int> reading_ops{0};

  const int64_t interval_;
  const std::string pattern_;
  const bool reads_ops_;
  // Ops call in with arrays locked, so no array is touched while this is held.
  mutable std::mutex mutex_;
  int64_t step_ = 0;
  std::vector<std::pair<std::string, std::weak_ptr<Variable>>> watched_;
  std::map<std::string, int64_t> calls_;
  std::multimap<const Node*, NamedNode> nodes_;
  std::vector<Reading> taken_;
  Readings finished_ = std::make_shared<std::vector<Reading>>();
};

// A table, or "" for no readings.
std::string report(const std::vector<Monitor::Reading>& readings);

}  // namespace tn
