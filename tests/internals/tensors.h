// Tensors for the tests of the engine's insides. TENON_TEST_TARGETS=gpu puts them on the first GPU.
#pragma once

#include <cmath>
#include <cstdlib>
#include <string_view>
#include <vector>

#include "array/compute.h"
#include "array/device_table.h"
#include "runtime/runtime.h"
#include "support/catch.h"

namespace tenon::test {

using Numbers = std::vector<double>;

inline tn::Backend& tested_backend() {
  tn::start_runtime();
  const char* only = std::getenv("TENON_TEST_TARGETS");
  const bool on_gpu = only != nullptr && std::string_view(only) == "gpu";
  return tn::backend_for(on_gpu ? tn::Device::gpu(0) : tn::Device::cpu());
}

inline tn::Tensor tensor_of(const Numbers& numbers, const tn::Dims& shape, tn::DType dtype,
                            tn::Backend& backend = tested_backend()) {
  return cast(from_host(numbers.data(), shape, tn::DType::kFloat64, backend), dtype);
}

// Multiples of 1/16 from -1 to 1, which every floating dtype holds exactly.
inline tn::Tensor varied(const tn::Dims& shape, int salt, tn::DType dtype = tn::DType::kFloat32) {
  Numbers numbers(tn::element_count(shape));
  for (int64_t i = 0; i < std::ssize(numbers); ++i) {
    numbers[i] = static_cast<double>((i * i / 3 + i * (salt + 2) + salt) % 33 - 16) / 16;
  }
  return tensor_of(numbers, shape, dtype);
}

// In row-major order.
inline Numbers numbers_of(const tn::Tensor& tensor) {
  Numbers numbers(tensor.size());
  to_host(numbers.data(), cast(tensor, tn::DType::kFloat64));
  return numbers;
}

// NaN counts as wrong.
inline int64_t count_wrong(const tn::Tensor& actual, const Numbers& expected, double tolerance) {
  const Numbers numbers = numbers_of(actual);
  REQUIRE(numbers.size() == expected.size());
  int64_t wrong = 0;
  for (size_t i = 0; i < numbers.size(); ++i) {
    wrong += std::abs(numbers[i] - expected[i]) <= tolerance * (1 + std::abs(expected[i])) ? 0 : 1;
  }
  return wrong;
}

}  // namespace tenon::test
