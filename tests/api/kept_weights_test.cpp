// Packed weights that are kept between calls: they change no result, and never outlive their
// source.
#include "support/checks.h"

namespace tenon::test {
namespace {

struct WeightedLayer {
  const char* op;
  Shape x;
  Shape weight;
  tn_dtype dtype = TN_FLOAT32;

  Tensor draw(Random& random, const Shape& shape) const {
    return dtype == TN_FLOAT32 ? uniform(random, shape) : uniform(random, shape, -99, 99, dtype);
  }
};

// A few rows, many, a deep product, a convolution, Winograd's three arrangements, and 8 bits.
const WeightedLayer kWeightedLayers[] = {{"linear", {13, 301}, {211, 301}},
                                         {"matmul", {701, 67}, {67, 45}},
                                         {"linear", {9, 2100}, {33, 2100}},
                                         {"convolution", {1, 9, 8, 8}, {40, 9, 2, 2}},
                                         {"convolution", {2, 16, 18, 18}, {31, 16, 3, 3}},
                                         {"convolution", {1, 130, 10, 10}, {35, 130, 3, 3}},
                                         {"convolution", {1, 33, 150}, {35, 33, 7}},
                                         {"integer_matmul", {7, 131}, {131, 50}, TN_INT8}};

int64_t bytes_in_use() { return memory_stat(TN_STAT_BYTES_IN_USE); }

ENGINE_TEST("a weight that comes again is kept packed until it is written or freed", "[memory]") {
  Random random("kept weights");
  for (const WeightedLayer& layer : kWeightedLayers) {
    INFO(layer.op << " with " << to_text(layer.weight));
    const Array x(layer.draw(random, layer.x));
    const int64_t without_weight = bytes_in_use();
    Array weight(layer.draw(random, layer.weight));
    const int64_t with_weight = bytes_in_use();
    const auto result = [&](const Array& given) { return call(layer.op, {x, given}).bytes(); };

    const Bytes first = result(weight);
    CHECK(bytes_in_use() == with_weight);
    CHECK(result(weight) == first);
    // A processor without vectors multiplies 8-bit arrays as float32.
    if (layer.dtype == TN_FLOAT32) CHECK(bytes_in_use() > with_weight);
    CHECK(result(weight) == first);

    const Tensor other = layer.draw(random, layer.weight);
    weight.write(other.values);
    CHECK(bytes_in_use() == with_weight);
    const Bytes fresh = result(Array(other));
    CHECK(fresh != first);
    for (int again = 0; again < 3; ++again) CHECK(result(weight) == fresh);

    in_place("negative", {weight});
    CHECK(result(weight) == result(call("negative", {Array(other)})));
    result(weight);
    weight = Array();
    CHECK(bytes_in_use() == without_weight);
  }
}

ENGINE_TEST("each slice of a buffer has a packed copy of its own", "[memory]") {
  Random random("kept slices");
  const Array x(uniform(random, {8, 64}));
  const Array both(uniform(random, {128, 64}));
  for (int round = 0; round < 3; ++round) {
    for (const int64_t start : {0, 64}) {
      const Array half = call("slice", {both, Ints{start}, Ints{start + 64}});
      for (const char* op : {"linear", "matmul"})
        CHECK(call(op, {x, half}).bytes() == call(op, {x, Array(half.read())}).bytes());
    }
  }
}

ENGINE_TEST("packed weights give way to a trim, and before memory is refused", "[memory]") {
  Random random("kept under a limit");
  const Array x(uniform(random, {8, 512}));
  const Array weight(uniform(random, {512, 512}));
  const int64_t plain = bytes_in_use();
  const Bytes expected = call("linear", {x, weight}).bytes();
  const auto repeat = [&] {
    for (int again = 0; again < 2; ++again) CHECK(call("linear", {x, weight}).bytes() == expected);
  };
  repeat();
  REQUIRE(bytes_in_use() >= plain + (1 << 20));
  ok(tn_memory_trim(TN_CPU));
  CHECK(bytes_in_use() == plain);

  repeat();
  ok(tn_memory_set_limit(TN_CPU, plain + (3 << 19)));
  const Array large(filled(TN_FLOAT32, {3 << 16}));
  ok(tn_cpu_set_threads(1));
  repeat();
  CHECK(bytes_in_use() < plain + (1 << 20));
}

ENGINE_TEST("a 16-bit weight is never copied whole", "[memory]") {
  Random random("narrow weights");
  ok(tn_cpu_set_threads(2));
  for (const tn_dtype dtype : {TN_FLOAT16, TN_BFLOAT16}) {
    const Array weight(uniform(random, {1024, 1024}, -1, 1, dtype));
    for (const int64_t rows : {1, 9}) {
      const Array x(uniform(random, {rows, 1024}, -1, 1, dtype));
      const int64_t before = bytes_in_use();
      ok(tn_memory_reset_peak(TN_CPU));
      for (const char* op : {"linear", "linear", "matmul", "matmul"}) call(op, {x, weight});
      CHECK(memory_stat(TN_STAT_PEAK_BYTES) - before < (1 << 20));
    }
  }
}

}  // namespace
}  // namespace tenon::test
