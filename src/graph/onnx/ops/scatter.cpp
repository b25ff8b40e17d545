// Operators that store elements at indices.
#include "graph/onnx/ops/caches.h"
#include "graph/operator.h"

namespace tn::graph::onnx {
namespace {

Array combine(std::string_view reduction, const Array& a, const Array& b) {
  if (reduction == "mul") return a * b;
  require(reduction == "max" || reduction == "min", "unknown reduction ", in_quotes(reduction));
  return reduction == "max" ? op<"maximum">(a, b) : op<"minimum">(a, b);
}

// Stores row i of `updates` in row places[i] of the matrix `data`.
Array scatter_rows(const Array& data, const Array& places, const Array& updates,
                   std::string_view reduction) {
  const auto store = [](const Array& to, const OpArgument& rows, const Array& at, bool add) {
    return op<"set_index">(to, rows, Arrays{at}, std::nullopt, false, add);
  };
  if (reduction == "none" || reduction == "add") {
    return store(data, updates, places, reduction == "add");
  }
  if (reduction == "mean") {
    const bool is_real = is_floating(data.dtype());
    const Array wide = is_real ? widened(data) : cast(data, DType::kInt64);
    const Array ones = op<"ones">(Dims{data.size(0), 1}, DType::kInt64, places.device());
    const Array counts = store(ones, 1, places, true);
    const Array sums = store(wide, updates, places, true);
    return cast(is_real ? sums / counts : op<"floor_divide">(sums, counts), data.dtype());
  }
  // With equal places side by side, a doubling scan leaves the whole of each run in its last row,
  // which is the one that a store keeps.
  const Array order = op<"argsort">(places);
  const Array sorted = op<"take">(places, order);
  Array rows = op<"take">(updates, order, 0);
  for (int64_t reach = 1; reach < sorted.size(); reach *= 2) {
    const Array later = slice_axis(rows, 0, reach, INT64_MAX);
    const Array in_run =
        op<"equal">(slice_axis(sorted, 0, 0, -reach), slice_axis(sorted, 0, reach, INT64_MAX));
    const Array both = combine(reduction, slice_axis(rows, 0, 0, -reach), later);
    rows = op<"concatenate">(
        Arrays{slice_axis(rows, 0, 0, reach), where(unsqueeze(in_run, 1), both, later)});
  }
  return store(data, combine(reduction, op<"take">(data, sorted, 0), rows), sorted, false);
}

// An array of that shape in which each element is its own row-major position. Indexing it turns a
// caller's indices into positions, and checks them on the way.
Array numbered(const Dims& shape, const Call& call) {
  const int64_t count = element_count(shape);
  return reshape(positions(count, call.device_for(count)), shape);
}

Array scatter_elements(const Call& call) {
  const Array& x = call[0];
  const int64_t axis = call.integer("axis", 0);
  const std::string_view reduction = call.text("reduction", "none");
  if (reduction == "none" || reduction == "add") {
    return op<"scatter">(x, call[1], call[2], axis, reduction == "add");
  }
  const Array places = op<"gather">(numbered(x.shape(), call), call[1], axis);
  const int64_t count = places.size();
  return reshape(scatter_rows(reshape(x, {x.size(), 1}), reshape(places, {count}),
                              reshape(call[2], {count, 1}), reduction),
                 x.shape());
}

Array scatter_nd(const Call& call) {
  const Array& x = call[0];
  const Array& tuples = call[1];
  require(tuples.size(-1) <= x.rank(), "indices of shape ", tuples.shape(),
          " do not suit data of shape ", x.shape());
  const auto depth = static_cast<int>(tuples.size(-1));
  const int64_t count = count_between(tuples.shape(), 0, tuples.rank() - 1);
  const int64_t width = count_between(x.shape(), depth, x.rank());
  const Dims rows = sizes_between(x.shape(), 0, depth);
  Arrays indices;
  for (int i = 0; i < depth; ++i) indices.push_back(reshape(select(tuples, -1, i), {count}));
  const Array places =
      depth == 0 ? zeros_like(tuples, {count}) : op<"index">(numbered(rows, call), indices);
  return reshape(scatter_rows(reshape(x, {element_count(rows), width}), places,
                              reshape(call[2], {count, width}), call.text("reduction", "none")),
                 x.shape());
}

const OperatorDefinitions kScatter("", [](Operators& onnx) {
  onnx.define("Scatter", scatter_elements);
  onnx.define("ScatterElements", scatter_elements);
  onnx.define("ScatterND", scatter_nd);
  onnx.define("TensorScatter", [](const Call& call) {
    const Array starts = call.has_input(2) ? call[2] : vector_of(Dims{0});
    return write_steps(call[0], call[1], starts, call.integer("axis", -2),
                       call.text("mode", "linear") == "circular");
  });
});

}  // namespace

Array write_steps(const Array& cache, const Array& update, const Array& starts, int64_t axis,
                  bool wraps) {
  const int rank = cache.rank();
  Array places = along_axis(starts, 0, rank) +
                 along_axis(positions(update.size(axis), starts.device()), axis, rank);
  if (wraps) places = op<"remainder">(places, cache.size(axis));
  return op<"put_along_axis">(cache, places, update, axis);
}

}  // namespace tn::graph::onnx
