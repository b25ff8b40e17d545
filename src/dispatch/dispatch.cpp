#include "dispatch/dispatch.h"

#include <algorithm>
#include <optional>

#include "array/compute.h"
#include "array/sightlines.h"
#include "autograd/conversions.h"
#include "dispatch/observer.h"
#include "dispatch/precision.h"

namespace tn {
namespace {

// Never destroyed: other threads may still run ops while the process exits.
std::vector<CallObserver*>& observers() {
  static auto& all = *new std::vector<CallObserver*>;
  return all;
}

class Call final : public ObservedCall {
 public:
  Call(const Op& op, std::span<const Argument> arguments, CallOptions options)
      : op_(op),
        origin_{.op = op.name.c_str()},
        record_(options.record && (op.flags & kDifferentiable) != 0) {
    bind(arguments);
    if (options.in_place) choose_target();
    take_snapshots();
    if (!writes_.empty()) lock_written();
    if (!is_usual()) check_arrays();
  }

  Results run() {
    const Generator::Mark mark = generator_ != nullptr ? generator_->mark() : Generator::Mark{};
    try {
      run_inside(observers());
    } catch (...) {
      // The caller may try again, and must then draw the same numbers.
      if (generator_ != nullptr) generator_->rewind(mark);
      throw;
    }
    return std::move(results_);
  }

  const Op& op() const override { return op_; }
  std::span<const Input> inputs() const override { return inputs_; }
  Origin& origin() override { return origin_; }

  void for_each_input(FunctionRef<void(const Param&, const Tensor&)> visit) override {
    for_each_array([&](int index, const Tensor& tensor, const Value* /*value*/) {
      visit(op_.params[index], tensor);
    });
  }

  // The results, and then the arrays that were written.
  std::vector<Output> outputs() override {
    std::vector<Output> all;
    for (size_t i = 0; i < results_.size(); ++i) {
      all.push_back({op_.result_count == 1 ? "" : text(".", i), results_[i]->snapshot(true),
                     results_[i].get()});
    }
    for (int index = 0; index < inputs_.size(); ++index) {
      const auto place = static_cast<int>(std::ranges::find(writes_, index) - writes_.begin());
      if (place == writes_.size()) continue;
      const Variable::Writer& writer = writers_[place];
      const bool is_target = index == target_;
      all.push_back({is_target ? "" : "." + name(index),
                     Value(writer.tensor(), is_target && record_ ? writer.node() : nullptr),
                     variable(index)});
    }
    return all;
  }

 private:
  static constexpr int kNoTarget = -1;

  void run_inside(std::span<CallObserver* const> remaining) {
    for (size_t i = 0; i < remaining.size(); ++i) {
      if (remaining[i]->is_watching()) [[unlikely]] {
        return remaining[i]->observe(*this, [&] { run_inside(remaining.subspan(i + 1)); });
      }
    }
    compute();
  }

  void compute() {
    std::optional<OriginScope> scope;
    if (record_) scope.emplace(origin_);
    if (op_.precision != Precision::kAsGiven && target_ == kNoTarget &&
        MixedPrecisionScope::is_on()) {
      apply_precision(op_, inputs_);
    }
    op_.run(inputs_.begin(), results_);
    for (int i = 0; i < writes_.size(); ++i) {
      if (writes_[i] == target_) {
        Value result = results_[0]->snapshot(true);
        results_ = {};
        store_in_place(std::move(result), writers_[i]);
      } else {
        writers_[i].set_history(nullptr);
      }
    }
  }

  Variable* variable(int index) const { return inputs_[index].argument->array.get(); }
  const std::string& name(int index) const { return op_.params[index].name; }

