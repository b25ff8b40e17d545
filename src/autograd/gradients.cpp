#include "autograd/gradients.h"

#include "array/compute.h"
#include "array/families/map.h"
#include "autograd/record.h"
#include "math/pointwise.h"

namespace tn {
namespace {

Value checked_seed(const Value& root, const Value& seed) {
  if (!root.tracked()) {
    fail(ErrorKind::kState, "nothing was recorded for this array, ", root,
         ": compute it with recording on (TN_RECORD), from an array that requires a gradient");
  }
  if (!seed.defined()) return constant(root.shape, 1, root.dtype, root.backend());
  require(seed.shape == root.shape, "the seed is ", seed.shape, ", but the root is ", root.shape);
  return seed;
}

Value zeros_for(const Node& node) {
  return constant(node.shape(), 0, node.dtype(), node.backend());
}

// In the gradient's own storage, if nothing else has it.
template <class Op>
Tensor rescaled(const Tensor& grad, const Tensor& scale) {
  const Tensor own_scale = transfer(scale, grad.backend());
  const bool reuses = grad.is_exclusive();
  if (reuses) grad.storage.note_write();
  Tensor result = reuses ? grad : empty_like(grad);
  grad.backend().run(family::Map{{math::kNumberOf<Op>, math::kValuePart},
                                 compute_type(grad.dtype),
                                 result,
                                 {{&grad}, {&own_scale}}});
  return result;
}

using GradientsByNode = std::unordered_map<const Node*, Value>;

GradientsByNode reached(Values roots, std::span<Value> seeds, Values inputs, WalkOptions options) {
  GradientsByNode found;
  if (inputs.empty()) return found;
  Walk(roots, inputs, options).run(seeds, [&](const Node& node, Value grad) {
    found[&node] = std::move(grad);
  });
  return found;
}

}  // namespace

void backward(const Value& root, const Tensor& seed, Round round, WalkOptions options,
              const Tensor& scale) {
  Value start = checked_seed(root, seed);
  if (scale.defined()) {
    require(scale.dtype == DType::kFloat32 && scale.rank() == 0,
            "the scale must be float32 (), but is ", scale);
    require(is_floating(start.dtype), "a scaled pass needs a real root, but it is ", start);
    start = rescaled<math::Multiply>(start, scale);
  }
  Walk({&root, 1}, {}, options).run({&start, 1}, [&](const Node& leaf, Value grad) {
    const VariablePtr target = leaf.gradient();
    if (target == nullptr) return;
    if (!grad.defined()) grad = zeros_for(leaf);
    if (scale.defined()) {
      require(is_floating(grad.dtype), "a scaled pass cannot reach a leaf of ", grad.dtype);
      grad = rescaled<math::Divide>(grad, scale);
    }
    const auto deposit = [&] { target->deposit(std::move(grad), round); };
    GradientObserver* const observer = watching_gradient_observer();
    observer == nullptr ? deposit() : observer->observe_deposit(*target, grad, deposit);
  });
}

std::vector<Value> sparse_gradients(Values roots, std::span<Value> seeds, Values inputs,
                                    WalkOptions options) {
  GradientsByNode found = reached(roots, seeds, inputs, options);
  std::vector<Value> results;
  results.reserve(inputs.size());
  for (const Value& input : inputs) results.push_back(found[input.node.get()]);
  return results;
}

std::vector<Value> gradients(const Value& root, const Value& seed, Values inputs,
                             WalkOptions options, Unreached unreached) {
  Value start = checked_seed(root, options.records ? seed : Value(seed.untracked()));
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].tracked()) continue;
    fail(ErrorKind::kState, "input ", i, ", ", inputs[i],
         ", neither requires a gradient nor was recorded; make it require one before recording "
         "the ops that use it");
  }
  const GradientsByNode found = reached({&root, 1}, {&start, 1}, inputs, options);
  std::vector<Value> results(inputs.size());
  for (size_t i = 0; i < results.size(); ++i) {
    const auto entry = found.find(inputs[i].node.get());
    if (entry == found.end() && unreached == Unreached::kUndefined) continue;
    const bool is_zero = entry == found.end() || !entry->second.defined();
    results[i] = is_zero ? zeros_for(*inputs[i].node) : entry->second;
    if (options.records) results[i] = tracked_anyway(results[i]);
  }
  return results;
}

}  // namespace tn
