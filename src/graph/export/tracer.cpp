#include "graph/export/tracer.h"

#include <atomic>
#include <map>
#include <mutex>
#include <thread>
#include <unordered_map>

#include "array/compute.h"
#include "dispatch/observer.h"

namespace tn::graph::exporting {
namespace {

// A buffer's id and version.
using Contents = std::pair<uint64_t, uint64_t>;

Contents contents_of(const Tensor& tensor) {
  return {tensor.storage.id(), tensor.storage.version()};
}

// Equal for two tensors only if they have the same elements. It does not keep the storage alive.
IntList identity_of(const Tensor& tensor, Contents contents) {
  IntList identity{static_cast<int64_t>(contents.first), static_cast<int64_t>(contents.second),
                   static_cast<int64_t>(tensor.dtype), tensor.offset};
  identity.insert(identity.end(), tensor.shape.begin(), tensor.shape.end());
  identity.insert(identity.end(), tensor.strides.begin(), tensor.strides.end());
  return identity;
}

// These are left out of the trace. A loaded model moves an array to its GPU only past some size.
bool only_copies(const Op& op) {
  return op.name == "copy" || op.name == "stop_gradient" || op.name == "to_device";
}

class Tracer;

// The traces that are under way, on any thread.
class Tracers final : public CallObserver {
 public:
  // Never destroyed: other threads may still run ops while the process exits.
  static Tracers& get() {
    static Tracers& all = *new Tracers;
    return all;
  }

  bool is_watching() const override { return is_watching_.load(std::memory_order_relaxed); }
  void observe(ObservedCall& call, FunctionRef<void()> proceed) override;
  void note_elements_read(const Tensor& tensor);
  void add(Tracer& tracer);
  void remove(Tracer& tracer);

  // It also guards each tracer, which other threads look into.
  std::mutex mutex;

 private:
  Tracer* of_this_thread() const;

  std::atomic<bool> is_watching_{false};
  std::vector<Tracer*> tracers_;
};

class Tracer {
 public:
  Tracer(const Variables& inputs, const Variables& parameters) {
    for (const VariablePtr& input : inputs) {
      const Tensor tensor = input->snapshot(false);
      add_value(input.get(), tensor, false);
      dependent_.emplace(contents_of(tensor), "an input");
    }
    for (const VariablePtr& parameter : parameters) {
      const int32_t number = add_value(parameter.get(), parameter->snapshot(false), true);
      trace_.values[number].is_from_parameters = true;
      parameters_.insert(parameter.get());
    }
    Tracers::get().add(*this);
  }
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;
  ~Tracer() { Tracers::get().remove(*this); }

  bool is_on_this_thread() const { return thread_ == std::this_thread::get_id(); }

  TracedCall before(const ObservedCall& call) {
    TracedCall traced{&call.op()};
    for (const Input& input : call.inputs()) {
      if (input.written != nullptr) {
        trace_.obstacles.insert(text("it uses the op ", call.op().name, ", which is for training"));
      }
      traced.arguments.push_back(traced_argument(input));
    }
    return traced;
  }

  void after(TracedCall call, const std::vector<ObservedCall::Output>& outputs) {
    bool is_known = std::ranges::count(call.op->params, Kind::kGenerator, &Param::kind) == 0;
    bool is_from_parameters = false;
    std::set<Contents> known_contents;
    for (const TracedArgument& argument : call.arguments) {
      for (const int32_t number : argument.arrays) {
        const TracedValue& value = trace_.values[number];
        is_known = is_known && value.known.defined();
        is_from_parameters = is_from_parameters || value.is_from_parameters;
        if (value.known.defined()) known_contents.insert(contents_of(value.known));
      }
    }
    for (const ObservedCall::Output& output : outputs) {
      if (parameters_.contains(output.array)) {
        trace_.obstacles.insert(text("its ", call.op->name, " writes to a parameter"));
      }
      // A result may be a mere view of a constant, as that of assign is.
      if (!is_known && !known_contents.contains(contents_of(output.value))) {
        dependent_.emplace(contents_of(output.value), text("the result of ", call.op->name));
      }
      if (only_copies(*call.op)) {
        return remember(output.array, output.value, call.arguments[0].arrays[0]);
      }
      const int32_t number = add_value(output.array, output.value, is_known);
      TracedValue& value = trace_.values[number];
      value.is_from_parameters = is_from_parameters;
      value.call = static_cast<int32_t>(trace_.calls.size());
      value.place = static_cast<int32_t>(call.results.size());
      call.results.push_back(number);
    }
    trace_.calls.push_back(std::move(call));
  }

  // If the tensor depends on this trace's inputs, notes that it has got out of sight.
  void note_escape(Contents contents, const char* verb, const char* manner) {
    const auto found = dependent_.find(contents);
    if (found != dependent_.end()) {
      trace_.obstacles.insert(text("it ", verb, " ", found->second, " ", manner));
    }
  }

  Trace finish(const Variables& outputs, std::span<const Tensor> tensors) {
    for (size_t i = 0; i < outputs.size(); ++i) {
      trace_.outputs.push_back(number_of(outputs[i].get(), tensors[i], contents_of(tensors[i])));
    }
    return std::move(trace_);
  }

