// Exporting a network that the caller computes.
#include "capi/guard.h"
#include "capi/owned_handles.h"
#include "graph/export/export.h"

using namespace tn;                    // NOLINT(google-build-using-namespace)
using namespace tn::capi;              // NOLINT(google-build-using-namespace)
using namespace tn::graph::exporting;  // NOLINT(google-build-using-namespace)

namespace {

Variables call_forward(const tn_network& network, const Variables& inputs) {
  OwnedHandles lent(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) lent.data()[i] = arrays().add(inputs[i]);
  OwnedHandles given(network.n_outputs);
  const std::string earlier_error = tn_last_error();
  const tn_status status = network.forward(network.context, lent.data(), given.data());
  if (status != TN_OK) {
    const bool is_known = status >= TN_ERROR_ARGUMENT && status <= TN_ERROR_STATE;
    fail(is_known ? static_cast<ErrorKind>(status) : ErrorKind::kState,
         "the forward function returned ", tn_status_name(status),
         earlier_error != tn_last_error() ? text(": ", tn_last_error()) : "");
  }
  Variables outputs;
  for (int32_t i = 0; i < network.n_outputs; ++i) {
    require(given.data()[i] != 0, "the forward function stored no handle for output ", i);
    outputs.push_back(arrays().get(given.data()[i]));
  }
  return outputs;
}

Example example_of(const tn_network_input& input) {
  Example example{
      &pointee(input.name, "an input's name"), arrays().get(input.example)->snapshot(false), {}};
  require(input.reserved == 0, "an input's reserved is ", input.reserved, ", not 0");
  if (input.batch_axis == TN_NO_BATCH_AXIS) return example;
  require(input.batch_axis >= 0 && input.batch_axis < example.tensor.rank(), "the batch axis of ",
          in_quotes(example.name), " is ", input.batch_axis, ", but its example is ",
          example.tensor);
  example.batch_axis = input.batch_axis;
  return example;
}

}  // namespace

tn_status tn_export_onnx(const tn_network* network, const char* path) {
  return guard(__func__, [&] {
    const tn_network given = pointee(network, "network");
    require(given.forward != nullptr, "the network's forward function is NULL");
    require(given.reserved == 0, "the network's reserved is ", given.reserved, ", not 0");
    require(pointee(path, "path") != 0, "path is empty");

    Network exported{[&](const Variables& inputs) { return call_forward(given, inputs); }};
    for (const tn_network_input& input : list(given.inputs, given.n_inputs, "inputs")) {
      exported.inputs.push_back(example_of(input));
    }
    for (const char* name : list(given.output_names, given.n_outputs, "output_names")) {
      exported.output_names.emplace_back(&pointee(name, "an output's name"));
    }
    const auto names = list(given.parameter_names, given.n_parameters, "parameter_names");
    for (const tn_array handle : list(given.parameters, given.n_parameters, "parameters")) {
      const char* name = names[exported.parameters.size()];
      exported.parameters.push_back({&pointee(name, "a parameter's name"), arrays().get(handle)});
    }
    export_onnx(exported, to_path(path));
  });
}
