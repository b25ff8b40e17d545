#include "graph/model.h"

#include "base/switches.h"
#include "dispatch/dispatch.h"
#include "dispatch/precision.h"
#include "graph/run.h"
#include "graph/shorthand.h"

namespace tn::graph {
namespace {

std::string names_of(const Definition& model, const std::vector<ValueId>& values) {
  constexpr size_t kMostShown = 12;
  std::string list;
  for (size_t i = 0; i < std::min(values.size(), kMostShown); ++i) {
    list += text(i == 0 ? "" : ", ", in_quotes(model.values[values[i]].name));
  }
  return values.size() > kMostShown ? list + " and more" : list;
}

bool fits(const Dims& given, const Dims& declared) {
  return std::ranges::equal(given, declared, [](int64_t size, int64_t wanted) {
    return wanted == kFreeSize || size == wanted;
  });
}

}  // namespace

Model::Model(Definition definition, Device device)
    : definition_(std::move(definition)), device_(device) {
  for (const Node& node : definition_.graph.nodes) {
    std::ranges::copy_if(node.outputs, std::back_inserter(inner_values_),
                         [](ValueId output) { return output != kNoValue; });
  }
  for_each_node(definition_.graph, [&](const Node& /*node*/) { ++node_count_; });
  for (const Parameter& parameter : definition_.parameters) {
    ValueInfo& info = definition_.values[parameter.value];
    const Variable::Description description = parameter.array->describe();
    info.dtype = description.dtype;
    info.shape = description.shape;
    parameters_by_name_.emplace(info.name, &parameter);
  }
}

const Parameter& Model::parameter(std::string_view name) const {
  const auto found = parameters_by_name_.find(name);
  require(found != parameters_by_name_.end(), "the model has no parameter called ",
          in_quotes(name));
  return *found->second;
}

void Model::set_parameter(std::string_view name, VariablePtr value) const {
  Argument arguments[2];
  arguments[0].kind = arguments[1].kind = Kind::kArray;
  arguments[0].array = parameter(name).array;
  check_shape_of(parameter(name), *value);
  arguments[1].array = std::move(value);
  dispatch(op_named<"assign">(), arguments, {.in_place = true});
}

void Model::check_shape_of(const Parameter& parameter, const Variable& given) const {
  const ValueInfo& info = definition_.values[parameter.value];
  const Dims shape = given.describe().shape;
  if (shape == *info.shape) return;
  fail(ErrorKind::kArgument, "the parameter ", in_quotes(info.name), " has shape ", *info.shape,
       ", but was given an array of shape ", shape);
}

Definition Model::select(std::span<const std::string> names) const {
  require(!names.empty(), "at least one name is needed");
  // Of values that share a name, as MXNet's may, the last is meant.
  std::unordered_map<std::string_view, ValueId> by_name;
  const auto offer = [&](ValueId value) { by_name[definition_.values[value].name] = value; };
  for (const Constant& constant : definition_.constants) offer(constant.value);
  for (const Parameter& parameter : definition_.parameters) offer(parameter.value);
  std::ranges::for_each(definition_.graph.inputs, offer);
  std::ranges::for_each(inner_values_, offer);

  Definition part = definition_;
  part.graph.outputs.clear();
  for (const std::string& name : names) {
    const auto found = by_name.find(name);
    require(found != by_name.end(), "the model has no inner value called ", in_quotes(name));
    part.graph.outputs.push_back(found->second);
  }
  const std::vector<bool> is_used = remove_unused(part.graph, part.values.size());
  std::erase_if(part.graph.inputs, [&](ValueId input) { return !is_used[input]; });
  std::erase_if(part.parameters, [&](const Parameter& held) { return !is_used[held.value]; });
  std::erase_if(part.constants, [&](const Constant& held) { return !is_used[held.value]; });
  return part;
}

std::vector<VariablePtr> Model::checked(std::span<const VariablePtr> parameters) const {
  const std::vector<Parameter>& own = definition_.parameters;
  require(parameters.empty() || parameters.size() == own.size(), "the model has ", own.size(),
          " parameters, but was given ", parameters.size());
  std::vector<VariablePtr> arrays(parameters.begin(), parameters.end());
  for (size_t i = 0; i < arrays.size(); ++i) check_shape_of(own[i], *arrays[i]);
  if (arrays.empty()) {
    std::ranges::transform(own, std::back_inserter(arrays), &Parameter::array);
  }
  return arrays;
}

void Model::check_input(ValueId input, const Tensor& given) const {
  const ValueInfo& info = definition_.values[input];
  if (info.dtype && given.dtype != *info.dtype) {
    fail(ErrorKind::kArgument, "the input ", in_quotes(info.name), " must be ", *info.dtype,
         ", but is ", given);
  }
  if (info.shape && !fits(given.shape, *info.shape)) {
    fail(ErrorKind::kArgument, "the input ", in_quotes(info.name), " must have shape ", *info.shape,
         std::ranges::count(*info.shape, kFreeSize) > 0 ? ", where -1 is any size" : "",
         ", but is ", given);
  }
}

std::shared_ptr<const Plan> Model::plan_for(Device device, bool training) const {
  const bool optimize = is_on(Switch::kOptimizeModels);
  // Only MXNet's layers differ in training, so other formats need no second set of constants.
  const bool for_training = training && std::string_view(definition_.format) == "mxnet";
  const std::lock_guard lock(plans_mutex_);
  std::shared_ptr<const Plan>& plan = plans_[{device.code(), optimize, for_training}];
  if (plan == nullptr)
    plan = std::make_shared<Plan>(make_plan(definition_, device, optimize, for_training));
  return plan;
}

std::vector<Value> Model::run(std::span<const VariablePtr> inputs,
                              std::span<const VariablePtr> parameters, RunOptions options) const {
  const std::vector<ValueId>& wanted = definition_.graph.inputs;
  if (inputs.size() != wanted.size()) {
    fail(ErrorKind::kArgument, "the model has ", wanted.size(), " inputs, but was given ",
         inputs.size(), wanted.empty() ? "" : ": it takes ", names_of(definition_, wanted));
  }
  const std::vector<VariablePtr> stored = checked(parameters);
  Device device = stored.empty() ? device_ : stored[0]->describe().device;
  Arrays arrays;
  for (size_t i = 0; i < inputs.size(); ++i) {
    Value value = inputs[i]->snapshot(options.record);
    check_input(wanted[i], value);
    if (stored.empty() && device.is_cpu()) device = value.device();
    if (!value.device().is_cpu() && value.device() != device) {
      fail(ErrorKind::kArgument, "the input ", in_quotes(definition_.values[wanted[i]].name),
           " is on ", value.device(), ", but the model is on ", device);
    }
    arrays.emplace_back(std::move(value));
  }

  const std::shared_ptr<const Plan> plan = plan_for(device, options.training);
  // Only now, as the plan serves runs in either precision.
  const MixedPrecisionScope precision(options.mixed);
  Run run(plan->constants, device, options.training);
  for (Array& input : arrays) {
    input = is_inexact(input.dtype()) ? on_device(input, device) : run.placed(input);
  }
  for (size_t i = 0; i < stored.size(); ++i) {
    const Parameter& parameter = definition_.parameters[i];
    const bool is_written = options.training && parameter.role == Role::kStatistic;
    const bool is_trained = options.record && parameter.role == Role::kWeight;
    Array array = is_written ? Array(stored[i]) : Array(stored[i]->snapshot(is_trained));
    require(array.device() == device, "the parameters are on both ", device, " and ",
            array.device());
    run.set(parameter.value, std::move(array));
  }

  std::vector<Value> outputs;
  for (const Array& output : run.run(plan->graph, std::move(arrays))) {
    const ValueId value = definition_.graph.outputs[outputs.size()];
    if (!output.defined() || output.is_sequence()) {
      fail(ErrorKind::kUnsupported, "the output ", in_quotes(definition_.values[value].name),
           " is not an array");
    }
    const DType declared = definition_.values[value].dtype.value_or(DType::kFloat32);
    const bool widens = options.mixed && is_floating(output.dtype()) && declared == DType::kFloat32;
    outputs.push_back(
        on_device(widens ? widened(output) : output, device).variable()->snapshot(options.record));
  }
  return outputs;
}

void Model::save(const Path& path, const std::optional<Path>& weights_path,
                 std::span<const VariablePtr> parameters) const {
  std::vector<Tensor> tensors;
  for (const VariablePtr& array : checked(parameters)) {
    tensors.push_back(array->snapshot(false).untracked());
  }
  definition_.source->save(definition_, tensors, path, weights_path);
}

}  // namespace tn::graph
