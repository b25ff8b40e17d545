// Convolution by cuDNN, with a plan kept for each shape and pass.
#pragma once

#include <map>

#include "array/families/window.h"
#include "cuda/device/context.h"
#include "cuda/device/convolution_graph.h"
#include "cuda/device/workspace.h"

namespace tn::cuda {

class CudnnConvolutions {
 public:
  CudnnConvolutions(Context& context, Allocator& allocator, const std::optional<Cudnn>& cudnn)
      : context_(context), cudnn_(cudnn), workspace_(context, allocator) {}

  // Nothing runs before this. A cuDNN that cannot start on this card is turned off.
  void start();

  // On row-major tensors. False if cuDNN is absent, is off or declines, and so has done nothing.
  bool run(ConvolutionPass pass, const ConvolutionTensors& tensors, const Window& window);

  // Through the graph API of a usable cuDNN 9, where float32 may be multiplied as TF32. It gives a
  // channels-last result, or no tensor if cuDNN declines or fails.
  Tensor run_graph(const ConvolutionCall& call);

  bool is_usable() const { return is_usable_; }
  int64_t runs() const { return runs_; }
  // How many plans were given up because a call failed.
  int64_t failures() const { return failures_; }
  // Turns cuDNN off permanently, and logs a warning. `reason` is a whole clause.
  void turn_off(const std::string& reason);
  // Empty unless it was turned off.
  std::string reason_for_being_off();

 private:
  // More than any one network has. Past it all plans are dropped, as shapes then keep changing.
  static constexpr size_t kMostPlans = 4096;

  struct Algorithm {
    int number;
    size_t workspace;
  };
  struct Plan {
    std::optional<CudnnDescriptors> descriptors;
    std::vector<Algorithm> algorithms;  // the best first
  };

  Plan make_plan(ConvolutionPass pass, const ConvolutionGeometry& geometry) const;
  cudnn::Status execute(ConvolutionPass pass, const CudnnDescriptors& descriptors,
                        Algorithm algorithm, const ConvolutionTensors& tensors) const;
  std::optional<GraphPlan>& graph_plan(ConvolutionPass pass, const ConvolutionGeometry& geometry);
  bool has_room_for(size_t workspace);
  // Throws if the card itself has failed. Otherwise a fallback may overwrite the result.
  void note_failure(const std::string& reason, const ConvolutionTensors& tensors);

  Context& context_;
  const std::optional<Cudnn>& cudnn_;
  Workspace workspace_;
  std::atomic<int64_t> failures_{0};
  std::atomic<bool> is_usable_{false};
  std::atomic<int64_t> runs_{0};
  std::recursive_mutex mutex_;  // a handle is for one thread at a time
  std::string reason_for_being_off_;
  cudnn::Handle handle_ = nullptr;
  std::map<std::pair<ConvolutionPass, ConvolutionGeometry>, Plan> plans_;
  std::map<std::pair<ConvolutionPass, ConvolutionGeometry>, std::optional<GraphPlan>> graph_plans_;
};

}  // namespace tn::cuda
