// Operators that run a nested graph.
#include "graph/operator.h"

namespace tn::graph::onnx {
namespace {

Arrays branch(const Call& call) {
  return call.run(call.graph(call[0].integer() != 0 ? "then_branch" : "else_branch"), {});
}

// The results of a loop's body: first the values that it carries on, then those that it gathers.
class Rounds {
 public:
  Rounds(Arrays first, size_t result_count) : carried_(std::move(first)) {
    require(result_count >= carried_.size(), "its body has too few outputs");
    gathered_.resize(result_count - carried_.size());
  }

  const Arrays& carried() const { return carried_; }
  size_t gathered_count() const { return gathered_.size(); }

  void add(const Arrays& results) {
    std::copy_n(results.begin(), carried_.size(), carried_.begin());
    for (size_t i = 0; i < gathered_.size(); ++i)
      gathered_[i].push_back(results[carried_.size() + i]);
  }

  // Each gathered value has its rounds along the first axis.
  Arrays results() const {
    Arrays all = carried_;
    for (const Arrays& rounds : gathered_) {
      all.push_back(rounds.empty() ? op<"zeros">(Dims{0}) : op<"stack">(rounds));
    }
    return all;
  }

 private:
  Arrays carried_;
  std::vector<Arrays> gathered_;
};

// The condition is carried like any other value, but is not a result.
Arrays loop(const Call& call) {
  const Graph& body = call.graph("body");
  const bool has_condition = call.has_input(1);
  const int64_t most = call.has_input(0) ? call[0].integer() : INT64_MAX;
  Arrays first = call.inputs(2);
  first.insert(first.begin(), has_condition ? call[1] : scalar_of(true, DType::kBool));
  Rounds rounds(std::move(first), body.outputs.size());
  for (int64_t round = 0; round < most && rounds.carried()[0].integer() != 0; ++round) {
    Arrays inputs = rounds.carried();
    inputs.insert(inputs.begin(), scalar_of(round, DType::kInt64));
    rounds.add(call.run(body, inputs));
  }
  Arrays results = rounds.results();
  results.erase(results.begin());
  return results;
}

int64_t setting(const Call& call, std::string_view name, size_t index) {
  if (!call.has(name)) return 0;
  require(index < call.integers(name).size(), "its attribute ", name, " is too short");
  return call.integers(name)[index];
}

size_t state_count(const Call& call, const Arrays& inputs) {
  const int64_t scanned = call.integer("num_scan_inputs");
  require(scanned >= 1 && scanned <= std::ssize(inputs), "num_scan_inputs is ", scanned,
          ", but it has ", inputs.size(), " inputs");
  return inputs.size() - scanned;
}

Arrays scan_once(const Call& call, const Arrays& inputs) {
  const Graph& body = call.graph("body");
  const size_t states = state_count(call, inputs);
  const char* directions = call.version() < 9 ? "directions" : "scan_input_directions";
  std::vector<Arrays> slices;
  for (size_t i = 0; i < inputs.size() - states; ++i) {
    Array x = move_axis(inputs[states + i], setting(call, "scan_input_axes", i), 0);
    if (setting(call, directions, i) != 0) x = op<"flip">(x, 0);
    // One split, unlike a slice for each round, goes backward in linear time.
    slices.push_back(x.size(0) == 0 ? Arrays() : split_sizes(x, 0, IntList(x.size(0), 1)));
    require(slices[i].size() == slices[0].size(), "the inputs that it scans differ in length");
  }
  Rounds rounds(Arrays(inputs.begin(), inputs.begin() + states), body.outputs.size());
  for (size_t round = 0; round < slices[0].size(); ++round) {
    Arrays given = rounds.carried();
    for (const Arrays& pieces : slices) given.push_back(op<"squeeze">(pieces[round], 0));
    rounds.add(call.run(body, given));
  }
  Arrays results = rounds.results();
  for (size_t i = 0; i < rounds.gathered_count(); ++i) {
    Array& y = results[states + i];
    if (setting(call, "scan_output_directions", i) != 0) y = op<"flip">(y, 0);
    if (!slices[0].empty()) y = move_axis(y, 0, setting(call, "scan_output_axes", i));
  }
  return results;
}

// In opset 8 every array has a batch axis in front, and the sequences may differ in length.
Arrays scan_batch(const Call& call) {
  const Arrays inputs = call.inputs(1);
  const size_t states = state_count(call, inputs);
  const int64_t steps = inputs[states].size(1);
  Rounds rounds({}, call.graph("body").outputs.size());
  for (int64_t entry = 0; entry < inputs[0].size(0); ++entry) {
    const int64_t length = call.has_input(0) ? select(call[0], 0, entry).integer() : steps;
    require(length >= 1 && length <= steps, "a sequence's length is ", length);
    Arrays one;
    for (const Array& input : inputs) one.push_back(select(input, 0, entry));
    for (size_t i = states; i < one.size(); ++i) one[i] = slice_axis(one[i], 0, 0, length);
    Arrays results = scan_once(call, one);
    for (size_t i = states; i < results.size(); ++i) {
      Dims after(results[i].rank(), 0);
      after[0] = steps - length;
      results[i] = op<"pad">(results[i], Dims(after.size(), 0), after);
    }
    rounds.add(results);
  }
  return rounds.results();
}

const OperatorDefinitions kControlFlow("", [](Operators& onnx) {
  onnx.define("If", branch);
  onnx.define("Loop", loop);
  onnx.define("Scan", [](const Call& call) {
    return call.version() < 9 ? scan_batch(call) : scan_once(call, call.inputs());
  });
});

}  // namespace
}  // namespace tn::graph::onnx
