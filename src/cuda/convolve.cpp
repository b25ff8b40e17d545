// The three passes of convolution: on tensor cores and channels-last where the arithmetic allows
// it. Otherwise tensors are row-major, in which cuDNN has the most float32 algorithms, and without
// cuDNN images are unfolded for matrix products.
//
// The unfolded matrix is (channels * taps, images * positions), so one product for each group
// serves a whole run of images.
#include "array/families/convolve.h"
#include "array/compute.h"
#include "array/view.h"
#include "base/switches.h"
#include "cuda/cuda_backend.h"
#include "cuda/device/plans.h"

namespace tn::cuda {
namespace {

const KernelFile kUnfoldFile("unfold", kFloatingTypes);

// Unless one image alone needs more.
constexpr int64_t kMostUnfoldedBytes = int64_t{256} << 20;

class UnfoldedConvolution {
 public:
  UnfoldedConvolution(Launcher& launcher, Products& products, const ConvolutionTensors& tensors,
                      const Window& window)
      : launcher_(launcher),
        products_(products),
        tensors_(tensors),
        windows_(plan_windows(tensors.x.shape, tensors.y.shape, window)),
        weights_(
            reshaped(tensors.weight, {tensors.groups(), tensors.weight.shape[0] / tensors.groups(),
                                      tensors.weight.shape[1] * windows_.taps})) {}

  void run(ConvolutionPass pass) const {
    const int64_t batch = tensors_.x.shape[0];
    const int64_t rows = std::max(weights_.shape[1], weights_.shape[2]) * weights_.shape[0];
    const int64_t most_images = std::max<int64_t>(
        kMostUnfoldedBytes / size_of(weights_.dtype) / rows / windows_.positions, 1);
    for (int64_t first = 0; first < batch; first += most_images) {
      const int64_t images = std::min(most_images, batch - first);
      const Tensor x = view::narrow(tensors_.x, 0, first, images);
      const Tensor y = view::swap_axes(view::narrow(tensors_.y, 0, first, images), 0, 1);
      const Dims flat_y{weights_.shape[0], weights_.shape[1], images * windows_.positions};
      const Tensor columns = scratch({weights_.shape[0], weights_.shape[2], flat_y[2]});
      if (pass == ConvolutionPass::kGradX) {
        products_.multiply(columns, view::swap_axes(weights_, 1, 2), reshaped(y, flat_y), false);
        launch("fold_columns", x, columns, x.shape, windows_.pixels);
        continue;
      }
      launch("unfold_images", columns, x, x.shape, windows_.positions);
      if (pass == ConvolutionPass::kGradWeight) {
        products_.multiply(weights_, reshaped(y, flat_y), view::swap_axes(columns, 1, 2),
                           first > 0);
      } else {
        const Tensor product = scratch(flat_y);
        products_.multiply(product, weights_, columns, false);
        y.backend().copy(y, reshaped(product, y.shape));
      }
    }
  }

 private:
  Tensor scratch(const Dims& shape) const {
    return empty(shape, weights_.dtype, weights_.backend());
  }

  void launch(const char* kernel, const Tensor& out, const Tensor& in, const Dims& x_shape,
              int64_t threads_per_plane) const {
    const UnfoldParams params{
        out.data(), in.data(),           x_shape[0] * x_shape[1] * threads_per_plane,
        x_shape[0], divisor(x_shape[1]), windows_};
    launcher_.launch(kUnfoldFile.program(out.dtype), kernel, Grid::over(params.count), params);
  }

  Launcher& launcher_;
  Products& products_;
  const ConvolutionTensors& tensors_;
  Windows windows_;
  Tensor weights_;  // (groups, filters of a group, channels of a group * taps)
};

Tensor convolve_row_major(CudaBackend& device, const ConvolutionCall& call) {
  const Dims order = row_major_order(call.first.rank());
  Tensor result = empty(call.result_shape, call.first.dtype, device);
  // cuDNN's kernels may read 16 bytes at a time.
  const auto tensors = call.cast_as<ConvolutionTensors>(
      dense_and_aligned(call.first, order), dense_and_aligned(call.second, order), result);
  if (!device.cudnn().run(call.pass, tensors, call.window)) {
    UnfoldedConvolution(device.launcher(), device.products(), tensors, call.window).run(call.pass);
  }
  return result;
}

Tensor run_pass(CudaBackend& device, const ConvolutionCall& call, const Epilogue& epilogue) {
  const DType dtype = call.first.dtype;
  // An epilogue after a 16-bit result would round twice.
  if (is_16_bit_float(dtype) && !epilogue.bias.defined() && epilogue.is_only_bias()) {
    if (Tensor result = device.tensor_cores().convolve(call); result.defined()) return result;
  }
  const Tensor first = cast(call.first, compute_type(dtype));
  const Tensor second = cast(call.second, compute_type(dtype));
  const ConvolutionCall wide{call.pass, first, second, call.window, call.result_shape};
  Tensor result;
  // TF32 holds every 16-bit number exactly.
  if (is_16_bit_float(dtype) || (dtype == DType::kFloat32 && is_on(Switch::kTf32))) {
    result = device.tensor_cores().convolve(wide);
  }
  if (!result.defined()) result = convolve_row_major(device, wide);
  const auto widened = [&](const Tensor& term) {
    return term.defined() ? cast(term, result.dtype) : term;
  };
  apply_epilogue(result,
                 {widened(epilogue.bias), widened(epilogue.residual), epilogue.activation,
                  widened(epilogue.scale), widened(epilogue.shift)},
                 1);
  return cast(result, dtype);
}

Tensor run_convolve(CudaBackend& device, const family::Convolve& call) {
  return run_pass(device,
                  {ConvolutionPass::kForward, call.x, call.weight, call.window, call.y_shape},
                  call.epilogue);
}

Tensor run_convolve_grad_x(CudaBackend& device, const family::ConvolveGradX& call) {
  return run_pass(device,
                  {ConvolutionPass::kGradX, call.grad, call.weight, call.window, call.x_shape},
                  call.epilogue);
}

Tensor run_convolve_grad_weight(CudaBackend& device, const family::ConvolveGradWeight& call) {
  return run_pass(device,
                  {ConvolutionPass::kGradWeight, call.grad, call.x, call.window, call.weight_shape},
                  {});
}

template <class Family, auto kFirst, auto kSecond>
bool convolves_in_16_bits(CudaBackend& /*device*/, const Family& call) {
  return is_16_bit_float(call.dtype) && (call.*kFirst)->dtype == call.dtype &&
         (call.*kSecond)->dtype == call.dtype;
}

using family::Convolve;
using family::ConvolveGradWeight;
using family::ConvolveGradX;

const Registration<run_convolve> kConvolveKernel(
    {.needs_no_widening = convolves_in_16_bits<Convolve, &Convolve::x, &Convolve::weight>});
const Registration<run_convolve_grad_x> kConvolveGradXKernel(
    {.needs_no_widening =
         convolves_in_16_bits<ConvolveGradX, &ConvolveGradX::grad, &ConvolveGradX::weight>});
const Registration<run_convolve_grad_weight> kConvolveGradWeightKernel(
    {.needs_no_widening = convolves_in_16_bits<ConvolveGradWeight, &ConvolveGradWeight::grad,
                                               &ConvolveGradWeight::x>});

}  // namespace
}  // namespace tn::cuda
