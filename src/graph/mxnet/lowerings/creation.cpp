// Operators that make an array from settings, or from another's shape alone.
#include <cmath>

#include "graph/mxnet/lowerings/conventions.h"

namespace tn::graph::mxnet {
namespace {

DType dtype_of(const Call& call) { return dtype_setting(call, "dtype", DType::kFloat32); }

// MXNet infers a size of 0 from where the array goes, as for the batch of a recurrent layer's
// first state. Here it becomes 1, and broadcasts there.
Dims shape_of(const Call& call) {
  Dims shape = to_shape(call.integers("shape", {}));
  if (!call.flag("numpy_shapes")) std::ranges::replace(shape, 0, 1);
  return shape;
}

Array filled(const Call& call, double value) {
  const Dims shape = shape_of(call);
  const Array one = cast(scalar_of(value, DType::kFloat64), dtype_of(call));
  return broadcast_to(on_device(one, call.device_for(element_count(shape))), shape);
}

Array zeros(const Call& call) { return filled(call, 0); }
Array ones(const Call& call) { return filled(call, 1); }

// start, start + step and so on, each `repeat` times, until there are `count`.
Array progression(const Call& call, double start, int64_t count, DType dtype) {
  const int64_t repeats = count_setting(call, "repeat", 1);
  Array steps = cast(positions(count, call.device_for(count)), DType::kFloat64);
  if (repeats > 1) steps = op<"floor">(steps / repeats);
  return cast(steps * call.real("step", 1) + start, dtype);
}

Array arange(const Call& call) {
  const double start = call.has("stop") ? call.real("start", 0) : 0;
  const double stop = call.has("stop") ? call.real("stop") : call.real("start");
  const double steps = std::ceil((stop - start) / call.real("step", 1));
  require(steps <= INT32_MAX, "the range from ", start, " to ", stop, " in steps of ",
          call.real("step", 1), " is too long");
  const auto count = static_cast<int64_t>(std::max(steps, 0.0));
  return progression(call, start, count * count_setting(call, "repeat", 1), dtype_of(call));
}

Array arange_like(const Call& call) {
  const Dims shape = call.has("axis") ? Dims{call[0].size(call.integer("axis"))} : call[0].shape();
  return reshape(progression(call, call.real("start", 0), element_count(shape), call[0].dtype()),
                 shape);
}

Array eye(const Call& call) {
  const int64_t rows = call.integer("N");
  const int64_t columns = call.integer("M", 0) > 0 ? call.integer("M") : rows;
  return op<"eye">(rows, columns, call.integer("k", 0), dtype_of(call),
                   call.device_for(size_product(rows, columns)));
}

Array linspace(const Call& call) {
  return op<"linspace">(call.real("start"), call.real("stop"), call.integer("num"),
                        call.flag("endpoint", true), dtype_of(call),
                        call.device_for(call.integer("num")));
}

// Each draws in the shape and dtype of its input, if it has one.
template <OpName kName>
Array draw(const Call& call, double first, double second) {
  if (!call.has_input(0)) {
    return at_least_vector(op<kName>(shape_of(call), first, second, dtype_of(call), call.device()));
  }
  return op<kName>(call[0].shape(), first, second, call[0].dtype(), call.device());
}

Array uniform(const Call& call) {
  return draw<"random_uniform">(call, call.real("low", 0), call.real("high", 1));
}

Array normal(const Call& call) {
  return draw<"random_normal">(call, call.real("loc", 0), call.real("scale", 1));
}

const OperatorDefinitions kCreation(kDomain, [](Operators& mxnet) {
  for (const char* name : {"_zeros", "_zeros_without_dtype", "_npi_zeros"})
    mxnet.define(name, zeros);
  mxnet.define("_ones", ones);
  mxnet.define("_npi_ones", ones);
  mxnet.define("_full", [](const Call& call) { return filled(call, call.real("value")); });
  mxnet.define("zeros_like",
               [](const Call& call) { return filled_like(call[0], 0, call[0].dtype()); });
  mxnet.define("ones_like",
               [](const Call& call) { return filled_like(call[0], 1, call[0].dtype()); });
  mxnet.define("_npi_full_like", [](const Call& call) {
    return cast(filled_like(call[0], call.real("fill_value"), DType::kFloat64),
                dtype_setting(call, "dtype", call[0].dtype()));
  });
  mxnet.define("_arange", arange);
  mxnet.define("_npi_arange", arange);
  mxnet.define("_contrib_arange_like", arange_like);
  mxnet.define("_eye", eye);
  mxnet.define("_linspace", linspace);
  for (const std::string_view ending : {"", "_like"}) {
    mxnet.define(text("_random_uniform", ending), uniform, Purity::kImpure);
    mxnet.define(text("_random_normal", ending), normal, Purity::kImpure);
  }
});

}  // namespace
}  // namespace tn::graph::mxnet
