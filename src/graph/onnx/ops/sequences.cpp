// Sequences and optionals, which may pass between nodes but not in or out of a model.
#include "graph/operator.h"

namespace tn::graph::onnx {
namespace {

// `may_be_end` allows the place just past the last item.
int64_t place_in(const Arrays& items, const Array& given, bool may_be_end) {
  const int64_t size = std::ssize(items);
  const int64_t last = may_be_end ? size : size - 1;
  const int64_t place = given.defined() ? given.integer() : last;
  require(place >= -size && place <= last && last >= 0, "position ", place,
          " is out of range for a sequence of ", size);
  return place < 0 ? place + size : place;
}

Array insert(const Call& call) {
  Arrays items = call[0].items();
  items.insert(items.begin() + place_in(items, call.optional(2), true), call[1]);
  return Array::sequence(std::move(items));
}

Array erase(const Call& call) {
  Arrays items = call[0].items();
  items.erase(items.begin() + place_in(items, call.optional(1), false));
  return Array::sequence(std::move(items));
}

Array split_to_sequence(const Call& call) {
  const int64_t axis = call.integer("axis", 0);
  const int64_t size = call[0].size(axis);
  IntList sizes;
  if (call.has_input(1) && call[1].rank() > 0) {
    sizes = call[1].integers();
  } else {
    const int64_t each = call.has_input(1) ? call[1].integer() : 1;
    require(each >= 1, "it cannot split into parts of size ", each);
    sizes.assign(size / each, each);
    if (size % each != 0) sizes.push_back(size % each);
  }
  Arrays parts = sizes.empty() ? Arrays() : split_sizes(call[0], axis, sizes);
  if (!call.has_input(1) && !call.flag("keepdims", true)) {
    for (Array& part : parts) part = op<"squeeze">(part, axis);
  }
  return Array::sequence(std::move(parts));
}

Arrays map(const Call& call) {
  const Graph& body = call.graph("body");
  std::vector<Arrays> columns(body.outputs.size());
  const size_t count = call[0].items().size();
  for (size_t i = 0; i < count; ++i) {
    Arrays inputs = call.inputs();
    for (Array& input : inputs) {
      if (!input.is_sequence()) continue;
      require(input.items().size() == count, "its sequences differ in length");
      input = input.items()[i];
    }
    const Arrays results = call.run(body, inputs);
    for (size_t column = 0; column < columns.size(); ++column) {
      columns[column].push_back(results[column]);
    }
  }
  Arrays sequences;
  for (Arrays& column : columns) sequences.push_back(Array::sequence(std::move(column)));
  return sequences;
}

const OperatorDefinitions kSequences("", [](Operators& onnx) {
  onnx.define("SequenceEmpty", [](const Call& /*call*/) { return Array::sequence({}); });
  onnx.define("SequenceConstruct", [](const Call& call) { return Array::sequence(call.inputs()); });
  onnx.define("SequenceInsert", insert);
  onnx.define("SequenceErase", erase);
  onnx.define("SplitToSequence", split_to_sequence);
  onnx.define("SequenceMap", map);
  onnx.define("SequenceAt", [](const Call& call) {
    return call[0].items()[place_in(call[0].items(), call[1], false)];
  });
  onnx.define("SequenceLength", [](const Call& call) {
    return scalar_of(std::ssize(call[0].items()), DType::kInt64);
  });
  onnx.define("ConcatFromSequence", [](const Call& call) {
    return call.flag("new_axis") ? op<"stack">(call[0].items(), call.integer("axis"))
                                 : op<"concatenate">(call[0].items(), call.integer("axis"));
  });
  // An optional is its value, or nothing.
  onnx.define("Optional", [](const Call& call) { return call.optional(0); });
  onnx.define("OptionalGetElement", [](const Call& call) { return call[0]; });
  onnx.define("OptionalHasElement",
              [](const Call& call) { return scalar_of(call.has_input(0), DType::kBool); });
});

}  // namespace
}  // namespace tn::graph::onnx
