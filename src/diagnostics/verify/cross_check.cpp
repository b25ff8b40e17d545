#include "diagnostics/verify/cross_check.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "array/compute.h"
#include "array/device_table.h"
#include "array/families/map.h"
#include "array/view.h"
#include "base/error.h"
#include "math/pointwise.h"

namespace tn::verify {
namespace {

// Row-major, in new storage.
Tensor laid_out(const Tensor& tensor, const Dims& shape, DType dtype) {
  Tensor out = empty(shape, dtype, cpu());
  cpu().copy(out, tensor);
  return out;
}

template <class Op>
Sizes combine(const Tensor& a, const Tensor& b) {
  const Dims shape =
      broadcast_shapes(a.defined() ? a.shape : Dims(), b.defined() ? b.shape : Dims());
  const Tensor out = empty(shape, DType::kFloat64, cpu());
  const MapInputs inputs{{a.defined() ? &a : nullptr}, {b.defined() ? &b : nullptr}};
  cpu().run(family::Map{{math::kNumberOf<Op>, math::kValuePart}, DType::kFloat64, out, inputs});
  return Sizes(out);
}

template <class... Ops>
bool is_one_of(Formula formula) {
  return ((formula.op == math::kNumberOf<Ops>) || ...);
}

Dims index_of(int64_t position, const Dims& shape) {
  Dims index = shape;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    index[axis] = position % shape[axis];
    position /= shape[axis];
  }
  return index;
}

// What rounding allows in the results of one dtype.
class Rounding {
 public:
  Rounding(DType dtype, double relative)
      : epsilon_(epsilon_of(dtype)),
        largest_(largest_of(dtype)),
        relative_(relative + epsilon_),
        floor_(std::max(kUnderflows * least_normal_of(compute_type(dtype)),
                        epsilon_ * least_normal_of(dtype))) {}

  double bound(double expected, double absolute) const {
    return absolute + relative_ * std::abs(expected) + floor_;
  }

  bool allows(double expected, double actual, double absolute) const {
    if (std::isfinite(actual) && std::isfinite(expected)) {
      return !(std::abs(actual - expected) > bound(expected, absolute));
    }
    if (!std::isfinite(actual) && !(absolute < epsilon_ * largest_)) return true;
    // One of the two may have just overflowed.
    return actual * expected > 0 &&
           std::min(std::abs(actual), std::abs(expected)) >= largest_ * (1 - relative_);
  }

 private:
  // Math functions may flush a subnormal result to 0, and a formula may then scale it.
  static constexpr double kUnderflows = 64;

  double epsilon_;
  double largest_;
  double relative_;
  double floor_;
};

struct Differences {
  void add(int64_t position, double excess) {
    if (std::isnan(excess)) excess = INFINITY;
    if (count++ > 0 && excess <= worst_excess) return;
    worst = position;
    worst_excess = excess;
  }

  int64_t count = 0;
  int64_t worst = 0;
  double worst_excess = 0;
};

}  // namespace

Backend& cpu() { return backend_for(Device::cpu()); }

Tensor widened(const Tensor& tensor) {
  return tensor.defined() && is_floating(tensor.dtype) ? cast(tensor, DType::kFloat64) : tensor;
}

Tensor mirror(const Tensor& tensor) {
  if (!tensor.defined()) return {};
  if (tensor.size() == 0) return empty(tensor.shape, tensor.dtype, cpu());
  int64_t before = 0;
  int64_t after = 0;
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    const int64_t reach = (tensor.shape[axis] - 1) * tensor.strides[axis];
    (reach < 0 ? before : after) += std::abs(reach);
  }
  Tensor block = tensor;
  block.offset -= before;
  block.shape = Dims{before + after + 1};
  block.strides = Dims{1};
  Tensor copy = empty(block.shape, tensor.dtype, cpu());
  tensor.backend().download(copy.data(), block);
  copy.offset = before;
  copy.shape = tensor.shape;
  copy.strides = tensor.strides;
  return copy;
}

Sizes::Sizes(double size) : tensor_(full({}, std::abs(size), DType::kFloat64, cpu())) {}

Sizes::Sizes(const Tensor& tensor) {
  if (!tensor.defined()) return;
  tensor_ = laid_out(tensor, tensor.shape, DType::kFloat64);
  for (double& value : std::span(tensor_.data<double>(), tensor_.size())) value = std::abs(value);
}

Sizes Sizes::each(FunctionRef<double(double)> function) const {
  Sizes result(tensor_);
  for (double& value : std::span(result.tensor_.data<double>(), tensor_.size())) {
    value = function(value);
  }
  return result;
}

Sizes Sizes::reduced(Reduction reduction, uint32_t axes) const {
  return Sizes(tn::reduce(reduction, tensor_, axes & ((1U << tensor_.rank()) - 1)));
}

Sizes operator+(const Sizes& a, const Sizes& b) { return combine<math::Add>(a.tensor_, b.tensor_); }

Sizes operator*(const Sizes& a, const Sizes& b) {
  return combine<math::Multiply>(a.tensor_, b.tensor_);
}

Sizes distance(const Tensor& a, const Tensor& b) { return combine<math::Subtract>(a, b); }

double epsilon_of(DType dtype) {
  if (dtype == DType::kFloat16) return 0x1p-10;
  if (dtype == DType::kBfloat16) return 0x1p-7;
  if (dtype == DType::kFloat32) return std::numeric_limits<float>::epsilon();
  return dtype == DType::kFloat64 ? std::numeric_limits<double>::epsilon() : 0;
}

