// Batch normalisation, in whichever order of axes x has.
#include "array/families/normalize.h"
#include "array/compute.h"
#include "cuda/cuda_backend.h"
#include "cuda/device/plans.h"

namespace tn::cuda {
namespace {

const KernelFile kNormalizeFile("normalize", kFloatingTypes);

ChannelVector vector_of(const Tensor& tensor) {
  return tensor.defined() ? ChannelVector{tensor.data(), tensor.strides[0]} : ChannelVector{};
}

class Normalizer {
 public:
  Normalizer(Launcher& launcher, const Tensor& x, const NormTerms& norm)
      : launcher_(launcher), x_(in_order(x, stride_order(x))), axis_(norm.axis) {
    params_.x = x_.data();
    params_.count = x_.size();
    params_.inner = divisor(x_.shape[axis_] > 1 ? x_.strides[axis_] : x_.size());
    params_.channels = divisor(x_.shape[axis_]);
    params_.epsilon = norm.epsilon;
    params_.mean = vector_of(norm.mean);
    params_.variance = vector_of(norm.variance);
    params_.gamma = vector_of(norm.gamma);
    params_.beta = vector_of(norm.beta);
  }

  void find_moments(Normalized& result, const RunningAverages& running) {
    params_.mean = vector_of(result.mean = new_vector());
    params_.variance = vector_of(result.variance = new_vector());
    params_.running_mean = vector_of(running.mean);
    params_.running_variance = vector_of(running.variance);
    params_.momentum = running.momentum;
    fold("moments_lines", "moments_pieces");
  }

  Tensor forward() { return pass_over_elements("normalize_forward", x_); }

  NormalizationGradients backward(const Tensor& given_grad, bool from_batch, bool need_x) {
    const Tensor grad = in_order(given_grad, stride_order(x_));
    NormalizationGradients result{{}, new_vector(), new_vector()};
    params_.grad = grad.data();
    params_.grad_gamma = vector_of(result.gamma);
    params_.grad_beta = vector_of(result.beta);
    params_.from_batch = from_batch ? 1 : 0;
    fold("gradient_sums_lines", "gradient_sums_pieces");
    if (need_x) result.x = pass_over_elements("normalize_backward", grad);
    return result;
  }

 private:
  Program program() const { return kNormalizeFile.program(x_.dtype); }
  Tensor new_vector() const { return empty({x_.shape[axis_]}, x_.dtype, x_.backend()); }

  void fold(const char* lines_kernel, const char* pieces_kernel) {
    const uint32_t others = ~(1U << axis_);
    const Tensor states = plan_fold(params_.fold, x_, others, held_at_start(x_, others));
    launch_fold(launcher_, program(), lines_kernel, pieces_kernel, params_);
  }

  Tensor pass_over_elements(const char* kernel, const Tensor& also_read) {
    Tensor out = empty_like(x_);
    params_.out = out.data();
    const int lanes = kVectorBytes / size_of(x_.dtype);
    const bool has_vectors =
        params_.inner.value % lanes == 0 && is_vector_aligned(x_) && is_vector_aligned(also_read);
    params_.vectors = has_vectors ? params_.count / lanes : 0;
    launcher_.launch(program(), kernel, Grid::over(has_vectors ? params_.vectors : params_.count),
                     params_);
    return out;
  }

  Launcher& launcher_;
  Tensor x_;
  int axis_;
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

const Registration<run_normalize> kNormalizeKernel;
const Registration<run_normalize_grad> kNormalizeGradKernel;

}  // namespace
}  // namespace tn::cuda
