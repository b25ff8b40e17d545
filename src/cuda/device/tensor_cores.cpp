#include "cuda/device/tensor_cores.h"

#include "base/switches.h"
#include "diagnostics/known_answers.h"

namespace tn::cuda {
namespace {

constexpr std::array kTensorCoreTypes{DType::kFloat16, DType::kBfloat16, DType::kFloat32};

constexpr Version kFirstWithAttention{9, 13};

template <class Result>
Result required(std::optional<Result> result) {
  if (!result) fail(ErrorKind::kUnsupported, "the library failed the call");
  return std::move(*result);
}

Tensor required(Tensor result) {
  if (!result.defined()) fail(ErrorKind::kUnsupported, "the library declined or failed the call");
  return result;
}

}  // namespace

TensorCores::TensorCores(Backend& backend, Context& context, Allocator& allocator,
                         const Toolkit& toolkit, CudnnConvolutions& cudnn)
    : backend_(backend),
      cudnn_(cudnn),
      lt_(context, allocator, toolkit.cublas.lt),
      attention_(context, toolkit.cudnn) {
  for (const DType dtype : kTensorCoreTypes) {
    Paths& paths = paths_for(dtype);
    const auto rule_out_attention = [&](const std::string& reason) {
      paths.attention.rule_out(reason);
      paths.attention_gradients.rule_out(reason);
    };
    const auto rule_out_all = [&](const std::string& reason) {
      rule_out_attention(reason);
      paths.products.rule_out(reason);
      paths.convolutions.rule_out(reason);
    };
    if (!toolkit.cublas.lt) paths.products.rule_out("no usable cuBLASLt");
    if (!toolkit.cudnn || toolkit.cudnn->version.major < 9)
      paths.convolutions.rule_out("no cuDNN 9");
    if (!toolkit.cudnn || toolkit.cudnn->version < kFirstWithAttention)
      rule_out_attention("no cuDNN 9.13");
    // cuDNN adds up the gradient of the queries in no fixed order, though its engines do not say
    // so.
    if (environment("TENON_UNORDERED_SUMS") != "1")
      paths.attention_gradients.rule_out("TENON_UNORDERED_SUMS is not 1");
    if (context.card().architecture < 80) rule_out_attention("not on this card");
    if (context.card().architecture < (dtype == DType::kFloat16 ? 70 : 80)) {
      rule_out_all("not on this card");
    }
    if (environment("TENON_TENSOR_CORES") == "0") rule_out_all("TENON_TENSOR_CORES is 0");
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

bool TensorCores::can_attend(DType dtype, bool is_gradient) {
  if (!cudnn_.is_usable() || !is_on(Switch::kCudnn)) return false;
  if (is_gradient && !can_attend(dtype, false)) return false;
  FastPath& path = is_gradient ? paths_for(dtype).attention_gradients : paths_for(dtype).attention;
  const auto [batch, heads, key_heads, steps, width] = kAttentionTrial;
  // Which graphs it takes differs from one release and card to the next.
  if (path.is_untried() && !attention_.accepts({dtype, batch, heads, key_heads, steps, steps, width,
                                                true, is_gradient})) {
    path.rule_out("cuDNN declines the graph");
  }
  return path.is_proven(backend_, [&] {
    const auto forward = [&](const AttentionTerms& terms) {
      return required(attention_.forward(terms));
    };
    const auto backward = [&](const family::AttendGrad& call) {
      return required(attention_.backward(call));
    };
    if (is_gradient) return check_fast_attention_gradient(backend_, dtype, forward, backward);
    check_fast_attention(backend_, dtype, forward);
  });
}

std::optional<Attended> TensorCores::attend(const AttentionTerms& terms) {
  if (!AttentionGeometry::of(terms, false) || !can_attend(terms.queries->dtype, false))
    return std::nullopt;
  return attention_.forward(terms);
}

std::optional<AttentionGradients> TensorCores::attend_grad(const family::AttendGrad& call) {
  if (!AttentionGeometry::of(call.terms, true) || !can_attend(call.terms.queries->dtype, true))
    return std::nullopt;
  return attention_.backward(call);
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
      if (dtype != DType::kFloat32) can_attend(dtype, true);
    } catch (const Error&) {
      // The paths stay untried, and a card that has failed is reported by itself.
    }
    Paths& paths = paths_for(dtype);
    findings.push_back({paths.products.name(), paths.products.status()});
    findings.push_back({paths.convolutions.name(),
                        has_cudnn ? paths.convolutions.status() : "unavailable: no cuDNN 9"});
    if (dtype == DType::kFloat32) continue;
    const std::string forward = has_cudnn ? paths.attention.status() : "unavailable: no cuDNN 9";
    findings.push_back({paths.attention.name(), forward});
    // The gradient needs what the forward pass saves.
    findings.push_back({paths.attention_gradients.name(),
                        forward == "on" ? paths.attention_gradients.status() : forward});
  }
  return findings;
}

}  // namespace tn::cuda
