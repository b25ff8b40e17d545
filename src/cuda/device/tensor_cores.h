// Products and convolutions on tensor cores, in float16, in bfloat16, and for float32 in TF32. Each
// of the six is a FastPath. A call that gives no tensor has done nothing, and is left to the
// caller.
#pragma once

#include "cuda/device/cudnn_convolutions.h"
#include "cuda/device/fast_path.h"
#include "cuda/device/lt_products.h"
#include "diagnostics/gpu_report.h"

namespace tn::cuda {

class TensorCores {
 public:
  TensorCores(Backend& backend, Context& context, Allocator& allocator, const Toolkit& toolkit,
              CudnnConvolutions& cudnn);

  bool can_multiply(DType dtype);
  bool can_convolve(DType dtype);

  // a b + bias, where the bias may be undefined. All have one dtype.
  Tensor multiply(const Tensor& a, const Tensor& b, const Tensor& bias);
  // The result is channels-last.
  Tensor convolve(const ConvolutionCall& call);

  // Proves every path that is still untried.
  std::vector<FastPathFinding> examine();

 private:
  struct Paths {
    explicit Paths(const std::string& arithmetic)
        : products(arithmetic + " products"), convolutions(arithmetic + " convolutions") {}

    FastPath products;
    FastPath convolutions;
  };

  Paths& paths_for(DType dtype);

  Backend& backend_;
  CudnnConvolutions& cudnn_;
  LtProducts lt_;
  Paths float16_{"float16"};
  Paths bfloat16_{"bfloat16"};
  Paths tf32_{"TF32"};
};

}  // namespace tn::cuda
