// Batch normalisation, in whichever order of axes x has.
#include "array/families/normalize.h"
#include "array/compute.h"
#include "cuda/cuda_backend.h"
#include "cuda/device/plans.h"

namespace tn::cuda {
namespace {

const KernelFile kNormalizeFile("normalize", kStoredFloats, kFoldForms);

ChannelVector vector_of(const Tensor& tensor) {
  return tensor.defined() ? ChannelVector{tensor.data(), tensor.strides[0]} : ChannelVector{};
}

class Normalizer {
 public:
  Normalizer(Launcher& launcher, const Tensor& x, const NormTerms& norm)
      : launcher_(launcher), x_(dense_and_aligned(x, stride_order(x))), axis_(norm.axis) {
    params_.x = x_.data();
    params_.count = x_.size();
    params_.inner = divisor(x_.shape[axis_] > 1 ? x_.strides[axis_] : x_.size());
    params_.channels = divisor(x_.shape[axis_]);
    params_.epsilon = norm.epsilon;
    params_.mean = widened(norm.mean);
    params_.variance = widened(norm.variance);
    params_.gamma = widened(norm.gamma);
    params_.beta = widened(norm.beta);
    form_ = vector_form(x_, others(), held_at_start(x_, others()));
  }

  void find_moments(Normalized& result, const RunningAverages& running) {
    params_.mean = vector_of(result.mean = new_vector());
    params_.variance = vector_of(result.variance = new_vector());
    params_.running_mean = vector_of(running.mean);
    params_.running_variance = vector_of(running.variance);
    params_.momentum = running.momentum;
    fold("moments_lines", "moments_pieces");
  }

  Tensor forward() { return pass_over_elements("normalize_forward"); }

  NormalizationGradients backward(const Tensor& given_grad, bool from_batch, bool need_x) {
    const Tensor grad = dense_and_aligned(given_grad, stride_order(x_));
    NormalizationGradients result{{}, new_vector(), new_vector()};
    params_.grad = grad.data();
    params_.grad_gamma = vector_of(result.gamma);
    params_.grad_beta = vector_of(result.beta);
    params_.from_batch = from_batch ? 1 : 0;
    fold("gradient_sums_lines", "gradient_sums_pieces");
    if (need_x) result.x = pass_over_elements("normalize_backward");
    return result;
  }

 private:
  Program program() const { return kNormalizeFile.program(x_.dtype, form_); }
  uint32_t others() const { return ~(1U << axis_); }
  Tensor new_vector() const {
    return empty({x_.shape[axis_]}, compute_type(x_.dtype), x_.backend());
  }

  ChannelVector widened(const Tensor& vector) {
    if (!vector.defined() || vector.dtype == compute_type(x_.dtype)) return vector_of(vector);
    return vector_of(widened_.emplace_back(cast(vector, compute_type(x_.dtype))));
  }

  // Spread evenly over a channel.
  void choose_pivot_samples() {
    const Walk<1>& along = params_.fold.along;
    const int64_t gap = std::max<int64_t>(along.count / kPivotSamples, 1);
    for (int sample = 0; sample < std::min<int64_t>(along.count, kPivotSamples); ++sample) {
      int64_t rest = sample * gap;
      for (int axis = 0; axis < along.rank; rest /= along.sizes[axis++].value) {
        params_.pivot_offsets[sample] += rest % along.sizes[axis].value * along.strides[axis][0];
      }
    }
  }

  void fold(const char* lines_kernel, const char* pieces_kernel) {
    const Tensor states = plan_fold(params_.fold, x_, others(), held_at_start(x_, others()), form_);
    choose_pivot_samples();
    launch_fold(launcher_, program(), lines_kernel, pieces_kernel, params_);
  }

  Tensor pass_over_elements(const char* kernel) {
    Tensor out = empty_like(x_);
    params_.out = out.data();
    const int lanes = form_ == kElements ? 1 : lanes_of(x_.dtype);
    launcher_.launch(program(), kernel, Grid::over(params_.count / lanes), params_);
    return out;
  }

  Launcher& launcher_;
  Tensor x_;
  int axis_;
  FoldForm form_ = kElements;
  std::vector<Tensor> widened_;
  NormalizeParams params_{};
};

Normalized run_normalize(CudaBackend& device, const family::Normalize& call) {
  Normalizer normalizer(device.launcher(), call.x, call.terms);
  Normalized result;
  if (call.from_batch()) normalizer.find_moments(result, call.running);
  result.y = normalizer.forward();
  return result;
}

NormalizationGradients run_normalize_grad(CudaBackend& device, const family::NormalizeGrad& call) {
  return Normalizer(device.launcher(), call.x, call.terms)
      .backward(call.grad, call.from_batch, call.need_x);
}

// The running averages are written, so they cannot be given as copies.
bool normalizes_in_16_bits(CudaBackend& /*device*/, const family::Normalize& call) {
  const auto is_wide = [](const Tensor& running) {
    return !running.defined() || running.dtype == DType::kFloat32;
  };
  return is_16_bit_float(call.dtype) && call.x->dtype == call.dtype && is_wide(call.running.mean) &&
         is_wide(call.running.variance);
}

bool normalizes_grad_in_16_bits(CudaBackend& /*device*/, const family::NormalizeGrad& call) {
  return is_16_bit_float(call.dtype) && call.x->dtype == call.dtype &&
         call.grad->dtype == call.dtype;
}

const Registration<run_normalize> kNormalizeKernel({.needs_no_widening = normalizes_in_16_bits});
const Registration<run_normalize_grad> kNormalizeGradKernel(
    {.needs_no_widening = normalizes_grad_in_16_bits});

}  // namespace
}  // namespace tn::cuda
