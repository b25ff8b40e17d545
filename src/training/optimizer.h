// An update rule with its weights and state. It is a caller like any other: its ops go through the
// dispatcher, where the debugging tools see them.
#pragma once

#include <mutex>

#include "autograd/variable.h"
#include "base/files.h"
#include "formats/tensors.h"
#include "training/update_rules.h"

namespace tn::training {

// Safe to use from any thread. tenon.h describes each method, under tn_optimizer.
class Optimizer {
 public:
  Optimizer(std::string_view rule, std::vector<VariablePtr> weights);

  void set(std::string_view setting, double value);
  void step();
  void minimize(const Variable& loss);
  void save(const Path& path);
  void load(const Path& path);

 private:
  struct Slot {
    VariablePtr weight;
    std::vector<VariablePtr> state;  // in the order of the rule's
  };

  std::vector<VariablePtr> gradients() const;
  void update(const Slot& slot, const VariablePtr& gradient, const Numbers& numbers,
              const VariablePtr& skip) const;
  // Makes the loss scale and its count, if the settings now call for them. Call it with the lock.
  bool scales_loss();
  // The weights and the state, under their names in a file.
  std::vector<std::pair<std::string, VariablePtr>> stored_arrays() const;

  const UpdateRule& rule_;
  std::vector<Slot> slots_;
  std::mutex mutex_;
  Numbers settings_;
  int64_t steps_ = 0;
  // Null until they are needed.
  VariablePtr loss_scale_;
  VariablePtr good_steps_;
};

}  // namespace tn::training
