// A back end takes tensors in any dtype, computes in the compute type, and rounds once. Most sums
// here count to 3,000 in ones, where a float16 sum would stop at 2,048 and a bfloat16 one at 256.
#include "array/families/convolve.h"
#include "array/families/index.h"
#include "array/families/matmul.h"
#include "array/families/normalize.h"
#include "array/families/pool.h"
#include "array/families/scan.h"
#include "array/families/softmax.h"
#include "array/families/update.h"
#include "array/view.h"
#include "internals/tensors.h"

namespace tenon::test {
namespace {

namespace family = tn::family;
using tn::Dims;
using tn::DType;
using tn::Tensor;

constexpr int64_t kCount = 3000;
constexpr DType kHalf = DType::kFloat16;
constexpr DType kBrain = DType::kBfloat16;
constexpr DType kSingle = DType::kFloat32;

Tensor ones(const Dims& shape, DType dtype = kHalf) {
  return full(shape, 1, dtype, tested_backend());
}

bool holds(const Tensor& tensor, DType dtype, const Numbers& expected) {
  return tensor.dtype == dtype && count_wrong(tensor, expected, 0) == 0;
}

TEST_CASE("a product takes any dtypes, and gives the one that is asked for", "[internals]") {
  tn::Backend& backend = tested_backend();
  const Tensor row = ones({1, kCount});
  CHECK(holds(backend.run(family::Matmul{row, ones({kCount, 1})}), kHalf, {kCount}));
  CHECK(holds(backend.run(family::Matmul{row, ones({kCount, 1}, kBrain), kSingle}), kSingle,
              {kCount}));
  // Rounding 2,049 before the bias is added would give 2,048.
  CHECK(holds(backend.run(family::Matmul{ones({1, 2049}), ones({2049, 1}), kHalf, {ones({1})}}),
              kHalf, {2050}));
  const Tensor bytes = tensor_of({100, 100, 100, 100}, {2, 2}, DType::kInt8);
  CHECK(holds(backend.run(family::Matmul{bytes, bytes, DType::kInt32}), DType::kInt32,
              Numbers(4, 20000)));
  CHECK(holds(backend.run(family::Matmul{bytes, bytes}), DType::kInt8, Numbers(4, 20000 % 256)));
  const Tensor shared = tn::view::broadcast(tensor_of({1, 2}, {1, 2, 1}, kHalf), {3, 2, 1});
  CHECK(holds(backend.run(family::Matmul{ones({3, 1, 2}), shared}), kHalf, {3, 3, 3}));
}

TEST_CASE("the passes of convolution and pooling sum 16 bits in float32", "[internals]") {
  tn::Backend& backend = tested_backend();
  const tn::Window point{{1}, {1}, {0}, {1}};
  const Dims one{1, 1, 1};
  const Tensor channels = ones({1, kCount, 1});
  const Tensor line = ones({1, 1, kCount});
  CHECK(holds(backend.run(family::Convolve{channels, channels, point, one}), kHalf, {kCount}));
  CHECK(
      holds(backend.run(family::ConvolveGradX{channels, ones({kCount, 1, 1}, kBrain), point, one}),
            kHalf, {kCount}));
  CHECK(holds(backend.run(family::ConvolveGradWeight{line, line, point, one, kSingle}), kSingle,
              {kCount}));

  const tn::Window all{{kCount}, {1}, {0}, {1}};
  CHECK(holds(backend.run(family::Pool{tn::Pooling::kAverage, line, all, one}), kHalf, {1}));
  const tn::Window three{{3}, {1}, {0}, {1}};
  const Tensor x = tensor_of({1, 5, 2}, {1, 1, 3}, kBrain);
  const Tensor y = backend.run(family::Pool{tn::Pooling::kMax, x, three, one});
  CHECK(holds(y, kBrain, {5}));
  CHECK(holds(
      backend.run(family::PoolGrad{tn::Pooling::kMax, ones(one, kBrain), x, y, three, x.shape}),
      kBrain, {0, 1, 0}));
}

TEST_CASE("a normalisation keeps its moments and its sums in the compute type", "[internals]") {
  tn::Backend& backend = tested_backend();
  // The mean, 2,049, is no float16.
  const Tensor x = tensor_of({2048, 2050}, {2, 1}, kHalf);
  const Tensor gamma = tensor_of({3}, {1}, kSingle);
  const Tensor running = ones({1});
  const tn::Normalized made = backend.run(
      family::Normalize{x, {.axis = 1, .epsilon = 0, .gamma = gamma}, {running, {}, 0.5}});
  CHECK(holds(made.y, kHalf, {-3, 3}));
  CHECK(holds(made.mean, kSingle, {2049}));
  CHECK(holds(made.variance, kSingle, {1}));
  CHECK(holds(running, kHalf, {1025}));

  const Tensor grad = tensor_of({1, 2048}, {2, 1}, kHalf);
  const tn::NormalizationGradients gradients = backend.run(
      family::NormalizeGrad{grad, x, {1, 0, made.mean, made.variance, gamma}, false, true});
  CHECK(holds(gradients.x, kHalf, {3, 6144}));
  CHECK(holds(gradients.gamma, kSingle, {2047}));
  CHECK(holds(gradients.beta, kSingle, {2049}));
}

TEST_CASE("softmax, scan and sort take 16 bits", "[internals]") {
  tn::Backend& backend = tested_backend();
  const Tensor y = backend.run(family::Softmax{ones({4096}), 0, false});
  CHECK(holds(y, kHalf, Numbers(4096, 0x1p-12)));
  CHECK(holds(backend.run(family::SoftmaxGrad{ones({4096}, kBrain), y, 0, false}), kHalf,
              Numbers(4096, 0)));

  const Tensor sums = backend.run(family::Scan{tn::Reduction::kSum, ones({kCount}), 0});
  CHECK(holds(tn::view::narrow(sums, 0, kCount - 1, 1), kHalf, {kCount}));

  const tn::Sorted sorted = backend.run(family::Sort{tensor_of({2, -1, 1}, {3}, kBrain), 0, false});
  CHECK(holds(sorted.keys, kBrain, {-1, 1, 2}));
  CHECK(holds(sorted.order, DType::kInt64, {1, 2, 0}));
}

TEST_CASE("a tensor that is written keeps its dtype, and no wide copy outlives the call",
          "[internals]") {
  tn::Backend& backend = tested_backend();
  const Tensor counts = tensor_of({0, 7}, {2}, kHalf);
  const Tensor places = full({kCount}, 0, DType::kInt64, backend);
  const Tensor weight = tensor_of({4, 8}, {2}, kHalf);
  const Tensor velocity = tensor_of({0, 0}, {2}, kSingle);
  const int64_t in_use = backend.allocator().stat(tn::Stat::kBytesInUse);

  backend.run(family::Scatter{counts, places, ones({kCount}, kBrain), 0, true});
  CHECK(holds(counts, kHalf, {kCount, 7}));
  const tn::math::UpdateSettings settings{.rate = 0.5, .beta1 = 0.9};
  backend.run(family::Update{
      tn::math::UpdateKind::kMomentum, settings, weight, ones({2}, kBrain), {velocity}});
  CHECK(holds(weight, kHalf, {3.5, 7.5}));
  CHECK(backend.allocator().stat(tn::Stat::kBytesInUse) == in_use);
}

}  // namespace
}  // namespace tenon::test
