#include "graph/export/export.h"

#include <cmath>

#include "array/compute.h"
#include "graph/export/translate.h"
#include "graph/load.h"
#include "graph/model.h"
#include "graph/shorthand.h"

namespace tn::graph::exporting {
namespace {

// None is 1, which broadcasts and is squeezed away. The last is the examples' own if that is
// larger.
constexpr PerRun<int64_t> kBatchSizes{2, 3, 5};

void check_names(const Network& network) {
  require(!network.output_names.empty(), "the network has no output");
  std::set<std::string_view> names;
  const auto check = [&](const std::string& name) {
    require(!name.empty(), "a name is empty");
    require(names.insert(name).second, "the name ", in_quotes(name), " is given twice");
  };
  for (const Example& input : network.inputs) check(input.name);
  for (const NamedArray& parameter : network.parameters) check(parameter.name);
  std::ranges::for_each(network.output_names, check);
}

// 1 if no input has a batch axis.
int64_t batch_size_of(const std::vector<Example>& inputs) {
  const Example* leader = nullptr;
  const auto size_in = [](const Example& input) { return input.tensor.shape[*input.batch_axis]; };
  for (const Example& input : inputs) {
    if (!input.batch_axis) continue;
    require(size_in(input) > 0, "the example of ", in_quotes(input.name), " has no item: it is ",
            input.tensor);
    if (leader == nullptr) leader = &input;
    require(size_in(input) == size_in(*leader),
            "the examples have different batch sizes: ", in_quotes(leader->name), " has ",
            size_in(*leader), " items, and ", in_quotes(input.name), " has ", size_in(input));
  }
  return leader == nullptr ? 1 : size_in(*leader);
}

// In storage of its own, with the example's items repeated as need be.
Tensor batch_of(const Example& input, int64_t size) {
  if (!input.batch_axis) return clone(input.tensor);
  const Array items = op<"remainder">(graph::positions(size, input.tensor.device()),
                                      input.tensor.shape[*input.batch_axis]);
  return op<"take">(Array(Value(input.tensor)), items, *input.batch_axis)
      .variable()
      ->snapshot(false);
}

// The caller keeps the tensors, so a write in place cannot change them.
Variables arrays_of(const std::vector<Tensor>& tensors) {
  Variables arrays;
  for (const Tensor& tensor : tensors) arrays.push_back(std::make_shared<Variable>(Value(tensor)));
  return arrays;
}

// The share of an output's largest element by which rounding may move any of them.
double tolerance_in(const Trace& trace) {
  const bool has_narrow_floats = std::ranges::any_of(trace.values, [](const TracedValue& value) {
    return is_floating(value.dtype) && size_of(value.dtype) == 2;
  });
  return has_narrow_floats ? 3e-2 : 1e-3;
}

// Empty if they agree.
std::string difference_between(const Tensor& exported, const Tensor& own, double tolerance) {
  if (exported.dtype != own.dtype || exported.shape != own.shape) {
    return text("it is ", exported, ", and not ", own);
  }
  const auto elements = [](const Tensor& tensor) {
    const Array array{Value(tensor)};
    return (is_complex(tensor.dtype) ? op<"view_as_real">(array) : array).reals();
  };
  const RealList actual = elements(exported);
  const RealList expected = elements(own);
  // Below this, an output is all rounding, as the mean of what has been normalised is.
  double largest = 1e-3;
  for (const double element : expected) {
    if (std::isfinite(element)) largest = std::max(largest, std::abs(element));
  }
  const double allowed = is_inexact(own.dtype) ? tolerance * largest : 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    const bool agrees = actual[i] == expected[i] || std::abs(actual[i] - expected[i]) <= allowed ||
                        (std::isnan(actual[i]) && std::isnan(expected[i]));
    if (!agrees) return text("element ", i, " is ", actual[i], ", and not ", expected[i]);
  }
  return "";
}

void check_model(std::string_view bytes, const Network& network, const std::vector<Tensor>& inputs,
                 const std::vector<Tensor>& expected, double tolerance) {
  Backend* backend = &expected[0].backend();
  for (const Tensor& input : inputs) {
    if (!input.device().is_cpu()) backend = &input.backend();
  }
  std::vector<Value> outputs;
  try {
    const Model model(read_model(bytes, {}, std::nullopt, *backend), backend->device());
    outputs = model.run(arrays_of(inputs), {}, {});
  } catch (const Error& error) {
    const bool is_of_model = error.kind() == ErrorKind::kArgument || error.kind() == ErrorKind::kIo;
    fail(is_of_model ? ErrorKind::kUnsupported : error.kind(),
         "the exported model failed its check: ", error.what());
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    const std::string difference = difference_between(outputs[i], expected[i], tolerance);
    if (difference.empty()) continue;
    fail(ErrorKind::kUnsupported, "the exported model failed its check: its output ",
         in_quotes(network.output_names[i]), " differs from the network's: ", difference);
  }
}

}  // namespace

void export_onnx(const Network& network, const Path& path) {
  check_names(network);
  PerRun<int64_t> batch_sizes = kBatchSizes;
  batch_sizes.back() = std::max(batch_sizes.back(), batch_size_of(network.inputs));
  Variables parameters;
  for (const NamedArray& parameter : network.parameters) parameters.push_back(parameter.array);

  PerRun<Trace> traces;
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
  for (int run = 0; run < kRuns; ++run) {
    inputs.clear();
    for (const Example& input : network.inputs) inputs.push_back(batch_of(input, batch_sizes[run]));
    try {
      traces[run] = trace(network.forward, arrays_of(inputs), parameters, outputs);
    } catch (const Error& error) {
      fail(error.kind(), "at batch size ", batch_sizes[run], ": ", error.what());
    }
  }

  const std::string bytes = translate(network, traces, batch_sizes);
  check_model(bytes, network, inputs, outputs, tolerance_in(traces[0]));
  write_atomically(path, [&](std::ostream& out) { out << bytes; });
}

}  // namespace tn::graph::exporting
