// What a handle names: a value that can be replaced, with its history and its gradient.
#pragma once

#include <memory>
#include <mutex>

#include "autograd/node.h"

namespace tn {

// See tn_round.
using Round = uint64_t;
inline constexpr Round kReplaceRound = 0;
inline constexpr Round kAddRound = ~Round{0};

// Safe to use from any thread. The shape, dtype and device never change.
class Variable {
 public:
  explicit Variable(Value&& value)
      : tensor_(static_cast<Tensor&&>(value)), history_(std::move(value.node)) {}

  // The present value, which no later write can change. It is tracked only if `record` is set.
  Value snapshot(bool record) const;
  // The same, without a second copy.
  void snapshot_into(Value& value, bool record) const;

  struct Description {
    DType dtype;
    Device device;
    Dims shape;
    bool requires_grad;
    bool recorded;
  };
  Description describe() const;

  void set_requires_grad(bool on);
  // See tn_array_retain_grad().
  void retain_grad();
  // Throws unless the variable requires a gradient.
  std::shared_ptr<Variable> gradient() const;

  // For a variable that is a gradient.
  void deposit(Tensor grad, Round round);
  void zero();
  void zero_unless_reached_by(Round round);

  // The sole right to a variable, held for the length of a write. Take several in order of address.
  class Writer {
   public:
    explicit Writer(Variable& variable) : variable_(variable), lock_(variable.mutex_) {}

    Tensor& tensor() const { return variable_.tensor_; }
    NodePtr node() const { return variable_.current_node(); }
    // Ends a write, with the node of the new value if it was recorded.
    void set_history(NodePtr node) const { variable_.history_ = std::move(node); }

   private:
    Variable& variable_;
    std::unique_lock<std::mutex> lock_;
  };

 private:
  NodePtr current_node() const;
  // Its gradient also flows on into `kept_history`, unless that is null.
  void become_leaf(const NodePtr& kept_history);
  void set_zeros();

  mutable std::mutex mutex_;
  Tensor tensor_;
  NodePtr history_;
  NodePtr leaf_;
  bool retains_ = false;  // whether it kept a history when it became a leaf
  std::shared_ptr<Variable> gradient_;
  Round round_ = kReplaceRound;
};

using VariablePtr = std::shared_ptr<Variable>;

}  // namespace tn
