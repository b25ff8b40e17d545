// A convolution as cuDNN is told of it. This needs neither a card nor a cuDNN handle.
#pragma once

#include <array>
#include <memory>

#include "array/families/window.h"
#include "array/tensor.h"
#include "cuda/device/libraries.h"

namespace tn::cuda {

// Of two or three spatial axes: one axis is given a second, of size 1. Unused entries are 0.
struct ConvolutionGeometry {
  using Shape = std::array<int, 5>;
  using PerAxis = std::array<int, 3>;

  // Nothing if a tensor has 2^31 elements or more, which cuDNN cannot count.
  static std::optional<ConvolutionGeometry> of(DType dtype, const Dims& x, const Dims& weight,
                                               const Dims& y, const Window& window, bool tf32);
  auto operator<=>(const ConvolutionGeometry&) const = default;

  Shape x;
  Shape weight;
  Shape y;
  PerAxis stride;
  PerAxis padding;
  PerAxis dilation;
  int rank;
  DType dtype;
  bool tf32;
};

class CudnnDescriptors {
 public:
  // Throws kUnsupported if cuDNN refuses them, or expects a result of another shape.
  CudnnDescriptors(const Cudnn& cudnn, const ConvolutionGeometry& geometry);

  cudnn::Images x() const { return x_.get(); }
  cudnn::Filters weight() const { return weight_.get(); }
  cudnn::Images y() const { return y_.get(); }
  cudnn::Convolution convolution() const { return convolution_.get(); }

 private:
  template <class Tag>
  using Owner = std::unique_ptr<Tag, cudnn::Status (*)(Tag*)>;

  Owner<cudnn::ImagesTag> x_;
  Owner<cudnn::FiltersTag> weight_;
  Owner<cudnn::ImagesTag> y_;
  Owner<cudnn::ConvolutionTag> convolution_;
};

}  // namespace tn::cuda
