// One pass of a channels-last convolution, planned through cuDNN's graph API.
#pragma once

#include <forward_list>

#include "cuda/device/convolution.h"
#include "cuda/device/cudnn_descriptors.h"

namespace tn::cuda {

// Its calls throw kUnsupported if cuDNN refuses.
class GraphDescriptor {
 public:
  GraphDescriptor(const Cudnn& cudnn, int kind);

  cudnn::Descriptor get() const { return owner_.get(); }
  void set(int attribute, int type, int64_t count, const void* values) const;
  template <class Value>
  void set(int attribute, int type, Value value) const {
    set(attribute, type, 1, &value);
  }
  // Gives how many values there are.
  int64_t read(int attribute, int type, int64_t room, void* values) const;
  void finalize() const;

 private:
  void check(cudnn::Status status) const;

  const Cudnn* cudnn_;
  std::unique_ptr<void, cudnn::Status (*)(void*)> owner_;
};

// What to plan for: a card by its handle or, where there is none, a description of one.
struct GraphTarget {
  cudnn::Handle handle = nullptr;
  cudnn::Descriptor device = nullptr;
  size_t most_workspace = 0;
};

class GraphPlan {
 public:
  // Takes cuDNN's first choice among the engines that are deterministic, sum the products directly
  // in float32, and need no compiling. Throws kUnsupported if there is none. Nothing is timed, so
  // the choice is the same in every run.
  GraphPlan(const Cudnn& cudnn, const GraphTarget& target, ConvolutionPass pass,
            const ConvolutionGeometry& geometry);

  size_t workspace() const { return workspace_; }
  // What cuDNN says of the engine's arithmetic.
  bool has_note(int note) const { return (notes_ >> note & 1) != 0; }

  // The tensors are channels-last and aligned to 16 bytes. Throws kUnsupported if the call fails.
  void execute(cudnn::Handle handle, const ConvolutionTensors& tensors, void* workspace) const;

 private:
  cudnn::Descriptor keep(GraphDescriptor descriptor);
  cudnn::Descriptor describe_tensor(const ConvolutionGeometry& geometry,
                                    const ConvolutionGeometry::Shape& shape, int64_t id);
  cudnn::Descriptor describe_window(const ConvolutionGeometry& geometry);
  cudnn::Descriptor describe_operation(ConvolutionPass pass, const ConvolutionGeometry& geometry);
  bool choose(const GraphTarget& target, cudnn::Descriptor graph, int mode);
  bool adopt(const GraphTarget& target, GraphDescriptor& configuration);

  const Cudnn* cudnn_;
  // Each may point to earlier ones, so the last made, which is the plan, is in front and goes
  // first.
  std::forward_list<GraphDescriptor> parts_;
  size_t workspace_ = 0;
  uint64_t notes_ = 0;
};

}  // namespace tn::cuda
