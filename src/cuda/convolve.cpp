// The three passes of convolution: by cuDNN, or else as matrix products over unfolded images.
//
// The unfolded matrix is (channels * taps, images * positions), so one product for each group
// serves a whole run of images. Tensors are row-major, in which cuDNN has the most float32
// algorithms.
#include "array/families/convolve.h"
#include "array/compute.h"
#include "array/view.h"
#include "cuda/cuda_backend.h"
#include "cuda/device/plans.h"

namespace tn::cuda {
namespace {

const KernelFile kUnfoldFile("unfold", kFloatingTypes);

// Unless one image alone needs more.
constexpr int64_t kMostUnfoldedBytes = int64_t{256} << 20;

// cuDNN's kernels may read 16 bytes at a time.
Tensor packed(const Tensor& tensor) {
  Tensor dense = row_major(tensor);
  return is_vector_aligned(dense) ? dense : clone(dense);
}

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

void run_pass(CudaBackend& device, ConvolutionPass pass, const ConvolutionTensors& tensors,
              const Window& window) {
  if (device.cudnn().run(pass, tensors, window)) return;
  UnfoldedConvolution(device.launcher(), device.products(), tensors, window).run(pass);
}

Tensor run_convolve(CudaBackend& device, const family::Convolve& call) {
  Tensor y = empty(call.y_shape, call.x->dtype, device);
  run_pass(device, ConvolutionPass::kForward, {packed(call.x), packed(call.weight), y},
           call.window);
  apply_epilogue(y, call.epilogue, 1);
  return y;
}

Tensor run_convolve_grad_x(CudaBackend& device, const family::ConvolveGradX& call) {
  Tensor out = empty(call.x_shape, call.grad->dtype, device);
  run_pass(device, ConvolutionPass::kGradX, {out, packed(call.weight), packed(call.grad)},
           call.window);
  apply_epilogue(out, call.epilogue, 1);
  return out;
}

Tensor run_convolve_grad_weight(CudaBackend& device, const family::ConvolveGradWeight& call) {
  Tensor out = empty(call.weight_shape, call.grad->dtype, device);
  run_pass(device, ConvolutionPass::kGradWeight, {packed(call.x), out, packed(call.grad)},
           call.window);
  return out;
}

const Registration<run_convolve> kConvolveKernel;
const Registration<run_convolve_grad_x> kConvolveGradXKernel;
const Registration<run_convolve_grad_weight> kConvolveGradWeightKernel;

}  // namespace
}  // namespace tn::cuda
