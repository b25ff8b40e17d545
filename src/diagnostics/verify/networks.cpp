// Verifies pooling, normalisation and softmax. The CPU works in float64, and a second run on the
// inputs' magnitudes tells how much each result may have lost to cancellation.
#include <cmath>

#include "array/compute.h"
#include "array/families/normalize.h"
#include "array/families/pool.h"
#include "array/families/softmax.h"
#include "diagnostics/verify/cross_check.h"
#include "diagnostics/verify/verify.h"

namespace tn::verify {
namespace {

constexpr double kNormalizationRoundings = 16;

// Converts between vectors with an element for each channel, and tensors that broadcast to x.
class Channels {
 public:
  Channels(const Tensor& x, int axis)
      : others_(~(1U << axis)), length_{x.shape[axis]}, count_(x.size() / x.shape[axis]) {
    for (int i = 0; i < x.rank(); ++i) shape_.push_back(i == axis ? x.shape[axis] : 1);
  }

  int64_t count() const { return count_; }
  double share() const { return 1 / static_cast<double>(count_); }
  Sizes spread(const Tensor& vector, double otherwise = 0) const {
    return vector.defined() ? Sizes(reshaped(vector, shape_)) : Sizes(otherwise);
  }
  Sizes totals(const Sizes& sizes) const {
    return Sizes(reshaped(sizes.reduced(Reduction::kSum, others_).tensor(), length_));
  }
  Sizes inverse_deviation(const NormTerms& norm) const {
    return spread(norm.variance).each([&](double v) { return 1 / std::sqrt(v + norm.epsilon); });
  }

 private:
  uint32_t others_;
  Dims length_;
  int64_t count_;
  Dims shape_;
};

// A normalisation's vectors, on the CPU and in float64.
struct MirroredTerms {
  MirroredTerms(CrossCheck& check, const NormTerms& given)
      : mean(widened(check.input("mean", given.mean))),
        variance(widened(check.input("variance", given.variance))),
        gamma(widened(check.input("gamma", given.gamma))),
        beta(widened(check.input("beta", given.beta))),
        terms{given.axis, given.epsilon, mean, variance, gamma, beta} {}
  MirroredTerms(const MirroredTerms&) = delete;