 private:
  TracedArgument traced_argument(const Input& input) {
    const Argument& given = *input.argument;
    TracedArgument traced{given.kind};
    if (input.operand.defined()) {
      Contents contents = contents_of(input.operand);
      // The dispatcher has counted the write that is still to come.
      if (input.operand.expendable) --contents.second;
      traced.arrays = {number_of(given.array.get(), input.operand, contents)};
    }
    for (size_t i = 0; i < input.values.size(); ++i) {
      const Tensor& tensor = input.values[i];
      traced.arrays.push_back(number_of(given.arrays[i].get(), tensor, contents_of(tensor)));
    }
    switch (given.kind) {
      case Kind::kInt:
      case Kind::kDType:
        traced.integers = {given.integer};
        break;
      case Kind::kBool:
        traced.integers = {given.integer != 0 ? 1 : 0};
        break;
      case Kind::kFloat:
        traced.reals = {given.real};
        break;
      default:
        traced.integers.assign(given.integers.begin(), given.integers.end());
        traced.reals.assign(given.reals.begin(), given.reals.end());
        traced.text = given.text;
    }
    return traced;
  }

  // The array comes first, because x and x[0:5] are one tensor at some batch sizes. The tensor
  // alone finds a value that was put in a new array, as by a custom gradient.
  int32_t number_of(const Variable* array, const Tensor& tensor, Contents contents) {
    const IntList identity = identity_of(tensor, contents);
    const auto held = by_array_.find(array);
    if (held != by_array_.end() && held->second.first == identity) return held->second.second;
    const auto same = by_identity_.find(identity);
    if (same != by_identity_.end()) return same->second;
    note_escape(contents, "uses", "other than through an op");
    // An op in place is about to overwrite a tensor that has no other owner.
    const bool is_doomed = contents != contents_of(tensor);
    return add_value(array, is_doomed ? clone(tensor) : tensor, true);
  }

  int32_t add_value(const Variable* array, const Tensor& tensor, bool is_known) {
    const auto number = static_cast<int32_t>(trace_.values.size());
    trace_.values.push_back({tensor.dtype, tensor.shape, is_known ? tensor : Tensor()});
    remember(array, tensor, number);
    return number;
  }

  void remember(const Variable* array, const Tensor& tensor, int32_t number) {
    IntList identity = identity_of(tensor, contents_of(tensor));
    by_identity_[identity] = number;
    by_array_[array] = {std::move(identity), number};
  }

  const std::thread::id thread_ = std::this_thread::get_id();
  Trace trace_;
  std::unordered_map<const Variable*, std::pair<IntList, int32_t>> by_array_;
  std::map<IntList, int32_t> by_identity_;
  std::set<const Variable*> parameters_;
  // The buffers that depend on the inputs, and what messages call them.
  std::map<Contents, std::string> dependent_;
};

Tracer* Tracers::of_this_thread() const {
  const auto found = std::ranges::find_if(tracers_, &Tracer::is_on_this_thread);
  return found == tracers_.end() ? nullptr : *found;
}

void Tracers::add(Tracer& tracer) {
  const std::lock_guard lock(mutex);
  if (of_this_thread() != nullptr) fail(ErrorKind::kState, "this thread is already exporting");
  tracers_.push_back(&tracer);
  is_watching_ = true;
}

void Tracers::remove(Tracer& tracer) {
  const std::lock_guard lock(mutex);
  std::erase(tracers_, &tracer);
  is_watching_ = !tracers_.empty();
}

void Tracers::observe(ObservedCall& call, FunctionRef<void()> proceed) {
  std::unique_lock lock(mutex);
  Tracer* const own = of_this_thread();
  for (Tracer* other : tracers_) {
    if (other == own) continue;
    call.for_each_input([&](const Param& /*param*/, const Tensor& tensor) {
      const Contents contents = contents_of(tensor);
      other->note_escape(contents, "passes", "to another thread");
      // A call in place has counted its write already.
      other->note_escape({contents.first, contents.second - 1}, "passes", "to another thread");
    });
  }
  if (own == nullptr) {
    lock.unlock();
    return proceed();
  }
  TracedCall traced = own->before(call);
  lock.unlock();
  proceed();
  const std::vector<ObservedCall::Output> outputs = call.outputs();
  lock.lock();
  own->after(std::move(traced), outputs);
}

void Tracers::note_elements_read(const Tensor& tensor) {
  const std::lock_guard lock(mutex);
  for (Tracer* tracer : tracers_) {
    tracer->note_escape(contents_of(tensor), "reads the elements of", "outside of any op");
  }
}

// As the library is loaded, and so before any op runs.
[[maybe_unused]] const bool kIsObserving = (add_call_observer(Tracers::get()), true);

}  // namespace

Trace trace(const Forward& forward, const Variables& inputs, const Variables& parameters,
            std::vector<Tensor>& outputs) {
  Tracer tracer(inputs, parameters);
  const Variables results = forward(inputs);
  outputs.clear();
  for (const VariablePtr& result : results) outputs.push_back(result->snapshot(false));
  const std::lock_guard lock(Tracers::get().mutex);
  return tracer.finish(results, outputs);
}

bool is_any_trace_open() { return Tracers::get().is_watching(); }

void note_elements_read(const Tensor& tensor) {
  if (Tracers::get().is_watching()) Tracers::get().note_elements_read(tensor);
}

}  // namespace tn::graph::exporting
