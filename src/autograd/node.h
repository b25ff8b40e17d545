// The recorded graph: a node for each value, pointing back at the values it was made from.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "array/tensor.h"

namespace tn {

class Backward;
class Node;
class Variable;
using NodePtr = std::shared_ptr<Node>;

// A tensor and, if it is being recorded, its place in the graph. Ops take and return these.
struct Value : Tensor {
  NodePtr node;

  Value() {}  // NOLINT(modernize-use-equals-default): see Tensor()
  // NOLINTBEGIN(google-explicit-constructor): a tensor is a value that is not recorded
  Value(const Tensor& tensor, NodePtr node = nullptr) : Tensor(tensor), node(std::move(node)) {}
  Value(Tensor&& tensor, NodePtr node = nullptr)
      : Tensor(std::move(tensor)), node(std::move(node)) {}
  // NOLINTEND(google-explicit-constructor)

  bool tracked() const { return node != nullptr; }
  const Tensor& untracked() const { return *this; }
};

using Values = std::span<const Value>;

// It captures settings but no arrays. What it reads is declared in the recipe, where the walk can
// release it, and can hand it back with its history for a higher derivative.
using BackwardFunction = std::function<void(Backward& back)>;

// How a value was made.
struct Recipe {
  struct Input {
    NodePtr node;  // null if the input needs no gradient
    Tensor saved;  // undefined if the backward function does not read it
  };

  std::vector<Input> inputs;
  BackwardFunction backward;
  std::vector<Tensor> saved_results;
  // For a joint node that saves nothing: no pass releases it, so each result can have its own pass.
  bool is_lasting = false;
};

// The call that made a node, for its gradient's messages and for the profiler.
struct Origin {
  const char* op = "an op";
  // 0 for the op itself, 1 for a part of its gradient, and so on.
  int order = 0;
  // Looked at only under "check_finite". If so, the gradient is not to blame for a NaN either.
  bool was_given_non_finite = false;
};

// Gives an origin to the nodes that this thread makes while it lives.
class OriginScope {
 public:
  explicit OriginScope(Origin origin);
  OriginScope(const OriginScope&) = delete;
  OriginScope& operator=(const OriginScope&) = delete;
  ~OriginScope();

 private:
  Origin outer_;
};

// Safe to use from any thread.
//
// An op with several results has one joint node that holds its recipe. Each result has a node of
// its own, whose only input is the joint node.
class Node {
 public:
  static constexpr int kSoleResult = -1;

  // For a result of an op. `place` is its position among the results of a joint node.
  Node(const Tensor& value, Recipe recipe, int place = kSoleResult);
  // For a joint node.
  Node(int result_count, Recipe recipe);
  // For a leaf. Its gradient is held weakly, as that array's own history may lead here.
  Node(const Tensor& value, const std::shared_ptr<Variable>& gradient);
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  ~Node();

  bool is_leaf() const { return is_leaf_; }
  bool is_joint() const { return joint_results_ > 0; }
  int joint_results() const { return joint_results_; }
  int place() const { return place_; }
  // Greater than that of every node that this one depends on.
  uint64_t serial() const { return serial_; }
  const Origin& origin() const { return origin_; }
  std::shared_ptr<Variable> gradient() const { return gradient_.lock(); }

  // These describe the value, so a joint node has none.
  const Dims& shape() const { return shape_; }
  DType dtype() const { return dtype_; }
  Backend& backend() const { return *backend_; }

  // Null for a leaf, and once released.
  std::shared_ptr<Recipe> recipe() const;
  // Drops the saved values and the links to the inputs.
  void release();
  // Releases it, and makes its value a constant to later passes, which would otherwise fail here.
  void retire();
  bool is_released() const { return !is_leaf_ && recipe() == nullptr; }
  bool is_retired() const { return is_retired_; }
  // A node is spent once a pass has gone through it that did not keep the graph for good.
  void mark_spent() { is_spent_.store(true, std::memory_order_relaxed); }
  bool is_spent() const { return is_spent_.load(std::memory_order_relaxed); }

 private:
  static uint64_t next_serial();

  Dims shape_;
  DType dtype_ = DType::kFloat32;
  Backend* backend_ = nullptr;
  bool is_leaf_ = false;
  std::atomic<bool> is_spent_{false};
  std::atomic<bool> is_retired_{false};
  int joint_results_ = 0;
  int place_ = kSoleResult;
  uint64_t serial_ = next_serial();
  Origin origin_;
  std::weak_ptr<Variable> gradient_;
  mutable std::mutex mutex_;
  std::shared_ptr<Recipe> recipe_;
};

// `result` as the result at `place` of a joint node.
Value joint_result(const Tensor& result, const NodePtr& joint, int place);

}  // namespace tn
