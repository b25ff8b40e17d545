// What an op's backward function is given, and where it leaves its answers.
#pragma once

#include "autograd/node.h"

namespace tn {

// In a plain pass nothing here is tracked, so the ops that a backward function calls record
// nothing. In a recorded pass the same values carry their history, and the same calls build the
// graph of the gradient.
class Backward {
 public:
  Backward(const NodePtr& node, const Recipe& recipe, bool is_recorded)
      : node_(node), recipe_(recipe), is_recorded_(is_recorded), answers_(recipe.inputs.size()) {}

  // The gradient of the result. The function owns it, and may overwrite it if it is exclusive.
  Value grad;
  // In its place for an op with several results. One that the pass did not reach is undefined.
  std::vector<Value> grads;

  bool is_recorded() const { return is_recorded_; }
  size_t input_count() const { return answers_.size(); }
  bool needs(size_t input) const { return answers_[input].is_needed; }
  // Of an input whose gradient is needed.
  const Dims& shape_of(size_t input) const { return recipe_.inputs[input].node->shape(); }

  // Undefined unless the op saved it.
  Value input(size_t input) const {
    const Recipe::Input& found = recipe_.inputs[input];
    return {found.saved, is_recorded_ && found.saved.defined() ? found.node : nullptr};
  }
  // Only if the op saved it.
  Value result(int place = 0) const {
    const Tensor& saved = recipe_.saved_results[place];
    if (!is_recorded_) return saved;
    return node_->is_joint() ? joint_result(saved, node_, place) : Value(saved, node_);
  }

  // The gradient may be in a broadcast shape, in another dtype or on another device: the walk
  // brings it back to its input's. One that is not set counts as zeros.
  void set(size_t input, Value gradient) { answers_[input].gradient = std::move(gradient); }
  // A bare tensor would have a derivative of zero without anyone having said so.
  void set(size_t input, const Tensor& gradient) = delete;

  // For the walk.
  void ask_for(size_t input) { answers_[input].is_needed = true; }
  Value take(size_t input) { return std::move(answers_[input].gradient); }

 private:
  struct Answer {
    Value gradient;
    bool is_needed = false;
  };

  const NodePtr& node_;
  const Recipe& recipe_;
  bool is_recorded_;
  std::vector<Answer> answers_;
};

}  // namespace tn
