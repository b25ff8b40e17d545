// The runs are matched from the outputs back, so whatever the outputs do not need is left out: such
// as arithmetic on shapes, or a mask that only the first run made. The graph is then written from
// the inputs on.
#include "graph/export/translate.h"

#include <algorithm>

#include "array/compute.h"
#include "array/device_table.h"
#include "graph/export/builder.h"
#include "graph/export/step.h"

namespace tn::graph::exporting {
namespace {

// The result of an op on constants is stored up to this size, and past it is left to the runtime.
constexpr int64_t kMostFoldedElements = 1024;

std::string bytes_of(const Tensor& tensor) {
  std::string bytes(tensor.bytes(), 0);
  to_host(bytes.data(), tensor);
  return bytes;
}

bool have_same_elements(const Tensor& a, const Tensor& b) {
  if (a.dtype != b.dtype || a.shape != b.shape) return false;
  const bool is_one_tensor =
      a.storage.id() == b.storage.id() && a.offset == b.offset && a.strides == b.strides;
  return is_one_tensor || bytes_of(a) == bytes_of(b);
}

Array array_of(const Tensor& tensor) {
  return Array(Value(transfer(tensor, backend_for(Device::cpu()))));
}

// Whether the sizes of its results depend on the elements of an input.
bool has_sizes_from_elements(const Trace& trace, const TracedCall& call) {
  if (call.results.empty() || trace.values[call.results[0]].known.defined()) return false;
  if (call.op->name != "index") return call.op->name == "nonzero" || call.op->name == "unique";
  return std::ranges::any_of(call.arguments[1].arrays, [&](int32_t number) {
    return trace.values[number].dtype == DType::kBool && !trace.values[number].known.defined();
  });
}

bool have_same_form(const TracedArgument& a, const TracedArgument& b) {
  return a.kind == b.kind && a.arrays.size() == b.arrays.size() &&
         a.integers.size() == b.integers.size() && a.reals.size() == b.reals.size() &&
         a.text == b.text;
}

class Translator {
 public:
  Translator(const Network& network, const PerRun<Trace>& traces,
             const PerRun<int64_t>& batch_sizes)
      : network_(network),
        traces_(traces),
        first_(traces[0]),
        given_count_(std::ssize(network.inputs) + std::ssize(network.parameters)),
        partners_(first_.values.size()),
        call_partners_(first_.calls.size()),
        terms_(first_.values.size()) {
    batch_size_.in_run = batch_sizes;
  }

  std::string translate() {
    for (const Trace& trace : traces_)
      obstacles_.insert(trace.obstacles.begin(), trace.obstacles.end());
    for (const TracedCall& call : first_.calls) {
      if (has_sizes_from_elements(first_, call)) {
        obstacles_.insert(text("it uses the op ", call.op->name,
                               call.op->name == "index" ? " with a mask" : "",
                               ", whose result's size depends on the elements"));
      }
    }
    match_runs();
    write_graph();
    if (obstacles_.empty()) return builder_.finish();
    std::string message = "the network cannot be exported:";
    for (const std::string& obstacle : obstacles_) message += "\n  - " + obstacle;
    fail(ErrorKind::kUnsupported, message);
  }

 private:
  using Numbers = PerRun<int32_t>;

  const TracedValue& value(const Numbers& numbers, int run) const {
    return traces_[run].values[numbers[run]];
  }

  Numbers output(size_t index) const {
    Numbers numbers;
    for (int run = 0; run < kRuns; ++run) numbers[run] = traces_[run].outputs[index];
    return numbers;
  }

  void note_difference(const Numbers& numbers) {
    const TracedValue& first = value(numbers, 0);
    obstacles_.insert(
        text("it calls other ops at other batch sizes, or from one run to the next, ",
             first.call == kNoCall ? "" : text("up to ", first_.calls[first.call].op->name, " "),
             "on the way to its outputs"));
  }

  void need(const Numbers& numbers) {
    std::optional<Numbers>& known = partners_[numbers[0]];
    if (known && *known != numbers) note_difference(numbers);
    known = numbers;
  }

