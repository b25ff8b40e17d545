#include "graph/run.h"

#include "graph/memo.h"
#include "graph/operator.h"

namespace tn::graph {

const Array& Run::value(ValueId id) const {
  if (id == kNoValue) return nothing_;
  return values_[id].defined() ? values_[id] : constants_[id];
}

Array Run::placed(const Array& array) const {
  if (device_.is_cpu() || !array.defined() || array.is_sequence()) return array;
  return array.size() <= kMostOnHost ? array : on_device(array, device_);
}

Arrays Run::evaluate(const Node& node) {
  try {
    const Call call(node, *this);
    const auto lower = [&] { return node.op->lower(call); };
    Arrays results = node.is_remembered ? remembered(node, call.inputs(), lower) : lower();
    for (size_t i = results.size(); i < node.outputs.size(); ++i) {
      if (node.outputs[i] == kNoValue) continue;
      fail(ErrorKind::kUnsupported, "it names ", node.outputs.size(), " outputs, but gives ",
           results.size());
    }
    results.resize(std::min(results.size(), node.outputs.size()));
    for (Array& result : results) result = placed(result);
    return results;
  } catch (const Error& error) {
    fail(error.kind(), node.label(), ": ", error.what());
  }
}

Arrays Run::run(const Graph& graph, Arrays inputs) {
  require(inputs.size() == graph.inputs.size(), "its graph has ", graph.inputs.size(),
          " inputs, but is given ", inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) set(graph.inputs[i], std::move(inputs[i]));
  for (const Node& node : graph.nodes) {
    Arrays results = evaluate(node);
    for (size_t i = 0; i < results.size(); ++i) {
      if (node.outputs[i] != kNoValue) set(node.outputs[i], std::move(results[i]));
    }
    for (const ValueId spent : node.releases) set(spent, {});
  }
  Arrays outputs;
  outputs.reserve(graph.outputs.size());
  for (const ValueId output : graph.outputs) outputs.push_back(value(output));
  for (const ValueId spent : graph.releases) set(spent, {});
  return outputs;
}

}  // namespace tn::graph
