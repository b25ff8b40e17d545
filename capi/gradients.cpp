// Backward, and the gradients that it leaves.
#include "autograd/gradients.h"
#include "autograd/held.h"
#include "capi/guard.h"
#include "capi/handles.h"

using namespace tn;        // NOLINT(google-build-using-namespace)
using namespace tn::capi;  // NOLINT(google-build-using-namespace)

static_assert(kReplaceRound == TN_GRAD_REPLACE && kAddRound == TN_GRAD_ADD);

namespace {

void share_gradient(tn_array array, tn_round round, tn_array* out) {
  tn_array& handle = handle_slot(out);
  VariablePtr gradient = arrays().get(array)->gradient();
  gradient->zero_unless_reached_by(round);
  handle = arrays().add(std::move(gradient));
}

}  // namespace

tn_status tn_array_set_requires_grad(tn_array array, int32_t on) {
  return guard(__func__, [&] { arrays().get(array)->set_requires_grad(on != 0); });
}

tn_status tn_array_retain_grad(tn_array array) {
  return guard(__func__, [&] { arrays().get(array)->retain_grad(); });
}

namespace {

void run_backward(tn_array root, tn_array seed, const Tensor& scale, tn_round round,
                  uint32_t flags) {
  check_flags(flags, TN_KEEP_GRAPH | TN_HOLD_GRAPH);
  require(flags != (TN_KEEP_GRAPH | TN_HOLD_GRAPH),
          "TN_KEEP_GRAPH and TN_HOLD_GRAPH exclude each other");
  const Value start = arrays().get(root)->snapshot(true);
  backward(start, seed != 0 ? arrays().get(seed)->snapshot(false) : Value(), round,
           {.keeps_graph = flags == TN_KEEP_GRAPH, .holds_graph = flags == TN_HOLD_GRAPH}, scale);
}

}  // namespace

tn_status tn_backward(tn_array root, tn_array seed, tn_round round, uint32_t flags) {
  return guard(__func__, [&] { run_backward(root, seed, {}, round, flags); });
}

tn_status tn_backward_scaled(tn_array root, tn_array seed, tn_array scale, tn_round round,
                             uint32_t flags) {
  return guard(__func__, [&] {
    run_backward(root, seed, arrays().get(scale)->snapshot(false), round, flags);
  });
}

tn_status tn_release_held_graphs(int32_t as_constants) {
  return guard(__func__, [&] { as_constants != 0 ? retire_held() : release_held(); });
}

tn_status tn_grad(tn_array root, tn_array seed, const tn_array* inputs, int32_t n_inputs,
                  uint32_t flags, tn_array* grads) {
  const tn_status status = guard(__func__, [&] {
    check_flags(flags, TN_KEEP_GRAPH | TN_RECORD_GRAD | TN_OMIT_UNREACHED);
    const std::span<tn_array> room = list(grads, n_inputs, "grads");
    const WalkOptions options{.keeps_graph = (flags & TN_KEEP_GRAPH) != 0,
                              .records = (flags & TN_RECORD_GRAD) != 0};
    hand_out(
        gradients(arrays().get(root)->snapshot(true),
                  seed != 0 ? arrays().get(seed)->snapshot(true) : Value(),
                  tracked_values(list(inputs, n_inputs, "inputs")), options,
                  (flags & TN_OMIT_UNREACHED) != 0 ? Unreached::kUndefined : Unreached::kZeros),
        room);
  });
  // Cleared last, since `grads` may be the same list as `inputs`.
  if (status != TN_OK && grads != nullptr) std::fill_n(grads, n_inputs, 0);
  return status;
}

tn_status tn_array_grad(tn_array array, tn_array* out) {
  return guard(__func__, [&] { share_gradient(array, TN_GRAD_ADD, out); });
}

tn_status tn_array_grad_in_round(tn_array array, tn_round round, tn_array* out) {
  return guard(__func__, [&] { share_gradient(array, round, out); });
}

tn_status tn_array_zero_grad(tn_array array) {
  return guard(__func__, [&] { arrays().get(array)->gradient()->zero(); });
}