  void match_runs() {
    for (size_t i = 0; i < first_.outputs.size(); ++i) need(output(i));
    for (auto number = static_cast<int32_t>(first_.values.size()); number-- > 0;) {
      if (!partners_[number]) continue;
      const Numbers numbers = *partners_[number];
      if (number < given_count_) {
        if (std::ranges::count(numbers, number) != kRuns) note_difference(numbers);
      } else if (first_.values[number].call != kNoCall && !is_folded(numbers)) {
        if (!match_calls(numbers)) note_difference(numbers);
      }
    }
  }

  bool is_constant(const Numbers& numbers) const {
    for (int run = 0; run < kRuns; ++run) {
      const Tensor& known = value(numbers, run).known;
      if (!known.defined() || !have_same_elements(known, value(numbers, 0).known)) return false;
    }
    return true;
  }

  bool is_folded(const Numbers& numbers) const {
    const TracedValue& first = value(numbers, 0);
    const bool is_worth_it =
        !first.is_from_parameters && element_count(first.shape) <= kMostFoldedElements;
    const bool is_cached = value(numbers, 1).call == kNoCall;
    const bool has_translation = Translations::find(first_.calls[first.call].op->name) != nullptr;
    return (is_worth_it || is_cached || !has_translation) && is_constant(numbers);
  }

  bool match_calls(const Numbers& numbers) {
    const TracedCall& first = first_.calls[value(numbers, 0).call];
    Numbers calls;
    for (int run = 0; run < kRuns; ++run) {
      const TracedValue& result = value(numbers, run);
      if (result.call == kNoCall || result.place != value(numbers, 0).place) return false;
      calls[run] = result.call;
      const TracedCall& call = traces_[run].calls[result.call];
      if (call.op != first.op || call.results.size() != first.results.size() ||
          result.dtype != value(numbers, 0).dtype ||
          !std::ranges::equal(call.arguments, first.arguments, have_same_form)) {
        return false;
      }
    }
    if (call_partners_[calls[0]]) return *call_partners_[calls[0]] == calls;
    call_partners_[calls[0]] = calls;
    for (size_t place = 0; place < first.arguments.size(); ++place) {
      for (size_t item = 0; item < first.arguments[place].arrays.size(); ++item) {
        Numbers operand;
        for (int run = 0; run < kRuns; ++run) {
          operand[run] = traces_[run].calls[calls[run]].arguments[place].arrays[item];
        }
        need(operand);
      }
    }
    return true;
  }

  // Turns a refusal into an obstacle, so that the rest of the network is still looked at.
  void attempt(std::string_view subject, FunctionRef<void()> write) {
    try {
      write();
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kUnsupported) throw;
      obstacles_.insert(text(subject, *error.what() != 0 ? " " : "", error.what()));
    }
  }

  void write_graph() {
    for (size_t number = 0; number < terms_.size(); ++number) {
      terms_[number] = builder_.placeholder(first_.values[number].dtype);
    }
    for (const std::string& name : network_.output_names) builder_.reserve(name);
    for (const NamedArray& parameter : network_.parameters) builder_.reserve(parameter.name);
    Batch batch = write_inputs();
    for (auto number = static_cast<int32_t>(network_.inputs.size()); number < std::ssize(terms_);
         ++number) {
      const TracedValue& traced = first_.values[number];
      if (traced.call != kNoCall && call_partners_[traced.call]) {
        if (traced.place == 0) write_call(*call_partners_[traced.call], batch);
      } else if (partners_[number] && number < given_count_) {
        const NamedArray& parameter = network_.parameters[number - network_.inputs.size()];
        terms_[number] = builder_.add_parameter(parameter.name, traced.known);
      } else if (partners_[number] && traced.known.defined()) {
        builder_.name_nodes_after("array");
        attempt(text("it uses an array that was not made by its ops, of ", traced.dtype, " ",
                     traced.shape, ","),
                [&] { terms_[number] = outside_array(*partners_[number], batch); });
      }
    }
    for (size_t i = 0; i < first_.outputs.size(); ++i) {
      attempt("it has an output", [&] {
        builder_.add_output(network_.output_names[i], terms_[first_.outputs[i]],
                            declared_shape(output(i)));
      });
    }
  }

  Batch write_inputs() {
    int leader = -1;
    for (int32_t number = 0; number < std::ssize(network_.inputs); ++number) {
      const Example& input = network_.inputs[number];
      terms_[number] = builder_.add_input(input.name, first_.values[number].dtype,
                                          declared_shape({number, number, number}));
      if (leader < 0 && input.batch_axis) leader = number;
    }
    if (leader < 0) return {builder_, batch_size_, {}, 0};
    return {builder_, batch_size_, terms_[leader], *network_.inputs[leader].batch_axis};
  }