  void bind(std::span<const Argument> arguments) {
    for (size_t index = 0; index < op_.params.size(); ++index) {
      const Param& param = op_.params[index];
      if (param.kind == Kind::kGenerator) {
        const bool is_given = index < arguments.size() && arguments[index].generator != nullptr;
        generator_ = is_given ? arguments[index].generator.get() : &default_generator();
      }
      if (index >= arguments.size() || arguments[index].kind == Kind::kNone) {
        require(!param.default_text.empty(), "argument ", param.name, " is missing: ", op_.schema);
        inputs_.emplace_back(param.default_value);
        continue;
      }
      require(accepts(param.kind, arguments[index].kind), "argument ", param.name,
              " must be of kind ", param.kind, ", but is of kind ", arguments[index].kind, ": ",
              op_.schema);
      inputs_.emplace_back(arguments[index]);
      if (param.written) writes_.push_back(static_cast<int>(index));
    }
  }

  void choose_target() {
    require(op_.result_count == 1, "only an op with one result can run in place: ", op_.schema);
    int index = 0;
    while (index < inputs_.size() && variable(index) == nullptr) ++index;
    require(index < inputs_.size() && !op_.params[index].written,
            "to run in place it needs an array argument to store its result in: ", op_.schema);
    target_ = index;
    writes_.push_back(index);
  }

  // Each array is locked alone and briefly, before any lock is held for writing.
  void take_snapshots() {
    for (int index = 0; index < inputs_.size(); ++index) {
      Input& input = inputs_[index];
      if (variable(index) == nullptr) {
        input.operand.scalar = input.argument->scalar();
      } else if (index != target_ && !op_.params[index].written) {
        variable(index)->snapshot_into(input.operand, record_);
      }
      for (const VariablePtr& array : input.argument->arrays) {
        input.values.push_back(array->snapshot(record_));
      }
    }
  }

  void lock_written() {
    for (int i = 1; i < writes_.size(); ++i) {
      for (int j = i; j > 0 && std::less<>()(variable(writes_[j]), variable(writes_[j - 1])); --j) {
        std::swap(writes_[j], writes_[j - 1]);
      }
    }
    for (int i = 0; i < writes_.size(); ++i) {
      const int index = writes_[i];
      if (i > 0) {
        require(variable(index) != variable(writes_[i - 1]), name(std::min(index, writes_[i - 1])),
                " and ", name(std::max(index, writes_[i - 1])),
                " are the same array, but both are written");
      }
      const Variable::Writer& writer = writers_.emplace_back(*variable(index));
      if (index == target_) {
        take_target(writer);
      } else {
        prepare_write(writer.tensor());
        inputs_[index].written = &writer.tensor();
      }
    }
  }

  void take_target(const Variable::Writer& writer) {
    const Tensor& tensor = writer.tensor();
    target_was_shared_ = !tensor.is_exclusive();
    // An observer knows contents by the storage's version, which must not change under a slice.
    const bool only_slices_share = target_was_shared_ && tensor.storage.sightlines() != nullptr &&
                                   tensor.storage.is_only_unconfined_owner() &&
                                   !tensor.overlaps() &&
                                   std::ranges::none_of(observers(), &CallObserver::is_watching);
    Operand& target = inputs_[target_].operand;
    static_cast<Value&>(target) = Value(tensor, record_ ? writer.node() : nullptr);
    const bool is_untracked =
        std::ranges::none_of(inputs_, [](const Input& input) { return input.operand.tracked(); });
    target.expendable = is_untracked && !target_was_shared_;
    target.expendable_where_unseen = is_untracked && only_slices_share;
    if (target.expendable) target.storage.note_write();
  }

  void store_in_place(Value result, const Variable::Writer& writer) const {
    Tensor& target = writer.tensor();
    require(result.shape == target.shape, "the result, of shape ", result.shape,
            ", cannot be stored in place in ", name(target_), ", of shape ", target.shape);
    require(kind_of(result.dtype) <= kind_of(target.dtype), "the result, of dtype ", result.dtype,
            ", cannot be stored in place in ", name(target_), ", of dtype ", target.dtype);
    require(result.device() == target.device(), "the result, on ", result.device(),
            ", cannot be stored in place in ", name(target_), ", on ", target.device());
    if (result.dtype != target.dtype) result = astype(result, target.dtype);
    const bool has_moved = result.storage.id() != target.storage.id();
    if (has_moved && target_was_shared_) target.backend().allocator().count(Stat::kCopiesOnWrite);
    if (has_moved && result.is_exclusive())
      Sightlines::carry_over(target, result, target_was_shared_);
    target = result.untracked();
    writer.set_history(std::move(result.node));
  }

