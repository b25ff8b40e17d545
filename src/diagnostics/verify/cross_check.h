// Compares the results of one call to a device with the CPU's, allowing for rounding.
#pragma once

#include <string>

#include "array/backend.h"
#include "array/families/map.h"
#include "array/families/reduce.h"
#include "base/function_ref.h"

namespace tn::verify {

inline constexpr const char* kResult = "the result";
inline constexpr const char* kGradientOfX = "the gradient of x";

// Each side's math functions are off by a few roundings, and a formula chains several.
inline constexpr double kFormulaRoundings = 64;
inline constexpr double kArithmeticRoundings = 8;

Backend& cpu();

// A floating tensor as float64, in which the CPU's own rounding is negligible and it uses no
// Winograd. Any other, or an undefined one, as it is.
Tensor widened(const Tensor& tensor);
inline DType widened(DType dtype) { return is_floating(dtype) ? DType::kFloat64 : dtype; }

// Magnitudes on the CPU, in float64, from which bounds on errors are worked out. They broadcast.
class Sizes {
 public:
  Sizes(double size);  // NOLINT(google-explicit-constructor): bounds mix these freely
  // The absolute values. An undefined tensor stays undefined in tensor(), and else counts as 0.
  explicit Sizes(const Tensor& tensor);

  const Tensor& tensor() const { return tensor_; }
  Sizes each(FunctionRef<double(double)> function) const;
  // Reduced axes stay, with size 1.
  Sizes reduced(Reduction reduction, uint32_t axes = ~0U) const;

  friend Sizes operator+(const Sizes& a, const Sizes& b);
  friend Sizes operator*(const Sizes& a, const Sizes& b);

 private:
  Tensor tensor_;
};

inline Tensor magnitudes(const Tensor& tensor) { return Sizes(tensor).tensor(); }
// |a - b|
Sizes distance(const Tensor& a, const Tensor& b);

// An element may be off by `absolute`, plus `relative` times its size. An absolute bound so large
// that the terms behind it may have overflowed also allows NaN and infinities.
struct Tolerance {
  double relative = 0;
  Sizes absolute = 0;
};

// The gap between 1 and the next number of a floating dtype, and 0 for any other.
double epsilon_of(DType dtype);
double largest_of(DType dtype);
double least_normal_of(DType dtype);

// For sums, in any order, of `count` terms whose magnitudes add up to `total`. They are taken in
// the compute type of `dtype`.
Tolerance of_sums(DType dtype, int64_t count, const Sizes& total);
// For a pointwise formula. `first` is its first input, on the CPU.
Tolerance of_formula(Formula formula, DType compute, const MapInput& first);
// The whole error that a tolerance allows in these results.
Sizes allowance(const Tolerance& tolerance, const Tensor& results);

class CrossCheck {
 public:
  CrossCheck(Backend& device, std::string kernel);

  // A copy on the CPU with the same strides. The input is listed if the check fails.
  Tensor input(const char* name, const Tensor& tensor);

  // `actual` is on the device and `expected` on the CPU. Integers must always be equal.
  void expect_equal(const char* name, const Tensor& actual, const Tensor& expected) const;
  void expect_near(const char* name, const Tensor& actual, const Tensor& expected,
                   const Tolerance& tolerance) const;

 private:
  void compare(const char* name, const Tensor& actual, const Tensor& expected,
               const Tolerance* tolerance) const;

  Backend& device_;
  std::string kernel_;
  std::string inputs_;
};

// A copy on the CPU with the same strides. It uses no kernel, as the kernels are under test.
Tensor mirror(const Tensor& tensor);

}  // namespace tn::verify
