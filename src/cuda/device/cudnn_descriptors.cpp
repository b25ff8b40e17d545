#include "cuda/device/cudnn_descriptors.h"

#include <climits>

namespace tn::cuda {
namespace {

void check(const Cudnn& cudnn, cudnn::Status status, const char* call) {
  if (status == cudnn::kSuccess) return;
  fail(ErrorKind::kUnsupported, call, " gave ", cudnn.cudnnGetErrorString(status));
}

template <class Tag>
std::unique_ptr<Tag, cudnn::Status (*)(Tag*)> make(const Cudnn& cudnn,
                                                   cudnn::Status (*create)(Tag**),
                                                   cudnn::Status (*destroy)(Tag*)) {
  Tag* descriptor = nullptr;
  check(cudnn, create(&descriptor), "making a descriptor");
  return {descriptor, destroy};
}

// `filler` goes in at `place` if the convolution has one spatial axis.
template <class Array>
Array narrowed(Dims values, bool is_line, int place, int filler) {
  if (is_line) values.insert(place, filler);
  Array array{};
  for (int i = 0; i < values.size(); ++i) array[i] = static_cast<int>(values[i]);
  return array;
}

}  // namespace

std::optional<ConvolutionGeometry> ConvolutionGeometry::of(DType dtype, const Dims& x,
                                                           const Dims& weight, const Dims& y,
                                                           const Window& window, bool tf32) {
  if (std::max({element_count(x), element_count(weight), element_count(y)}) > INT_MAX) {
    return std::nullopt;
  }
  for (int axis = 0; axis < window.size.size(); ++axis) {
    if (x[2 + axis] + 2 * window.padding[axis] > INT_MAX) return std::nullopt;
  }
  const bool is_line = x.size() == 3;
  return ConvolutionGeometry{narrowed<Shape>(x, is_line, 2, 1),
                             narrowed<Shape>(weight, is_line, 2, 1),
                             narrowed<Shape>(y, is_line, 2, 1),
                             narrowed<PerAxis>(window.stride, is_line, 0, 1),
                             narrowed<PerAxis>(window.padding, is_line, 0, 0),
                             narrowed<PerAxis>(window.dilation, is_line, 0, 1),
                             std::max(x.size(), 4),
                             dtype,
                             tf32};
}

CudnnDescriptors::CudnnDescriptors(const Cudnn& cudnn, const ConvolutionGeometry& geometry)
    : x_(make(cudnn, cudnn.cudnnCreateTensorDescriptor, cudnn.cudnnDestroyTensorDescriptor)),
      weight_(make(cudnn, cudnn.cudnnCreateFilterDescriptor, cudnn.cudnnDestroyFilterDescriptor)),
      y_(make(cudnn, cudnn.cudnnCreateTensorDescriptor, cudnn.cudnnDestroyTensorDescriptor)),
      convolution_(make(cudnn, cudnn.cudnnCreateConvolutionDescriptor,
                        cudnn.cudnnDestroyConvolutionDescriptor)) {
  const int type = geometry.dtype == DType::kFloat64 ? cudnn::kDouble : cudnn::kFloat;
  const int rank = geometry.rank;
  const auto describe = [&](cudnn::Images images, const ConvolutionGeometry::Shape& shape) {
    ConvolutionGeometry::Shape strides{};
    strides[rank - 1] = 1;
    for (int axis = rank - 1; axis > 0; --axis) strides[axis - 1] = strides[axis] * shape[axis];
    check(cudnn, cudnn.cudnnSetTensorNdDescriptor(images, type, rank, shape.data(), strides.data()),
          "cudnnSetTensorNdDescriptor");
  };
  describe(x(), geometry.x);
  describe(y(), geometry.y);
  check(cudnn,
        cudnn.cudnnSetFilterNdDescriptor(weight(), type, cudnn::kRowMajor, rank,
                                         geometry.weight.data()),
        "cudnnSetFilterNdDescriptor");
  check(cudnn,
        cudnn.cudnnSetConvolutionNdDescriptor(convolution(), rank - 2, geometry.padding.data(),
                                              geometry.stride.data(), geometry.dilation.data(),
                                              cudnn::kCrossCorrelation, type),
        "cudnnSetConvolutionNdDescriptor");
  check(cudnn,
        cudnn.cudnnSetConvolutionGroupCount(convolution(), geometry.x[1] / geometry.weight[1]),
        "cudnnSetConvolutionGroupCount");
  // Left alone, cuDNN would use TF32.
  check(cudnn,
        cudnn.cudnnSetConvolutionMathType(
            convolution(), geometry.tf32 ? cudnn::kMathWithTf32 : cudnn::kMathWithoutTf32),
        "cudnnSetConvolutionMathType");

  ConvolutionGeometry::Shape expected{};
  check(cudnn,
        cudnn.cudnnGetConvolutionNdForwardOutputDim(convolution(), x(), weight(), rank,
                                                    expected.data()),
        "cudnnGetConvolutionNdForwardOutputDim");
  if (expected != geometry.y) fail(ErrorKind::kUnsupported, "it expects a result of another shape");
}

}  // namespace tn::cuda
