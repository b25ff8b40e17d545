// cuDNN's fused attention and its gradient, for 16-bit floats with no mask and no dropout.
#pragma once

#include <map>

#include "array/families/attend.h"
#include "cuda/device/context.h"
#include "cuda/device/cudnn_graph.h"

namespace tn::cuda {

// All that a plan depends on.
struct AttentionGeometry {
  // Nothing, if the terms are not for cuDNN.
  static std::optional<AttentionGeometry> of(const AttentionTerms& terms, bool is_gradient);
  auto operator<=>(const AttentionGeometry&) const = default;

  // Of the axes (batch, heads, steps, width) in memory.
  Dims order() const { return heads_are_interleaved ? Dims{0, 2, 1, 3} : Dims{0, 1, 2, 3}; }

  DType dtype;
  int64_t batch, heads, key_heads, steps, keys, width;
  // As they are when they come from one projection.
  bool heads_are_interleaved;
  bool is_gradient;
};

// Throws kUnsupported if cuDNN has no engine for it.
GraphPlan plan_attention(const Cudnn& cudnn, const GraphTarget& target,
                         const AttentionGeometry& geometry);

// Safe to use from any thread. A call that gives nothing has been declined or has failed.
class CudnnAttention {
 public:
  CudnnAttention(Context& context, const std::optional<Cudnn>& cudnn)
      : context_(context), cudnn_(cudnn) {}

  bool accepts(const AttentionGeometry& geometry);
  std::optional<Attended> forward(const AttentionTerms& terms);
  // It takes only normalisers that forward() has made.
  std::optional<AttentionGradients> backward(const family::AttendGrad& call);

 private:
  std::optional<GraphPlan>& plan_for(const AttentionGeometry& geometry);
  // The tensors are those of the plan, in its order.
  bool run(const AttentionGeometry& geometry, double scale, std::span<const Tensor> tensors);

  Context& context_;
  const std::optional<Cudnn>& cudnn_;
  std::recursive_mutex mutex_;  // a handle is for one thread at a time
  cudnn::Handle handle_ = nullptr;
  std::map<AttentionGeometry, std::optional<GraphPlan>> plans_;
  int64_t failures_ = 0;
};

}  // namespace tn::cuda
