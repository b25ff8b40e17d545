// Reductions, softmax and orderings.
#include <limits>

#include "graph/mxnet/lowerings/conventions.h"

namespace tn::graph::mxnet {
namespace {

// No axes means all of them, with or without `exclude`.
Dims reduced_axes(const Call& call, std::string_view name = "axis") {
  const int rank = call[0].rank();
  const IntList given = call.integers(name, {});
  const uint32_t mask = to_axis_mask(given, rank);
  Dims axes;
  for (int axis = 0; axis < rank; ++axis) {
    if (given.empty() || has_axis(mask, axis) != call.flag("exclude")) axes.push_back(axis);
  }
  return axes;
}

template <OpName kName>
Array reduced(const Call& call, const Array& x) {
  const Array result = op<kName>(x, reduced_axes(call), call.flag("keepdims"));
  return at_least_vector(cast(result, x.dtype()));
}

template <OpName kName>
Array reduction(const Call& call) {
  return reduced<kName>(call, call[0]);
}

template <OpName kName, int kNeutral>
Array reduction_without_nans(const Call& call) {
  return reduced<kName>(call, where(op<"isnan">(call[0]), kNeutral, call[0]));
}

Dims numpy_axes(const Call& call) {
  return call.has("axis") ? Dims(Ints(call.integers("axis"))) : axes_between(0, call[0].rank());
}

template <OpName kName>
Array numpy_reduction(const Call& call) {
  const Array x = cast(call[0], dtype_setting(call, "dtype", call[0].dtype()));
  return op<kName>(x, numpy_axes(call), call.flag("keepdims"));
}

template <OpName kName>
Array numpy_spread(const Call& call) {
  const Array x = cast(call[0], dtype_setting(call, "dtype", call[0].dtype()));
  return op<kName>(x, numpy_axes(call), call.flag("keepdims"), call.integer("ddof", 0));
}

Array norm(const Call& call) {
  const Array result =
      op<"vector_norm">(call[0], call.real("ord", 2), reduced_axes(call), call.flag("keepdims"));
  return at_least_vector(cast(result, dtype_setting(call, "out_dtype", result.dtype())));
}

Arrays moments(const Call& call) {
  const Dims axes = reduced_axes(call, "axes");
  return {at_least_vector(op<"mean">(call[0], axes, call.flag("keepdims"))),
          at_least_vector(op<"var">(call[0], axes, call.flag("keepdims")))};
}

template <OpName kName>
Array numpy_place(const Call& call) {
  if (!call.has("axis")) return op<kName>(call[0], std::nullopt, call.flag("keepdims"));
  return op<kName>(call[0], call.integer("axis"), call.flag("keepdims"));
}

template <OpName kName>
Array place(const Call& call) {
  return at_least_vector(cast(numpy_place<kName>(call), call[0].dtype()));
}

Array running_sum(const Call& call) {
  const DType dtype = dtype_setting(call, "dtype", call[0].dtype());
  if (!call.has("axis")) return op<"cumsum">(call[0], std::nullopt, dtype);
  return op<"cumsum">(call[0], call.integer("axis"), dtype);
}

// With lengths, what lies past its row's length takes no part, and gives 0.
template <OpName kName, int kSign = 1>
Array softmax(const Call& call) {
  const int axis = to_axis(call.integer("axis", -1), call[0].rank());
  const DType dtype = dtype_setting(call, "dtype", call[0].dtype());
  const double divisor = kSign * call.real("temperature", 1);
  Array x = cast(call[0], promote(call[0].dtype(), dtype));
  if (divisor != 1) x = x / divisor;
  if (!call.has_input(1)) return cast(op<kName>(x, axis), dtype);
  const Array is_kept = along_axis(positions(x.size(axis), x.device()), axis, x.rank()) <
                        unsqueeze(cast(call[1], DType::kInt64), axis);
  // A finite filler keeps a row of length 0 from giving NaN.
  const Array masked = where(is_kept, widened(x), double{std::numeric_limits<float>::lowest()});
  return cast(where(is_kept, op<kName>(masked, axis), 0), dtype);
}

// Sorting takes the last axis by default, and all elements as one if the axis is None.
struct Ordering {
  Array x;
  int axis;
};

Ordering ordering_of(const Call& call) {
  if (call.flag("flattens")) return {reshape(call[0], {-1}), 0};
  return {call[0], to_axis(call.integer("axis", -1), call[0].rank())};
}

Array sort(const Call& call) {
  const auto [x, axis] = ordering_of(call);
  return op<"sort">(x, axis, !call.flag("is_ascend", true));
}

Array argsort(const Call& call) {
  const auto [x, axis] = ordering_of(call);
  return cast(op<"argsort">(x, axis, !call.flag("is_ascend", true)),
              dtype_setting(call, "dtype", DType::kFloat32));
}

Arrays top_k(const Call& call) {
  const auto [x, axis] = ordering_of(call);
  const int64_t count = call.integer("k", 1) > 0 ? call.integer("k", 1) : x.size(axis);
  Arrays best = op_results<"top_k">(x, count, axis, !call.flag("is_ascend"));
  const std::string_view wanted = call.text("ret_typ", "indices");
  if (wanted == "mask") {
    const Array mask = op<"put_along_axis">(filled_like(x, 0, x.dtype()), best[1], 1, axis);
    return {reshape(mask, call[0].shape())};
  }
  best[1] = cast(best[1], dtype_setting(call, "dtype", DType::kFloat32));
  return wanted == "indices" ? Arrays{best[1]} : best;
}

const OperatorDefinitions kReductions(kDomain, [](Operators& mxnet) {
  mxnet.define("sum", reduction<"sum">);
  mxnet.define("mean", reduction<"mean">);
  mxnet.define("prod", reduction<"prod">);
  mxnet.define("max", reduction<"max">);
  mxnet.define("min", reduction<"min">);
  mxnet.define("nansum", reduction_without_nans<"sum", 0>);
  mxnet.define("nanprod", reduction_without_nans<"prod", 1>);
  mxnet.define("norm", norm);
  mxnet.define("moments", moments);
  mxnet.define("argmax", place<"argmax">);
  mxnet.define("argmin", place<"argmin">);
  mxnet.define("argmax_channel",
               [](const Call& call) { return cast(op<"argmax">(call[0], 1), call[0].dtype()); });

  mxnet.define("_np_sum", numpy_reduction<"sum">);
  mxnet.define("_npi_mean", numpy_reduction<"mean">);
  mxnet.define("_np_prod", numpy_reduction<"prod">);
  mxnet.define("_np_max", numpy_reduction<"max">);
  mxnet.define("_np_min", numpy_reduction<"min">);
  mxnet.define("_np_all", numpy_reduction<"all">);
  mxnet.define("_np_any", numpy_reduction<"any">);
  mxnet.define("_npi_var", numpy_spread<"var">);
  mxnet.define("_npi_std", numpy_spread<"std">);
  mxnet.define("_npi_argmax", numpy_place<"argmax">);
  mxnet.define("_npi_argmin", numpy_place<"argmin">);
  mxnet.define("_np_cumsum", running_sum);

  mxnet.define("softmax", softmax<"softmax">);
  mxnet.define("softmin", softmax<"softmax", -1>);
  mxnet.define("log_softmax", softmax<"log_softmax">);

  mxnet.define("sort", sort);
  mxnet.define("argsort", argsort);
  mxnet.define("topk", top_k);
});

}  // namespace
}  // namespace tn::graph::mxnet
