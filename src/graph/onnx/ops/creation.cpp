// Operators that make arrays from a few numbers, or at random.
#include <bit>
#include <cmath>

#include "graph/onnx/proto.h"
#include "graph/operator.h"

namespace tn::graph::onnx {
namespace {

DType dtype_attribute(const Call& call, DType otherwise) {
  return call.has("dtype") ? dtype_of(call.integer("dtype")) : otherwise;
}

// The reader itself takes the Constants that hold a tensor.
Array constant(const Call& call) {
  if (call.has("value_int")) return scalar_of(call.integer("value_int"), DType::kInt64);
  if (call.has("value_ints")) return vector_of(call.integers("value_ints"));
  if (call.has("value_float")) return scalar_of(call.real("value_float"), DType::kFloat32);
  return vector_of(call.attribute("value_floats").reals, DType::kFloat32);
}

Array constant_of_shape(const Call& call) {
  const Dims shape = to_shape(call[0].integers());
  const Array value =
      call.has("value") ? call.attribute("value").array : scalar_of(0, DType::kFloat32);
  return broadcast_to(on_device(reshape(value, {}), call.device_for(element_count(shape))), shape);
}

Array range(const Call& call) {
  const double count = std::ceil((call[1].real() - call[0].real()) / call[2].real());
  const Device device = call.device_for(count < INT32_MAX && count > 0 ? std::llround(count) : 0);
  if (call[0].dtype() != DType::kFloat32) {
    return op<"arange">(call[0].scalar(), call[1].scalar(), call[2].scalar(), call[0].dtype(),
                        device);
  }
  // The count comes from float32 arithmetic, in which 1 / 0.1 is exactly 10.
  const double steps = op<"ceil">((call[1] - call[0]) / call[2]).real();
  const Array places = op<"arange">(0, std::max(steps, 0.0), 1, DType::kFloat64, device);
  return cast(places * call[2].real() + call[0].real(), DType::kFloat32);
}

Array eye_like(const Call& call) {
  const Array& x = call[0];
  require_rank(x, 2, "the input");
  return op<"eye">(x.size(0), x.size(1), call.integer("k", 0), dtype_attribute(call, x.dtype()),
                   call.device_for(x.size()));
}

Array one_hot(const Call& call) {
  const int64_t depth = call[1].integer();
  const int64_t axis = call.integer("axis", -1);
  const Array given = unsqueeze(cast(call[0], DType::kInt64), axis);
  const Array index = where(given < 0, given + depth, given);
  const Array places = along_axis(positions(depth, call.device()), axis, index.rank());
  const Array values = reshape(call[2], {2});
  return where(op<"equal">(index, places), select(values, 0, 1), select(values, 0, 0));
}

// A node with a seed draws the same numbers in every run. Null stands for the default generator.
std::shared_ptr<Generator> generator_of(const Call& call) {
  if (!call.has("seed")) return nullptr;
  const Attribute& seed = call.attribute("seed");
  return std::make_shared<Generator>(
      seed.integers.empty() ? std::bit_cast<uint64_t>(call.real("seed")) : call.integer("seed"));
}

Array uniform(const Call& call, const Dims& shape, DType dtype) {
  return op<"random_uniform">(shape, call.real("low", 0), call.real("high", 1), dtype,
                              call.device(), generator_of(call));
}

Array normal(const Call& call, const Dims& shape, DType dtype) {
  return op<"random_normal">(shape, call.real("mean", 0), call.real("scale", 1), dtype,
                             call.device(), generator_of(call));
}

template <auto kDraw>
Array draw(const Call& call) {
  return kDraw(call, to_shape(call.integers("shape")), dtype_attribute(call, DType::kFloat32));
}

template <auto kDraw>
Array draw_like(const Call& call) {
  return kDraw(call, call[0].shape(), dtype_attribute(call, call[0].dtype()));
}

Array bernoulli(const Call& call) {
  const Array& chance = call[0];
  return cast(uniform(call, chance.shape(), DType::kFloat32) < chance,
              dtype_attribute(call, chance.dtype()));
}

// The class whose logarithmic chance is greatest once Gumbel noise has been added.
Array multinomial(const Call& call) {
  const Array& scores = call[0];
  require_rank(scores, 2, "the input");
  const Dims shape{scores.size(0), call.integer("sample_size", 1), scores.size(1)};
  const Array noise = op<"log">(-op<"log">(uniform(call, shape, DType::kFloat64)));
  return cast(op<"argmax">(unsqueeze(scores, 1) - noise, 2), dtype_attribute(call, DType::kInt32));
}

Arrays dropout(const Call& call) {
  const Array& x = call[0];
  const double rate = call.has_input(1) ? call[1].real() : 0.5;
  if (!call.has_input(2) || call[2].integer() == 0 || rate == 0) {
    if (!call.wants(1)) return {x};
    const DType mask = call.version() < 10 ? x.dtype() : DType::kBool;
    return {x, broadcast_to(scalar_of(1, mask), x.shape())};
  }
  require(rate > 0 && rate < 1, "its ratio is ", rate, ", but must be from 0 up to 1");
  const Array kept = uniform(call, x.shape(), DType::kFloat32) >= rate;
  return {where(kept, x / (1 - rate), 0), kept};
}

const OperatorDefinitions kCreation("", [](Operators& onnx) {
  onnx.define("Constant", constant);
  onnx.define("ConstantOfShape", constant_of_shape);
  onnx.define("Range", range);
  onnx.define("EyeLike", eye_like);
  onnx.define("OneHot", one_hot);
  onnx.define("RandomUniform", draw<uniform>, Purity::kImpure);
  onnx.define("RandomNormal", draw<normal>, Purity::kImpure);
  onnx.define("RandomUniformLike", draw_like<uniform>, Purity::kImpure);
  onnx.define("RandomNormalLike", draw_like<normal>, Purity::kImpure);
  onnx.define("Bernoulli", bernoulli, Purity::kImpure);
  onnx.define("Multinomial", multinomial, Purity::kImpure);
  onnx.define("Dropout", dropout, Purity::kImpure);
});

}  // namespace
}  // namespace tn::graph::onnx
