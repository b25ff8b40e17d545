// A network that is ready to run.
#pragma once

#include <mutex>
#include <unordered_map>

#include "graph/passes/passes.h"

namespace tn::graph {

struct RunOptions {
  bool record = false;
  bool training = false;
  bool mixed = false;
};

// Safe to use from any thread. A list of `parameters` is empty, for the model's own, or has an
// array for each.
class Model {
 public:
  Model(Definition definition, Device device);

  const Definition& definition() const { return definition_; }
  Device device() const { return device_; }
  // The outputs of the nodes of the main graph.
  const std::vector<ValueId>& inner_values() const { return inner_values_; }
  int64_t node_count() const { return node_count_; }
  // Throws if there is none of that name.
  const Parameter& parameter(std::string_view name) const;
  void set_parameter(std::string_view name, VariablePtr value) const;

  // The part of the model that gives those inner values.
  Definition select(std::span<const std::string> names) const;

  std::vector<Value> run(std::span<const VariablePtr> inputs,
                         std::span<const VariablePtr> parameters, RunOptions options) const;
  void save(const Path& path, const std::optional<Path>& weights_path,
            std::span<const VariablePtr> parameters) const;

 private:
  std::vector<VariablePtr> checked(std::span<const VariablePtr> parameters) const;
  void check_shape_of(const Parameter& parameter, const Variable& given) const;
  void check_input(ValueId input, const Tensor& given) const;
  // It is made by the first run that needs it, so that loading computes nothing.
  std::shared_ptr<const Plan> plan_for(Device device, bool training) const;

  Definition definition_;
  Device device_;
  std::vector<ValueId> inner_values_;
  int64_t node_count_ = 0;
  std::unordered_map<std::string_view, const Parameter*> parameters_by_name_;
  mutable std::mutex plans_mutex_;
  // By the device's code, and whether the plan is optimised.
  mutable std::map<std::tuple<int32_t, bool, bool>, std::shared_ptr<const Plan>> plans_;
};

}  // namespace tn::graph