  // Calls `visit(index, tensor, value)` for each array. `value` is null for one that is written.
  template <class Visit>
  void for_each_array(Visit&& visit) {
    for (int index = 0; index < inputs_.size(); ++index) {
      Input& input = inputs_[index];
      if (input.written != nullptr) visit(index, *input.written, static_cast<Value*>(nullptr));
      if (input.operand.defined())
        visit(index, input.operand, index == target_ ? nullptr : &input.operand);
      for (Value& value : input.values) visit(index, value, &value);
    }
  }

  // Whether the arrays are real, and on one device.
  bool is_usual() {
    const Backend* last = nullptr;
    bool usual = true;
    for_each_array([&](int /*index*/, const Tensor& tensor, const Value* /*value*/) {
      usual = usual && tensor.dtype != DType::kComplex64 &&
              (last == nullptr || last == &tensor.backend());
      last = &tensor.backend();
    });
    return usual;
  }

  void check_arrays() {
    for_each_array([&](int index, const Tensor& tensor, const Value* /*value*/) {
      require(!is_complex(tensor.dtype) || (op_.flags & kTakesComplex) != 0, "is not defined for ",
              tensor.dtype, ", but ", name(index), " is ", tensor, "; use real, imag or abs");
    });
    if ((op_.flags & kCrossesDevices) == 0) check_devices();
  }

  // As in PyTorch, a rank-0 array on the CPU follows the other arrays to their device.
  void check_devices() {
    const auto follows = [](const Tensor& tensor, const Value* value) {
      return value != nullptr && tensor.rank() == 0 && tensor.device().is_cpu();
    };
    Backend* backend = nullptr;
    int leader = 0;
    for_each_array([&](int index, const Tensor& tensor, const Value* value) {
      if (backend != nullptr || follows(tensor, value)) return;
      backend = &tensor.backend();
      leader = index;
    });
    if (backend == nullptr) return;
    for_each_array([&](int index, const Tensor& tensor, Value* value) {
      if (&tensor.backend() == backend) return;
      require(follows(tensor, value), name(leader), " is on ", backend->device(), ", but ",
              name(index), " is on ", tensor.device(), "; move one of them with to_device");
      *value = to_device(*value, *backend);
    });
  }

  const Op& op_;
  Origin origin_;
  bool record_;
  Generator* generator_ = nullptr;
  int target_ = kNoTarget;
  bool target_was_shared_ = false;
  InlineVector<int, kMaxParams> writes_;  // indices of inputs, in the order of writers_
  // Before inputs_, so that the target's snapshot is gone by the time that others can see it.
  InlineVector<Variable::Writer, kMaxParams> writers_;
  InlineVector<Input, kMaxParams> inputs_;
  Results results_;
};

}  // namespace

void add_call_observer(CallObserver& observer) { observers().push_back(&observer); }

Results dispatch(const Op& op, std::span<const Argument> arguments, CallOptions options) {
  try {
    return Call(op, arguments, options).run();
  } catch (const Error& error) {
    fail(error.kind(), op.name, ": ", error.what());
  }
}

void write_from_host(Variable& array, const void* host) {
  const Variable::Writer writer(array);
  Tensor& tensor = writer.tensor();
  if (tensor.is_exclusive() && tensor.is_row_major() && tensor.dtype != DType::kBool) {
    tensor.storage.note_write();
    tensor.backend().run(family::Upload{tensor, host});
  } else {
    if (!tensor.is_exclusive()) tensor.backend().allocator().count(Stat::kCopiesOnWrite);
    Tensor fresh = from_host(host, tensor.shape, tensor.dtype, tensor.backend());
    Sightlines::carry_over(tensor, fresh, !tensor.is_exclusive());
    tensor = std::move(fresh);
  }
  writer.set_history(nullptr);
}

}  // namespace tn