  Tensor mean;
  Tensor variance;
  Tensor gamma;
  Tensor beta;
  NormTerms terms;
};

Tensor check_pool(Backend& device, const family::Pool& call) {
  CrossCheck check(device, "pooling");
  const Tensor x = widened(check.input("x", call.x));
  const Tensor expected =
      cpu().run(family::Pool{call.pooling, x, call.window, call.y_shape, DType::kFloat64});
  Tensor y = device.run(call);
  if (call.pooling == Pooling::kMax) {
    check.expect_equal(kResult, y, expected);
  } else {
    const Sizes total(
        cpu().run(family::Pool{call.pooling, magnitudes(x), call.window, call.y_shape}));
    check.expect_near(kResult, y, expected,
                      of_sums(y.dtype, element_count(call.window.size), total));
  }
  return y;
}

Tensor check_pool_grad(Backend& device, const family::PoolGrad& call) {
  CrossCheck check(device, "pooling");
  const Tensor grad = check.input("grad", call.grad);
  const Tensor x = check.input("x", call.x);
  const Tensor y = mirror(call.y);
  Tensor result = device.run(call);
  const auto spread = [&](const Tensor& seed) {
    return cpu().run(
        family::PoolGrad{call.pooling, seed, x, y, call.window, call.x_shape, DType::kFloat64});
  };
  check.expect_near(
      kGradientOfX, result, spread(grad),
      of_sums(result.dtype, element_count(call.window.size), Sizes(spread(magnitudes(grad)))));
  return result;
}

Normalized check_normalize(Backend& device, const family::Normalize& call) {
  CrossCheck check(device, "normalisation");
  const Tensor batch = widened(check.input("x", call.x));
  MirroredTerms on_cpu(check, call.terms);
  const Tensor running_mean = widened(mirror(call.running.mean));
  const Tensor running_variance = widened(mirror(call.running.variance));
  Normalized result = device.run(call);
  const Channels channels(batch, call.terms.axis);
  const double slack = kNormalizationRoundings * epsilon_of(compute_type(call.dtype));

  if (call.from_batch()) {
    const Sizes old_mean(running_mean);
    const Sizes old_variance(running_variance);
    const Normalized expected =
        cpu().run(family::Normalize{batch,
                                    on_cpu.terms,
                                    {running_mean, running_variance, call.running.momentum},
                                    DType::kFloat64});
    const Sizes deviation = Sizes(expected.variance).each([](double v) { return std::sqrt(v); });
    const Tolerance of_mean = of_sums(call.dtype, channels.count(),
                                      channels.totals(Sizes(batch)) * channels.share() + deviation);
    // Each deviation from the mean is off by as much as the mean is.
    const Sizes shift = allowance(of_mean, expected.mean);
    const Tolerance of_variance{of_mean.relative,
                                shift * (shift + deviation * 2) + Sizes(expected.variance) * slack};
    check.expect_near("the batch's mean", result.mean, expected.mean, of_mean);
    check.expect_near("the batch's variance", result.variance, expected.variance, of_variance);
    if (running_mean.defined()) {
      check.expect_near("the running mean", call.running.mean, running_mean,
                        {slack, shift + old_mean * slack});
    }
    if (running_variance.defined()) {
      check.expect_near(
          "the running variance", call.running.variance, running_variance,
          {slack, allowance(of_variance, expected.variance) * 2 + old_variance * slack});
    }
    // From here on both sides use the device's moments, as a small variance magnifies their error.
    on_cpu.mean = widened(mirror(result.mean));
    on_cpu.variance = widened(mirror(result.variance));
  }
  const Sizes terms = (Sizes(batch) + channels.spread(on_cpu.mean)) *
                          channels.inverse_deviation(on_cpu.terms) *
                          channels.spread(on_cpu.gamma, 1) +
                      channels.spread(on_cpu.beta);
  check.expect_near(kResult, result.y,
                    cpu().run(family::Normalize{batch, on_cpu.terms, {}, DType::kFloat64}).y,
                    {0, terms * slack});
  return result;
}

NormalizationGradients check_normalize_grad(Backend& device, const family::NormalizeGrad& call) {
  CrossCheck check(device, "normalisation");
  const Tensor seed = widened(check.input("grad", call.grad));
  const Tensor batch = widened(check.input("x", call.x));
  const MirroredTerms on_cpu(check, call.terms);
  const NormalizationGradients expected = cpu().run(family::NormalizeGrad{
      seed, batch, on_cpu.terms, call.from_batch, call.need_x, DType::kFloat64});
  NormalizationGradients result = device.run(call);

  const Channels channels(batch, call.terms.axis);
  const Sizes inverse = channels.inverse_deviation(on_cpu.terms);
  const Sizes normalized = (Sizes(batch) + channels.spread(on_cpu.mean)) * inverse;
  const Tolerance of_beta = of_sums(call.dtype, channels.count(), channels.totals(Sizes(seed)));
  const Tolerance of_gamma =
      of_sums(call.dtype, channels.count(), channels.totals(Sizes(seed) * normalized));
  check.expect_near("the gradient of beta", result.beta, expected.beta, of_beta);
  check.expect_near("the gradient of gamma", result.gamma, expected.gamma, of_gamma);
  if (!call.need_x) return result;

  Sizes error = Sizes(seed) * (kNormalizationRoundings * epsilon_of(compute_type(call.dtype)));
  if (call.from_batch) {
    error = error + (channels.spread(allowance(of_beta, expected.beta).tensor()) +
                     channels.spread(allowance(of_gamma, expected.gamma).tensor()) * normalized) *
                        channels.share();
  }
  check.expect_near(kGradientOfX, result.x, expected.x,
                    {0, error * inverse * channels.spread(on_cpu.gamma, 1)});
  return result;
}

Tensor check_softmax(Backend& device, const family::Softmax& call) {
  CrossCheck check(device, "a softmax");
  const Tensor expected = cpu().run(
      family::Softmax{check.input("x", call.x), call.axis, call.logarithm, DType::kFloat64});
  Tensor y = device.run(call);
  const DType compute = compute_type(call.dtype);
  Tolerance tolerance =
      of_sums(compute, y.shape[call.axis], call.logarithm ? Sizes(1) : Sizes(expected));
  // exp() turns the rounding of x - max into a relative error. That difference matters only while
  // its size is below the logarithm of the least number.
  tolerance.relative -= std::log(least_normal_of(compute)) * epsilon_of(compute);
  if (call.logarithm) tolerance.absolute = tolerance.absolute + tolerance.relative;
  check.expect_near(kResult, y, expected, tolerance);
  return y;
}

Tensor check_softmax_grad(Backend& device, const family::SoftmaxGrad& call) {
  CrossCheck check(device, "a softmax");
  const Tensor grad = check.input("grad", call.grad);
  const Tensor y = check.input("y", call.y);
  Tensor result = device.run(call);
  const uint32_t axis = 1U << call.axis;
  const Sizes sizes(grad);
  const Sizes shares =
      Sizes(y).each([&](double size) { return call.logarithm ? std::exp(-size) : size; });
  const Sizes terms = call.logarithm
                          ? sizes + shares * sizes.reduced(Reduction::kSum, axis)
                          : shares * (sizes + (sizes * shares).reduced(Reduction::kSum, axis));
  const Tolerance of_sum = of_sums(result.dtype, y.shape[call.axis], terms);
  const Tensor expected =
      cpu().run(family::SoftmaxGrad{grad, y, call.axis, call.logarithm, DType::kFloat64});
  // The sum is one term of the result, so its drift counts against the terms.
  check.expect_near(kGradientOfX, result, expected, {0, allowance(of_sum, terms.tensor())});
  return result;
}

const OwnCheck kPoolCheck(check_pool);
const OwnCheck kPoolGradCheck(check_pool_grad);
const OwnCheck kNormalizeCheck(check_normalize);
const OwnCheck kNormalizeGradCheck(check_normalize_grad);
const OwnCheck kSoftmaxCheck(check_softmax);
const OwnCheck kSoftmaxGradCheck(check_softmax_grad);

}  // namespace
}  // namespace tn::verify
