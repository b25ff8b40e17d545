#include "cuda/device/tensor_cores.h"

#include "base/switches.h"
#include "diagnostics/known_answers.h"

namespace tn::cuda {
namespace {

constexpr std::array kTensorCoreTypes{DType::kFloat16, DType::kBfloat16, DType::kFloat32};

Tensor required(Tensor result) {
  if (!result.defined()) fail(ErrorKind::kUnsupported, "the library declined or failed the call");
  return result;
}

}  // namespace

TensorCores::TensorCores(Backend& backend, Context& context, Allocator& allocator,
                         const Toolkit& toolkit, CudnnConvolutions& cudnn)
    : backend_(backend), cudnn_(cudnn), lt_(context, allocator, toolkit.cublas.lt) {
  for (const DType dtype : kTensorCoreTypes) {
    Paths& paths = paths_for(dtype);
    const auto rule_out_both = [&](const std::string& reason) {
      paths.products.rule_out(reason);
      paths.convolutions.rule_out(reason);
    };
    if (!toolkit.cublas.lt) paths.products.rule_out("no usable cuBLASLt");
    if (!toolkit.cudnn || toolkit.cudnn->version.major < 9)
      paths.convolutions.rule_out("no cuDNN 9");
    if (context.card().architecture < (dtype == DType::kFloat16 ? 70 : 80)) {
      rule_out_both("not on this card");
    }
    if (environment("TENON_TENSOR_CORES") == "0") rule_out_both("TENON_TENSOR_CORES is 0");
  }
}

TensorCores::Paths& TensorCores::paths_for(DType dtype) {
  if (dtype == DType::kFloat32) return tf32_;
  return dtype == DType::kFloat16 ? float16_ : bfloat16_;
}

bool TensorCores::can_multiply(DType dtype) {
  return paths_for(dtype).products.is_proven(backend_, [&] {
    check_fast_product(backend_, dtype, [&](const Tensor& a, const Tensor& b, const Tensor& bias) {
      return required(lt_.multiply(a, b, bias));
    });
  });
}

bool TensorCores::can_convolve(DType dtype) {
  if (!cudnn_.is_usable() || !is_on(Switch::kCudnn)) return false;
  return paths_for(dtype).convolutions.is_proven(backend_, [&] {
    const auto run = [&](ConvolutionPass pass) {
      return [this, pass](const Tensor& first, const Tensor& second, const Window& window,
                          const Dims& shape) {
        return required(cudnn_.run_graph({pass, first, second, window, shape}));
      };
    };
    check_fast_convolution(backend_, dtype, run(ConvolutionPass::kForward),
                           run(ConvolutionPass::kGradX), run(ConvolutionPass::kGradWeight));
  });
}

Tensor TensorCores::multiply(const Tensor& a, const Tensor& b, const Tensor& bias) {
  return can_multiply(a.dtype) ? lt_.multiply(a, b, bias) : Tensor();
}

Tensor TensorCores::convolve(const ConvolutionCall& call) {
  return can_convolve(call.first.dtype) ? cudnn_.run_graph(call) : Tensor();
}

std::vector<FastPathFinding> TensorCores::examine() {
  std::vector<FastPathFinding> findings;
  const bool has_cudnn = cudnn_.is_usable() && is_on(Switch::kCudnn);
  for (const DType dtype : kTensorCoreTypes) {
    try {
      can_multiply(dtype);
      can_convolve(dtype);
    } catch (const Error&) {
      // The paths stay untried, and a card that has failed is reported by itself.
    }
    Paths& paths = paths_for(dtype);
    findings.push_back({paths.products.name(), paths.products.status()});
    findings.push_back({paths.convolutions.name(),
                        has_cudnn ? paths.convolutions.status() : "unavailable: no cuDNN 9"});
  }
  return findings;
}

}  // namespace tn::cuda
