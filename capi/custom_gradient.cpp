// Gradients that the caller computes: lends handles to its function, and takes its answers back.
#include <algorithm>
#include <cstring>

#include "autograd/custom.h"
#include "capi/guard.h"
#include "capi/owned_handles.h"

using namespace tn;        // NOLINT(google-build-using-namespace)
using namespace tn::capi;  // NOLINT(google-build-using-namespace)

namespace {

[[noreturn]] void fail_as(tn_status status, const tn_gradient_call& call) {
  const bool is_known = status >= TN_ERROR_ARGUMENT && status <= TN_ERROR_STATE;
  std::string reason(call.error, std::ranges::find(call.error, 0));
  if (reason.empty()) reason = tn_last_error();
  if (reason.empty()) reason = text("its function returned ", status);
  fail(is_known ? static_cast<ErrorKind>(status) : ErrorKind::kState, reason);
}

std::vector<Value> call_function(tn_gradient_function function, void* context,
                                 const CustomCall& given) {
  OwnedHandles inputs(given.inputs);
  OwnedHandles outputs(given.outputs);
  OwnedHandles output_grads(given.output_grads);
  OwnedHandles input_grads(given.inputs.size());
  tn_gradient_call call{.context = context,
                        .inputs = inputs.data(),
                        .outputs = outputs.data(),
                        .output_grads = output_grads.data(),
                        .input_grads = input_grads.data(),
                        .n_inputs = static_cast<int32_t>(given.inputs.size()),
                        .n_outputs = static_cast<int32_t>(given.outputs.size()),
                        .flags = given.is_recorded ? uint32_t{TN_RECORD} : 0};
  const tn_status status = function(&call);
  if (status != TN_OK) fail_as(status, call);

  std::vector<Value> answers(given.inputs.size());
  for (size_t i = 0; i < answers.size(); ++i) {
    const tn_array handle = input_grads.data()[i];
    if (handle != 0) answers[i] = arrays().get(handle)->snapshot(true);
  }
  return answers;
}

}  // namespace

tn_status tn_custom_gradient(const tn_gradient* gradient, const tn_array* inputs, int32_t n_inputs,
                             const tn_array* values, int32_t n_values, tn_array* outs) {
  const tn_status status = guard(__func__, [&] {
    const tn_gradient& given = pointee(gradient, "gradient");
    // Owned first, so that every failure below releases it.
    const std::shared_ptr<void> context(given.context, [release = given.release](void* pointer) {
      if (release != nullptr) release(pointer);
    });
    require(given.backward != nullptr, "the gradient's backward function is NULL");
    const auto function = [backward = given.backward, context](const CustomCall& call) {
      return call_function(backward, context.get(), call);
    };
    hand_out(with_custom_gradient(&pointee(given.name, "the gradient's name"),
                                  tracked_values(list(inputs, n_inputs, "inputs")),
                                  tracked_values(list(values, n_values, "values")), function),
             list(outs, n_values, "outs"));
  });
  if (status != TN_OK && outs != nullptr) std::fill_n(outs, n_values, 0);
  return status;
}
