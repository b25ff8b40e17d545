#include "training/optimizer.h"

#include <algorithm>
#include <charconv>
#include <unordered_map>

#include "array/compute.h"
#include "autograd/gradients.h"
#include "dispatch/dispatch.h"
#include "dispatch/precision.h"
#include "dispatch/registry.h"

namespace tn::training {
namespace {

constexpr const char* kRuleKey = "tenon.optimizer";
constexpr const char* kStepsKey = "tenon.steps";
constexpr const char* kScaleName = "loss_scale";
constexpr const char* kGoodStepsName = "loss_scale.good_steps";

// A call of an op that is not recorded, with arguments by name.
class Call {
 public:
  explicit Call(std::string_view op) : op_(Registry::get().find(op)) {
    while (arguments_.size() < std::ssize(op_.params)) arguments_.emplace_back();
  }

  Call& with(std::string_view name, const VariablePtr& array) {
    argument(name, Kind::kArray).array = array;
    return *this;
  }
  Call& with(std::string_view name, const std::vector<VariablePtr>& arrays) {
    argument(name, Kind::kArrays).arrays = arrays;
    return *this;
  }
  Call& with(std::string_view name, double value) {
    argument(name, Kind::kFloat).real = value;
    return *this;
  }
  Call& with(std::string_view name, DType dtype) {
    argument(name, Kind::kDType).integer = static_cast<int64_t>(dtype);
    return *this;
  }

  Results run(CallOptions options = {}) const { return dispatch(op_, arguments_, options); }

 private:
  Argument& argument(std::string_view name, Kind kind) {
    const auto found = std::ranges::find(op_.params, name, &Param::name);
    if (found == op_.params.end()) fail(ErrorKind::kInternal, op_.name, " takes no ", name);
    Argument& argument = arguments_[static_cast<int>(found - op_.params.begin())];
    argument.kind = kind;
    return argument;
  }

