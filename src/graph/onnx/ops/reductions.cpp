// Operators that fold axes away, or run along one.
#include <limits>

#include "graph/operator.h"

namespace tn::graph::onnx {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

struct Reduction {
  explicit Reduction(const Call& call)
      : x(call[0]),
        axes(call.integers_from(1, "axes").value_or(IntList{})),
        keepdims(call.flag("keepdims", true)) {
    if (axes.empty() && !call.flag("noop_with_empty_axes")) {
      for (int axis = 0; axis < x.rank(); ++axis) axes.push_back(axis);
    }
    const uint32_t mask = to_axis_mask(axes, x.rank());
    for (int axis = 0; axis < x.rank(); ++axis) count *= has_axis(mask, axis) ? x.size(axis) : 1;
  }

  template <OpName kName>
  Array of(const Array& terms) const {
    return axes.empty() ? terms : op<kName>(terms, axes, keepdims);
  }
  Array sum(const Array& terms) const { return of<"sum">(terms); }
  // x in a type that roots and logarithms can be taken in.
  Array real() const { return is_floating(x.dtype()) ? widened(x) : cast(x, DType::kFloat64); }
  Array finish(const Array& result) const { return cast(result, x.dtype()); }

  // With no elements to compare, the result is the value that any element would beat.
  Array unbeaten(bool is_lowest) const {
    Scalar value = is_lowest ? traits(x.dtype()).lowest : traits(x.dtype()).highest;
    if (is_floating(x.dtype())) value = is_lowest ? -kInfinity : kInfinity;
    if (x.dtype() == DType::kUint64 && !is_lowest) value = -1;
    return broadcast_to(scalar_of(value, x.dtype()), sum(x).shape());
  }

  const Array& x;
  IntList axes;
  bool keepdims;
  int64_t count = 1;  // elements behind each result
};

template <Array (*kFormula)(const Reduction&)>
Array reduce(const Call& call) {
  const Reduction reduction(call);
  return reduction.finish(kFormula(reduction));
}

Array sum(const Reduction& r) { return r.sum(r.x); }
Array product(const Reduction& r) { return r.of<"prod">(r.x); }
Array maximum(const Reduction& r) { return r.count == 0 ? r.unbeaten(true) : r.of<"max">(r.x); }
Array minimum(const Reduction& r) { return r.count == 0 ? r.unbeaten(false) : r.of<"min">(r.x); }
Array sum_of_squares(const Reduction& r) { return r.sum(op<"square">(widened(r.x))); }
Array l1_norm(const Reduction& r) { return r.sum(op<"abs">(r.x)); }
Array l2_norm(const Reduction& r) { return op<"sqrt">(r.sum(op<"square">(r.real()))); }
Array log_sum(const Reduction& r) { return op<"log">(r.sum(r.real())); }

Array mean(const Reduction& r) {
  if (r.count > 0 && is_floating(r.x.dtype())) return r.of<"mean">(r.x);
  return is_floating(r.x.dtype()) ? r.sum(r.x) / 0.0 : op<"trunc_divide">(r.sum(r.x), r.count);
}

Array log_sum_exp(const Reduction& r) {
  return r.count == 0 ? r.unbeaten(true) : r.of<"logsumexp">(r.real());
}

template <OpName kName>
Array arg_extreme(const Call& call) {
  const Array& x = call[0];
  const int64_t axis = call.integer("axis", 0);
  const bool keepdims = call.flag("keepdims", true);
  if (!call.flag("select_last_index")) return op<kName>(x, axis, keepdims);
  return (x.size(axis) - 1) - op<kName>(op<"flip">(x, axis), axis, keepdims);
}

// `kNeutral` is what an exclusive scan starts with.
template <OpName kName, int kNeutral>
Array running(const Call& call) {
  const int64_t axis = call[1].integer();
  const bool reverse = call.flag("reverse");
  Array x = reverse ? op<"flip">(call[0], axis) : call[0];
  if (call.flag("exclusive") && x.size(axis) > 0) {
    const Array first =
        op<"full">(slice_axis(x, axis, 0, 1).shape(), kNeutral, x.dtype(), x.device());
    x = op<"concatenate">(Arrays{first, slice_axis(x, axis, 0, -1)}, axis);
  }
  const Array y = cast(op<kName>(x, axis), x.dtype());
  return reverse ? op<"flip">(y, axis) : y;
}

// After the round for `reach`, each element stands for the 2 * reach that end with it.
Array running_log_sum_exp(const Call& call) {
  const int64_t axis = call.integer("axis", 0);
  Array y = widened(call[0]);
  for (int64_t reach = 1; reach < y.size(axis); reach *= 2) {
    const Arrays pair{slice_axis(y, axis, 0, -reach), slice_axis(y, axis, reach, INT64_MAX)};
    y = op<"concatenate">(
        Arrays{slice_axis(y, axis, 0, reach), op<"logsumexp">(op<"stack">(pair), 0)}, axis);
  }
  return cast(y, call[0].dtype());
}

const OperatorDefinitions kReductions("", [](Operators& onnx) {
  onnx.define("ReduceSum", reduce<sum>);
  onnx.define("ReduceProd", reduce<product>);
  onnx.define("ReduceMean", reduce<mean>);
  onnx.define("ReduceMax", reduce<maximum>);
  onnx.define("ReduceMin", reduce<minimum>);
  onnx.define("ReduceSumSquare", reduce<sum_of_squares>);
  onnx.define("ReduceL1", reduce<l1_norm>);
  onnx.define("ReduceL2", reduce<l2_norm>);
  onnx.define("ReduceLogSum", reduce<log_sum>);
  onnx.define("ReduceLogSumExp", reduce<log_sum_exp>);
  onnx.define("ArgMax", arg_extreme<"argmax">);
  onnx.define("ArgMin", arg_extreme<"argmin">);
  onnx.define("CumSum", running<"cumsum", 0>);
  onnx.define("CumProd", running<"cumprod", 1>);
  onnx.define("LogCumSumExp", running_log_sum_exp);
});

}  // namespace
}  // namespace tn::graph::onnx
