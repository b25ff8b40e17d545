// What a recorded op holds for backward: with 16-bit arrays, about half as much as with float32.
#include <functional>

#include "support/checks.h"

namespace tenon::test {
namespace {

/// Makes the arrays of one dtype that a case works on. All of them require gradients.
class Maker {
 public:
  explicit Maker(tn_dtype dtype) : dtype_(dtype) {}

  Array operator()(const Shape& shape) {
    Array made(uniform(random_, shape, 0.5, 1, dtype_));
    made.require_grad();
    return made;
  }

 private:
  tn_dtype dtype_;
  Random random_{"saved bytes"};
};

using Case = std::function<Array(Maker&)>;

/// Only the graph is left alive, so this counts the inputs that it holds too.
int64_t bytes_held(const Case& run, tn_dtype dtype) {
  Maker make(dtype);
  const int64_t before = memory_stat(TN_STAT_BYTES_IN_USE);
  const Array loss = record("sum", {run(make)});
  return memory_stat(TN_STAT_BYTES_IN_USE) - before;
}

void check_halved(const char* name, const Case& run) {
  INFO(name);
  const int64_t full = bytes_held(run, TN_FLOAT32);
  CHECK(full > 10'000);
  // The excess is for small float32 arrays, such as a batch's moments.
  CHECK(bytes_held(run, TN_FLOAT16) <= full * 55 / 100);
  CHECK(bytes_held(run, TN_BFLOAT16) <= full * 55 / 100);
}

ENGINE_TEST("linear and ReLU layers hold half as much in 16 bits", "[autograd][memory]") {
  check_halved("four layers", [](Maker& make) {
    Array x = make({512, 256});
    for (int layer = 0; layer < 4; ++layer) {
      x = record("relu", {record("linear", {x, make({256, 256}), make({256})})});
    }
    return x;
  });
}

ENGINE_TEST("each op that saves its arrays holds half as much in 16 bits", "[autograd][memory]") {
  static const Shape kImages{4, 8, 16, 16};
  const auto check_op = [](const char* op, const std::vector<Shape>& shapes,
                           const Args& settings = {}) {
    check_halved(op, [&](Maker& make) {
      std::vector<Array> arrays;
      arrays.reserve(shapes.size());
      for (const Shape& shape : shapes) arrays.push_back(make(shape));
      Args args(arrays.begin(), arrays.end());
      args.insert(args.end(), settings.begin(), settings.end());
      return record(op, args);
    });
  };
  for (const char* op : {"softmax", "log_softmax", "normalize", "batch_norm_train", "vector_norm",
                         "global_max_pool", "max", "prod", "cumprod", "gelu"}) {
    check_op(op, {kImages});
  }
  check_op("rms_norm", {kImages}, {16});
  check_op("attention", {kImages, kImages, kImages});
  check_op("matmul", {kImages, kImages});
  check_op("dot", {kImages, kImages});
  check_op("convolution", {kImages, {8, 8, 3, 3}, {8}});
  check_op("transposed_convolution", {kImages, {8, 8, 3, 3}, {8}});
  check_op("batch_norm", {kImages, {8}, {8}, {8}, {8}});
  check_op("prelu", {kImages, {8}});
  check_op("layer_norm", {kImages}, {Ints{16}});
  check_op("max_pool", {kImages}, {2});
  check_op("lp_pool", {kImages}, {2, 2});
  check_op("vector_norm", {kImages}, {kInfinity});
  check_op("random_color_jitter", {{4, 16, 16, 3}}, {0.5, 0.5, 0.5, 0.25});
  check_halved("lstm", [](Maker& make) {
    const Array input_weight = make({64, 16});
    const Array hidden_weight = make({64, 16});
    const Handles weights{input_weight.handle(), hidden_weight.handle()};
    return std::move(call_many("lstm", {make({8, 16, 16}), weights}, 3, TN_RECORD)[0]);
  });
}

}  // namespace
}  // namespace tenon::test
