#include "diagnostics/known_answers.h"

#include <cmath>
#include <numeric>
#include <vector>

#include "array/compute.h"
#include "array/device_table.h"
#include "array/families/convolve.h"
#include "array/families/map.h"
#include "array/families/matmul.h"
#include "array/families/reduce.h"
#include "array/view.h"
#include "diagnostics/plain_convolution.h"
#include "math/philox.h"
#include "math/pointwise.h"

namespace tn {
namespace {

using Doubles = std::vector<double>;

// Whole numbers from 1 to 11. They repeat in no short cycle, so a wrong stride cannot match them.
Doubles pattern(const Dims& shape, int variant) {
  Doubles values(element_count(shape));
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = static_cast<double>((i * i / 3 + i + 5 * variant) % 11 + 1);
  }
  return values;
}

// -1, 0 and 1, so that a sum of up to 256 products is exact even in bfloat16.
Doubles small_pattern(const Dims& shape, int variant) {
  Doubles values = pattern(shape, variant);
  for (double& value : values) value = static_cast<int>(value) % 3 - 1;
  return values;
}

Window window_of(const PlainConvolution& plain) {
  return {{plain.weight_shape[2], plain.weight_shape[3]},
          Dims(plain.stride),
          Dims(plain.padding),
          {1, 1}};
}

Tensor upload(const Doubles& values, const Dims& shape, Backend& backend) {
  const std::vector<float> singles(values.begin(), values.end());
  return from_host(singles.data(), shape, DType::kFloat32, backend);
}

void expect(const char* check, const Tensor& result, const Doubles& expected) {
  std::vector<float> actual(expected.size());
  to_host(actual.data(), cast(result, DType::kFloat32));
  const auto [wanted, got] = std::ranges::mismatch(expected, actual);
  if (wanted == expected.end()) return;
  fail(ErrorKind::kDeviceFailure, check, " gave a wrong result: element ",
       wanted - expected.begin(), " of ", expected.size(), ": expected ", *wanted, ", actual ",
       static_cast<double>(*got));
}

void expect_near(const char* check, const Tensor& result, const Tensor& answer) {
  // Eight roundings of the largest element to bfloat16.
  constexpr float kTolerance = 0x1p-6F;
  std::vector<float> actual(answer.size());
  std::vector<float> expected(answer.size());
  to_host(actual.data(), cast(result, DType::kFloat32));
  to_host(expected.data(), answer);
  const auto [least, most] = std::ranges::minmax(expected);
  for (size_t i = 0; i < actual.size(); ++i) {
    if (std::fabs(actual[i] - expected[i]) <= kTolerance * std::max(-least, most)) continue;
    fail(ErrorKind::kDeviceFailure, check, " gave a wrong result: element ", i, " of ",
         actual.size(), ": expected ", static_cast<double>(expected[i]), ", actual ",
         static_cast<double>(actual[i]));
  }
}

// The inputs of an attention, which every floating dtype holds exactly.
class AttentionInputs {
 public:
  AttentionInputs(Backend& backend, DType dtype) {
    const auto [batch, heads, key_heads, steps, width] = kAttentionTrial;
    for (size_t i = 0; i < tensors_.size(); ++i) {
      const Dims shape{batch, steps, i == 1 || i == 2 ? key_heads : heads, width};
      Doubles values(element_count(shape));
      for (size_t k = 0; k < values.size(); ++k) values[k] = math::philox(i, k).bits[0] % 3 - 1.0;
      tensors_[i] = view::swap_axes(cast(upload(values, shape, backend), dtype), 1, 2);
    }
  }

  // The scale makes a few keys stand out for each query.
  AttentionTerms terms() const {
    return {tensors_[0], tensors_[1], tensors_[2], no_mask_, {0.375, kAttentionTrial.steps}};
  }
  const Tensor& grad() const { return tensors_[3]; }

 private:
  std::array<Tensor, 4> tensors_;
  Tensor no_mask_;
};

}  // namespace

void check_basic_kernels(Backend& backend) {
  constexpr int64_t kRows = 67;
  constexpr int64_t kColumns = 131;
  const Dims shape{kRows, kColumns};
  const Doubles values = pattern(shape, 0);
  const Tensor x = upload(values, shape, backend);
  expect("a copy to the device and back", x, values);
  const Tensor copy = clone(x);
  expect("a copy on the device", copy, values);

  Doubles doubled(values.size());
  Doubles transposed(values.size());
  Doubles squares(kRows * kRows);
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    doubled[i] = 2 * values[i];
    transposed[i % kColumns * kRows + i / kColumns] = values[i];
    for (int64_t row = 0; row < kRows; ++row) {
      squares[i / kColumns * kRows + row] += values[i] * values[row * kColumns + i % kColumns];
    }
  }
  const Tensor product = empty_like(x);
  backend.run(family::Map{
      {math::kNumberOf<math::Multiply>, math::kValuePart}, x.dtype, product, {{&x}, {nullptr, 2}}});
  expect("the pointwise kernel x * 2", product, doubled);
  expect("a transposing copy", view::swap_axes(x, 0, 1), transposed);
  expect("a sum", backend.run(family::Reduce{Reduction::kSum, x, 3}),
         {std::accumulate(values.begin(), values.end(), 0.0)});
  expect("a matrix product", backend.run(family::Matmul{x, view::swap_axes(x, 0, 1)}), squares);
}