double largest_of(DType dtype) {
  if (dtype == DType::kFloat16) return 0x1.ffcp15;
  if (dtype == DType::kBfloat16) return 0x1.fep127;
  return dtype == DType::kFloat32 ? std::numeric_limits<float>::max()
                                  : std::numeric_limits<double>::max();
}

double least_normal_of(DType dtype) {
  if (dtype == DType::kFloat16) return 0x1p-14;
  return dtype == DType::kFloat64 ? std::numeric_limits<double>::min()
                                  : std::numeric_limits<float>::min();
}

// Errors of either sign grow with the root of the count, until a device splits the sum to fill its
// cores. Equal terms all round the same way, so their sum drifts in step with the count.
Tolerance of_sums(DType dtype, int64_t count, const Sizes& total) {
  constexpr double kLeastRoundings = 16;
  constexpr double kMostRoundings = 512;
  constexpr double kMostDrift = 0.01;
  const double epsilon = epsilon_of(compute_type(dtype));
  const auto terms = static_cast<double>(count);
  const double roundings = std::min(kLeastRoundings + 2 * std::sqrt(terms), kMostRoundings);
  return {std::min(terms * epsilon / 2, kMostDrift), total * (roundings * epsilon)};
}

Tolerance of_formula(Formula formula, DType compute, const MapInput& first) {
  const double relative = kFormulaRoundings * epsilon_of(compute);
  // Near its zeros, the error of such a function is relative to 1, or to the gradient it scales.
  const double near_zeros = kArithmeticRoundings * epsilon_of(compute);
  if (formula.part == math::kValuePart) {
    return {relative, is_one_of<math::Sin, math::Cos, math::Gammaln>(formula) ? near_zeros : 0};
  }
  const Sizes grad = first.tensor != nullptr ? Sizes(*first.tensor) : Sizes(first.constant.real());
  const bool cancels =
      is_one_of<math::Sin, math::Cos, math::Tanh, math::Gelu, math::Gammaln>(formula);
  return {relative, grad * (cancels ? near_zeros : least_normal_of(compute))};
}

Sizes allowance(const Tolerance& tolerance, const Tensor& results) {
  return tolerance.absolute + Sizes(results) * tolerance.relative;
}

CrossCheck::CrossCheck(Backend& device, std::string kernel)
    : device_(device), kernel_(std::move(kernel)) {}

Tensor CrossCheck::input(const char* name, const Tensor& tensor) {
  if (tensor.defined()) inputs_ += text(inputs_.empty() ? " of " : ", ", name, " ", tensor);
  return mirror(tensor);
}

void CrossCheck::expect_equal(const char* name, const Tensor& actual,
                              const Tensor& expected) const {
  compare(name, actual, cast(expected, actual.dtype), nullptr);
}

void CrossCheck::expect_near(const char* name, const Tensor& actual, const Tensor& expected,
                             const Tolerance& tolerance) const {
  compare(name, actual, expected, is_floating(actual.dtype) ? &tolerance : nullptr);
}

void CrossCheck::compare(const char* name, const Tensor& actual, const Tensor& expected,
                         const Tolerance* tolerance) const {
  if (is_complex(actual.dtype)) {
    return compare(name, view::as_real(actual), view::as_real(expected), tolerance);
  }
  device_.synchronize();
  const bool is_real = is_floating(actual.dtype);
  const DType common = is_real ? DType::kFloat64 : DType::kInt64;
  const Tensor got = laid_out(mirror(actual), actual.shape, common);
  const Tensor wanted = laid_out(expected, actual.shape, common);
  const Tensor slack = tolerance != nullptr
                           ? laid_out(tolerance->absolute.tensor(), actual.shape, common)
                           : Tensor();
  const Rounding rounding(actual.dtype, tolerance != nullptr ? tolerance->relative : 0);
  const auto at = [&](const Tensor& tensor, int64_t i) {
    return is_real ? Scalar(tensor.data<double>()[i]) : Scalar(tensor.data<int64_t>()[i]);
  };

  Differences differences;
  const int64_t size = actual.size();
  for (int64_t i = 0; i < size; ++i) {
    if (!is_real && got.data<int64_t>()[i] == wanted.data<int64_t>()[i]) continue;
    const double a = at(got, i).real();
    const double e = at(wanted, i).real();
    if (is_real && (a == e || (std::isnan(a) && std::isnan(e)))) continue;
    if (tolerance != nullptr && rounding.allows(e, a, slack.data<double>()[i])) continue;
    differences.add(i, std::abs(a - e));
  }
  if (differences.count == 0) return;

  const int64_t worst = differences.worst;
  std::string allowed;
  if (tolerance != nullptr && std::isfinite(differences.worst_excess)) {
    allowed = text(" (rounding explains a difference of ",
                   rounding.bound(at(wanted, worst).real(), slack.data<double>()[worst]), ")");
  }
  fail(ErrorKind::kDeviceFailure, device_.device(), " disagrees with the CPU in ", kernel_, inputs_,
       ": ", differences.count, " of ", size, " elements differ in ", name, ", ", actual,
       "; the worst is at ", index_of(worst, actual.shape), ": expected ", at(wanted, worst),
       ", actual ", at(got, worst), allowed);
}

}  // namespace tn::verify
