// The conventions of the layers, against results of PyTorch 2.16 in float64. The op table's
// references could share a misunderstanding with the engine, such as the order of the gates.
#include <cmath>

#include "support/checks.h"

namespace tenon::test {
namespace {

/// Element i is sin(phase + 0.7 i^2).
Array wave(const Shape& shape, double phase) {
  Tensor tensor = filled(TN_FLOAT64, shape);
  for (int64_t i = 0; i < tensor.size(); ++i) {
    tensor.values[i] = std::sin(phase + 0.7 * static_cast<double>(i * i));
  }
  return Array(tensor);
}

void check_near(const Array& array, const Values& expected) {
  const Values values = array.values();
  REQUIRE(values.size() == expected.size());
  for (size_t i = 0; i < values.size(); ++i) CHECK(std::fabs(values[i] - expected[i]) < 1e-9);
}

/// Two layers in both directions, with 3 inputs and a hidden size of 2.
struct Parameters {
  explicit Parameters(int64_t gates) {
    for (const int64_t inputs : {3, 3, 4, 4}) {
      for (const Shape& shape :
           std::vector<Shape>{{2 * gates, inputs}, {2 * gates, 2}, {2 * gates}, {2 * gates}}) {
        arrays.push_back(wave(shape, 10 + static_cast<double>(arrays.size())));
        handles.push_back(arrays.back().handle());
      }
    }
  }

  std::vector<Array> arrays;
  Handles handles;
};

ENGINE_TEST("gru has PyTorch's gates and parameters", "[layers]") {
  const Parameters parameters(3);
  const auto results =
      call_many("gru", {wave({2, 1, 3}, 1), parameters.handles, wave({4, 1, 2}, 2), 2, true}, 2);
  check_near(results[0], {0.794529560, 0.601924544, 0.418256637, -0.892465433, 0.816038073,
                          0.606274685, 0.717248485, -0.886607590});
  check_near(results[1], {-0.143704776, -0.941838788, -0.026032556, 0.468776984, 0.816038073,
                          0.606274685, 0.418256637, -0.892465433});
}

ENGINE_TEST("lstm has PyTorch's gates and parameters", "[layers]") {
  const Parameters parameters(4);
  const auto results = call_many(
      "lstm",
      {wave({2, 1, 3}, 1), parameters.handles, wave({4, 1, 2}, 2), wave({4, 1, 2}, 3), 2, true}, 3);
  check_near(results[0], {0.605848891, 0.123034423, -0.071854364, -0.465311062, 0.555882754,
                          0.082160363, -0.025830107, -0.564529073});
  check_near(results[2], {-0.416656528, -0.807539479, 0.611813532, 0.460542155, 0.753218445,
                          1.562165910, -0.534627111, -0.684909251});
}

ENGINE_TEST("transposed_convolution has PyTorch's weight and padding", "[layers]") {
  check_near(call("transposed_convolution",
                  {wave({1, 2, 2}, 1), wave({2, 1, 3}, 2), tn_arg_none(), 2, 1, 1, 1, 2}),
             {0.359627769, 0.063474646, 0.423817588, -0.987861388, -0.362264852, 0.396735618,
              0.503520999, 0.514973280});
}

ENGINE_TEST("interpolate has PyTorch's kernels", "[layers]") {
  const Array x = wave({1, 1, 7}, 1);
  check_near(call("interpolate", {x, 3, "area"}), {0.407092635, -0.039883518, 0.058390393});
  check_near(call("interpolate", {x, 3, "linear", false, true}),
             {0.594412151, 0.160111285, 0.089273846});
  check_near(call("interpolate", {x, 3, "cubic"}), {1.122550758, 0.850436621, 0.042827545});
  check_near(call("interpolate", {x, 5, "cubic", true}),
             {0.841470985, 0.066894020, 0.850436621, -0.577888788, 0.875881080});
  check_near(call("interpolate", {x, 3, "cubic", false, true}),
             {0.640367155, 0.065379821, 0.124174845});
}

ENGINE_TEST("lp_pool has slope 0 in a window of zeros", "[layers]") {
  const Array x(Tensor{TN_FLOAT32, {1, 1, 4}, {0, 0, 0, 4}});
  x.require_grad();
  record("lp_pool", {x, 2, 2}).backward();
  CHECK(x.grad().values() == Values{0, 0, 0, 1});
}

ENGINE_TEST("an epsilon that is too small for float32 still guards a constant line", "[layers]") {
  for (const Target& target : all_targets()) {
    target.select();
    const Array x({TN_FLOAT32, {2}, {3, 3}}, target.device);
    CHECK_VALUES(call("layer_norm", {x, Ints{2}, tn_arg_none(), tn_arg_none(), 1e-300}), 0, 0);
  }
}

}  // namespace
}  // namespace tenon::test