  Dims declared_shape(const Numbers& numbers) const {
    Dims shape;
    for (const Size& size : shape_in_runs(traces_, numbers)) {
      shape.push_back(size.is_fixed() ? size.fixed()
                                      : (size == batch_size_ ? kBatchSize : kUnknownSize));
    }
    return shape;
  }

  void write_call(const Numbers& calls, Batch& batch) {
    const TracedCall& call = first_.calls[calls[0]];
    // It is among the obstacles already.
    if (has_sizes_from_elements(first_, call)) return;
    builder_.name_nodes_after(call.op->name);
    attempt(text("it uses the op ", call.op->name), [&] {
      const Translation* translation = Translations::find(call.op->name);
      if (translation == nullptr) refuse("");
      check_dtypes(call.results);
      for (const TracedArgument& argument : call.arguments) check_dtypes(argument.arrays);
      const Step step(traces_, calls, terms_, builder_, batch);
      const Terms results =
          translation->one != nullptr ? Terms{translation->one(step)} : translation->several(step);
      for (size_t i = 0; i < call.results.size(); ++i) {
        terms_[call.results[i]] = cast(results.at(i), first_.values[call.results[i]].dtype);
      }
    });
  }

  // ONNX has no arithmetic on complex numbers, and int64 would not order uint64.
  void check_dtypes(const std::vector<int32_t>& numbers) const {
    for (const int32_t number : numbers) {
      const DType dtype = first_.values[number].dtype;
      if (is_complex(dtype) || dtype == DType::kUint64) refuse(text("on ", dtype));
    }
  }

  // A constant, or one of the two kinds of array that a host makes from the batch size: sizes, and
  // one number in a shape that follows it.
  Term outside_array(const Numbers& numbers, Batch& batch) {
    const TracedValue& first = value(numbers, 0);
    if (is_constant(numbers)) return builder_.add_constant(first.known);
    constexpr const char* kChanges = "that changes with the batch size or from one run to the next";
    const Sizes shape = shape_in_runs(traces_, numbers);
    for (int run = 0; run < kRuns; ++run) {
      const TracedValue& each = value(numbers, run);
      if (!each.known.defined() || each.dtype != first.dtype || each.known.size() == 0)
        refuse(kChanges);
    }
    if (std::ranges::all_of(shape, &Size::is_fixed)) {
      if (kind_of(first.dtype) != NumberKind::kInteger || first.known.size() > kMaxRank)
        refuse(kChanges);
      Sizes sizes(first.known.size());
      for (int run = 0; run < kRuns; ++run) {
        const IntList integers = array_of(value(numbers, run).known).integers();
        for (size_t i = 0; i < sizes.size(); ++i) sizes[i].in_run[run] = integers[i];
      }
      const Term vector = cast(batch.vector(sizes), first.dtype);
      return shape.size() == 1 ? vector : reshape(vector, batch.vector(shape));
    }
    const std::string element = bytes_of(first.known).substr(0, size_of(first.dtype));
    for (int run = 0; run < kRuns; ++run) {
      const std::string bytes = bytes_of(value(numbers, run).known);
      for (size_t at = 0; at < bytes.size(); at += element.size()) {
        if (bytes.compare(at, element.size(), element) != 0) refuse(kChanges);
      }
    }
    const Tensor number = from_host(element.data(), {}, first.dtype, backend_for(Device::cpu()));
    return expand(builder_.add_constant(number), batch.vector(shape));
  }

  const Network& network_;
  const PerRun<Trace>& traces_;
  const Trace& first_;
  int64_t given_count_;  // of the inputs and parameters
  Size batch_size_;
  // For each value and call of the first run that the outputs need, its number in every run.
  std::vector<std::optional<Numbers>> partners_;
  std::vector<std::optional<Numbers>> call_partners_;
  Builder builder_;
  Terms terms_;
  Obstacles obstacles_;
};

}  // namespace

std::string translate(const Network& network, const PerRun<Trace>& traces,
                      const PerRun<int64_t>& batch_sizes) {
  return Translator(network, traces, batch_sizes).translate();
}

}  // namespace tn::graph::exporting