  const Op& op_;
  InlineVector<Argument, kMaxParams> arguments_;
};

// Squares of gradients underflow in 16 bits, so such weights are updated in float32.
bool is_narrow(DType dtype) { return size_of(dtype) == 2; }

VariablePtr widened(const VariablePtr& array) {
  return Call("astype").with("x", array).with("dtype", DType::kFloat32).run()[0];
}

void check_weights(const std::vector<VariablePtr>& weights) {
  require(!weights.empty(), "an optimiser needs at least one weight");
  std::unordered_map<const Variable*, size_t> places;
  for (size_t i = 0; i < weights.size(); ++i) {
    const Value weight = weights[i]->snapshot(false);
    require(is_floating(weight.dtype), "weight ", i, " must be floating, but is ", weight);
    const size_t first = places.emplace(weights[i].get(), i).first->second;
    require(first == i, "weights ", first, " and ", i, " are the same array");
  }
}

std::string_view metadata_of(const formats::WeightFile& file, std::string_view key) {
  for (const auto& [name, value] : file.contents().metadata) {
    if (name == key) return value;
  }
  fail(ErrorKind::kArgument, "the file is not an optimiser's: its metadata lack ", key);
}

int64_t steps_of(const formats::WeightFile& file) {
  const std::string_view digits = metadata_of(file, kStepsKey);
  int64_t steps = -1;
  const char* end = std::from_chars(digits.data(), digits.data() + digits.size(), steps).ptr;
  if (end != digits.data() + digits.size() || steps < 0 || steps > kMaxElements) {
    fail(ErrorKind::kIo, "the file is damaged: its count of steps is ", in_quotes(digits));
  }
  return steps;
}

}  // namespace

Optimizer::Optimizer(std::string_view rule, std::vector<VariablePtr> weights)
    : rule_(update_rule(rule)), settings_(rule_.settings) {
  check_weights(weights);
  for (VariablePtr& variable : weights) {
    const Value weight = variable->snapshot(false);
    const DType dtype = is_narrow(weight.dtype) ? DType::kFloat32 : weight.dtype;
    // A constant takes no memory until it is written, as the velocity of plain SGD never is.
    const Tensor zeros = constant(weight.shape, 0, dtype, weight.backend());
    Slot& slot = slots_.emplace_back(Slot{std::move(variable)});
    slot.state.resize(rule_.state.size());
    for (VariablePtr& state : slot.state) state = std::make_shared<Variable>(Value(zeros));
  }
  for (const Slot& slot : slots_) {
    if (!slot.weight->describe().requires_grad) slot.weight->set_requires_grad(true);
  }
}

void Optimizer::set(std::string_view setting, double value) {
  const std::lock_guard lock(mutex_);
  change_setting(rule_, settings_, setting, value);
}

std::vector<VariablePtr> Optimizer::gradients() const {
  std::vector<VariablePtr> all;
  all.reserve(slots_.size());
  for (const Slot& slot : slots_) {
    if (!slot.weight->describe().requires_grad) {
      fail(ErrorKind::kState, "weight ", all.size(), " no longer requires a gradient");
    }
    all.push_back(slot.weight->gradient());
  }
  return all;
}

void Optimizer::update(const Slot& slot, const VariablePtr& gradient, const Numbers& numbers,
                       const VariablePtr& skip) const {
  const bool widens = is_narrow(slot.weight->describe().dtype);
  const VariablePtr weight = widens ? widened(slot.weight) : slot.weight;
  Call call(rule_.op);
  call.with("weight", weight).with("grad", widens ? widened(gradient) : gradient);
  for (size_t i = 0; i < slot.state.size(); ++i) {
    const bool is_idle = rule_.state[i] == "velocity" && value_of(numbers, "momentum") == 0;
    if (!is_idle) call.with(rule_.state[i], slot.state[i]);
  }
  for (const Number& number : numbers) call.with(number.name, number.value);
  if (skip != nullptr) {
    const Value flag = skip->snapshot(false);
    Backend& device = weight->snapshot(false).backend();
    call.with("skip", std::make_shared<Variable>(Value(transfer(flag, device))));
  }
  call.run();
  if (widens) Call("assign").with("x", slot.weight).with("value", weight).run({.in_place = true});
}

bool Optimizer::scales_loss() {
  constexpr double kFirstScale = 65536;
  if (value_of(settings_, "mixed_precision") == 0) return false;
  Backend& device = slots_[0].weight->snapshot(false).backend();
  if (narrow_dtype(device) != DType::kFloat16) return false;
  if (loss_scale_ == nullptr) {
    good_steps_ = std::make_shared<Variable>(Value(full({}, 0, DType::kInt64, device)));
    loss_scale_ = std::make_shared<Variable>(Value(full({}, kFirstScale, DType::kFloat32, device)));
  }
  return true;
}

void Optimizer::step() {
  const std::lock_guard lock(mutex_);
  std::vector<VariablePtr> all = gradients();
  VariablePtr skip;
  if (scales_loss()) {
    Call update_scale("update_loss_scale");
    update_scale.with("scale", loss_scale_).with("good_steps", good_steps_).with("gradients", all);
    skip = update_scale.run()[0];
  }
  if (const double max_norm = value_of(settings_, "max_norm"); max_norm > 0) {
    Results clipped =
        Call("clip_by_global_norm").with("arrays", all).with("max_norm", max_norm).run();
    for (size_t i = 0; i < all.size(); ++i) all[i] = std::move(clipped[i]);
  }
  const Numbers numbers = rule_.numbers(settings_, steps_ + 1);
  for (size_t i = 0; i < slots_.size(); ++i) update(slots_[i], all[i], numbers, skip);
  ++steps_;
}

void Optimizer::minimize(const Variable& loss) {
  for (const VariablePtr& gradient : gradients()) gradient->zero();
  Tensor scale;
  if (const std::lock_guard lock(mutex_); scales_loss()) scale = loss_scale_->snapshot(false);
  backward(loss.snapshot(true), Tensor(), kReplaceRound, {}, scale);
  step();
}

std::vector<std::pair<std::string, VariablePtr>> Optimizer::stored_arrays() const {
  std::vector<std::pair<std::string, VariablePtr>> all;
  for (size_t i = 0; i < slots_.size(); ++i) {
    all.emplace_back(text("weight.", i), slots_[i].weight);
    for (size_t part = 0; part < rule_.state.size(); ++part) {
      all.emplace_back(text(rule_.state[part], ".", i), slots_[i].state[part]);
    }
  }
  return all;
}

void Optimizer::save(const Path& path) {
  const std::lock_guard lock(mutex_);
  std::vector<formats::NamedTensor> tensors;
  for (const auto& [name, array] : stored_arrays()) {
    tensors.push_back({name, array->snapshot(false)});
  }
  if (loss_scale_ != nullptr) {
    tensors.push_back({kScaleName, loss_scale_->snapshot(false)});
    tensors.push_back({kGoodStepsName, good_steps_->snapshot(false)});
  }
  formats::save_tensors(path, tensors, {{kRuleKey, text(rule_.name)}, {kStepsKey, text(steps_)}});
}

void Optimizer::load(const Path& path) {
  const std::lock_guard lock(mutex_);
  formats::WeightFile file(path);
  const std::string_view rule = metadata_of(file, kRuleKey);
  require(rule == rule_.name, "the file is for ", in_quotes(rule), ", but this is ", rule_.name);
  const int64_t steps = steps_of(file);
  auto arrays = stored_arrays();
  const auto& entries = file.contents().entries;
  const bool has_scale = std::ranges::count(entries, kScaleName, &formats::Entry::name) > 0;
  const size_t count = entries.size() - std::min<size_t>(entries.size(), has_scale ? 2 : 0);
  require(count == arrays.size(), "the file is for ", count / (1 + rule_.state.size()),
          " weights, but this optimiser has ", slots_.size());
  // A run may go on with or without a scale, as on another kind of card.
  VariablePtr scale;
  VariablePtr good_steps;
  if (has_scale) {
    Backend& device = slots_[0].weight->snapshot(false).backend();
    scale = std::make_shared<Variable>(Value(constant({}, 0, DType::kFloat32, device)));
    good_steps = std::make_shared<Variable>(Value(constant({}, 0, DType::kInt64, device)));
    arrays.insert(arrays.end(), {{kScaleName, scale}, {kGoodStepsName, good_steps}});
  }

  std::vector<Tensor> loaded;
  for (const auto& [name, array] : arrays) {
    const Value present = array->snapshot(false);
    const formats::Entry& entry = file.loadable(name);
    require(entry.shape == present.shape && entry.dtype == present.dtype, name, " is ",
            *entry.dtype, " ", entry.shape, " in the file, but ", present, " here");
    loaded.push_back(formats::load_tensor(file, name, present.backend()));
  }
  for (size_t i = 0; i < arrays.size(); ++i) {
    const Variable::Writer writer(*arrays[i].second);
    writer.tensor() = std::move(loaded[i]);
    writer.set_history(nullptr);
  }
  steps_ = steps;
  loss_scale_ = scale;
  good_steps_ = good_steps;
}

}  // namespace tn::training