void check_convolution(Backend& backend, int variant) {
  const PlainConvolution plain{{2, 3, 7, 6}, {4, 3, 3, 2}, {2, 1}, {1, 0}};
  const Dims x_shape(plain.x_shape);
  const Dims weight_shape(plain.weight_shape);
  const Dims y_shape(plain.y_shape());
  const Window window = window_of(plain);
  const Doubles x = pattern(x_shape, variant);
  const Doubles weight = pattern(weight_shape, variant + 1);
  const Doubles grad = pattern(y_shape, variant + 2);
  const auto [y, grad_x, grad_weight] = plain.solve(x, weight, grad);

  const Tensor images = upload(x, x_shape, backend);
  const Tensor filters = upload(weight, weight_shape, backend);
  const Tensor grads = upload(grad, y_shape, backend);
  expect("a convolution", backend.run(family::Convolve{images, filters, window, y_shape}), y);
  expect("a convolution's input gradient",
         backend.run(family::ConvolveGradX{grads, filters, window, x_shape}), grad_x);
  expect("a convolution's weight gradient",
         backend.run(family::ConvolveGradWeight{grads, images, window, weight_shape}), grad_weight);
}

void check_fast_product(Backend& backend, DType dtype, ProductPath multiply) {
  constexpr int64_t kCount = 2;
  constexpr int64_t kRows = 24;
  constexpr int64_t kDepth = 64;
  constexpr int64_t kColumns = 40;
  const int variant = static_cast<int>(dtype);
  const Doubles a = small_pattern({kCount, kRows, kDepth}, variant);
  const Doubles b = small_pattern({kCount, kColumns, kDepth}, variant + 1);
  const Doubles bias = pattern({kColumns}, variant);
  Doubles products(kCount * kRows * kColumns);
  for (int64_t i = 0; i < std::ssize(products); ++i) {
    const int64_t column = i / (kRows * kColumns) * kColumns + i % kColumns;
    for (int64_t k = 0; k < kDepth; ++k) {
      products[i] += a[i / kColumns * kDepth + k] * b[column * kDepth + k];
    }
  }
  const Tensor left = cast(upload(a, {kCount, kRows, kDepth}, backend), dtype);
  const Tensor right =
      view::swap_axes(cast(upload(b, {kCount, kColumns, kDepth}, backend), dtype), 1, 2);
  expect("a stack of products", multiply(left, right, Tensor()), products);

  products.resize(kRows * kColumns);
  for (size_t i = 0; i < products.size(); ++i) products[i] += bias[i % kColumns];
  expect("a product with a bias",
         multiply(view::narrow(left, 0, 0, 1), row_major(view::narrow(right, 0, 0, 1)),
                  cast(upload(bias, {kColumns}, backend), dtype)),
         products);
}

void check_fast_convolution(Backend& backend, DType dtype, ConvolutionPath forward,
                            ConvolutionPath grad_x, ConvolutionPath grad_weight) {
  const PlainConvolution plain{{2, 16, 7, 6}, {32, 16, 3, 2}, {2, 1}, {1, 0}};
  const Dims x_shape(plain.x_shape);
  const Dims weight_shape(plain.weight_shape);
  const Dims y_shape(plain.y_shape());
  const Window window = window_of(plain);
  const int variant = static_cast<int>(dtype);
  const Doubles x = small_pattern(x_shape, variant);
  const Doubles weight = small_pattern(weight_shape, variant + 1);
  const Doubles grad = small_pattern(y_shape, variant + 2);
  const PlainConvolution::Answers answers = plain.solve(x, weight, grad);

  const Tensor images = cast(upload(x, x_shape, backend), dtype);
  const Tensor filters = cast(upload(weight, weight_shape, backend), dtype);
  const Tensor grads = cast(upload(grad, y_shape, backend), dtype);
  expect("a convolution", forward(images, filters, window, y_shape), answers.y);
  expect("a convolution's input gradient", grad_x(grads, filters, window, x_shape), answers.grad_x);
  expect("a convolution's weight gradient", grad_weight(grads, images, window, weight_shape),
         answers.grad_weight);
}

void check_fast_attention(Backend& backend, DType dtype, AttentionPath forward) {
  Backend& cpu = backend_for(Device::cpu());
  const Attended answer =
      cpu.run(family::Attend{AttentionInputs(cpu, DType::kFloat32).terms(), DType::kFloat32});
  const AttentionInputs inputs(backend, dtype);
  const Attended result = forward(inputs.terms());
  expect_near("an attention", result.y, answer.y);

  // The plain gradient has to be able to work from the normalisers.
  const AttentionInputs plain(cpu, DType::kFloat32);
  const auto of_values = [&](const Tensor& normalizers) {
    return cpu.run(family::AttendGrad{plain.grad(), answer.y, normalizers, plain.terms()}).values;
  };
  expect_near("an attention's statistics", of_values(row_major(transfer(result.normalizers, cpu))),
              of_values(answer.normalizers));
}

void check_fast_attention_gradient(
    Backend& backend, DType dtype, AttentionPath forward,
    FunctionRef<AttentionGradients(const family::AttendGrad&)> backward) {
  Backend& cpu = backend_for(Device::cpu());
  const AttentionInputs plain(cpu, DType::kFloat32);
  const Attended saved = cpu.run(family::Attend{plain.terms(), DType::kFloat32});
  const AttentionGradients answer =
      cpu.run(family::AttendGrad{plain.grad(), saved.y, saved.normalizers, plain.terms()});
  const AttentionInputs inputs(backend, dtype);
  const Attended made = forward(inputs.terms());
  const AttentionGradients result =
      backward({inputs.grad(), made.y, made.normalizers, inputs.terms()});
  expect_near("an attention's gradient for queries", result.queries, answer.queries);
  expect_near("an attention's gradient for keys", result.keys, answer.keys);
  expect_near("an attention's gradient for values", result.values, answer.values);
}

}  // namespace tn
