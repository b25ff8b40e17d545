// Products and convolutions on tensor cores, in float16, in bfloat16, and for float32 in TF32, and
// attention in the first two. Each is a FastPath. A call that gives no tensor has done nothing, and
// is left to the caller.
#pragma once

#include "cuda/device/cudnn_attention.h"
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
  std::optional<Attended> attend(const AttentionTerms& terms);
  std::optional<AttentionGradients> attend_grad(const family::AttendGrad& call);

  // Proves every path that is still untried.
  std::vector<FastPathFinding> examine();

 private:
  struct Paths {
    explicit Paths(const std::string& arithmetic)
        : products(arithmetic + " products"),
          convolutions(arithmetic + " convolutions"),
          attention(arithmetic + " attention layers"),
          attention_gradients(arithmetic + " attention gradients") {}

    FastPath products;
    FastPath convolutions;
    FastPath attention;
    FastPath attention_gradients;
  };

  Paths& paths_for(DType dtype);
  bool can_attend(DType dtype, bool is_gradient);

  Backend& backend_;
  CudnnConvolutions& cudnn_;
  LtProducts lt_;
  CudnnAttention attention_;
  Paths float16_{"float16"};
  Paths bfloat16_{"bfloat16"};
  Paths tf32_{"TF32"};
};

}  // namespace tn::cuda
