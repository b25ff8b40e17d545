// Graphs of one operation, planned through cuDNN's graph API.
#pragma once

#include <forward_list>

#include "base/function_ref.h"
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
  enum class Compiling { kForbidden, kAllowed };

  // `describe` gives the operation, whose parts it adds to the plan.
  //
  // This takes cuDNN's first choice among the engines that are deterministic and sum the products
  // directly in float32. It throws kUnsupported if there is none. Nothing is timed, so the choice
  // is the same in every run.
  GraphPlan(const Cudnn& cudnn, const GraphTarget& target, Compiling compiling,
            FunctionRef<GraphDescriptor(GraphPlan&)> describe);

  // These three are for `describe`. A tensor is dense in that order, and aligned to 16 bytes.
  cudnn::Descriptor add_tensor(DType dtype, const Dims& shape, const Dims& order);
  cudnn::Descriptor add_host_float();
  cudnn::Descriptor keep(GraphDescriptor descriptor);

  size_t workspace() const { return workspace_; }
  // What cuDNN says of the engine's arithmetic.
  bool has_note(int note) const { return (notes_ >> note & 1) != 0; }

  // The pointers are in the order in which the tensors were added. Throws kUnsupported on failure.
  void execute(cudnn::Handle handle, std::span<void* const> pointers, void* workspace) const;

 private:
  GraphDescriptor new_tensor(DType dtype, const Dims& shape, const Dims& order);
  bool choose(const GraphTarget& target, cudnn::Descriptor graph, int mode);
  bool adopt(const GraphTarget& target, GraphDescriptor& configuration);

  const Cudnn* cudnn_;
  Compiling compiling_;
  std::vector<int64_t> ids_;
  // Each may point to earlier ones, so the last made, which is the plan, is in front and goes
  // first.
  std::forward_list<GraphDescriptor> parts_;
  size_t workspace_ = 0;
  uint64_t notes_ = 0;
};

}  // namespace tn::cuda
