#include "autograd/custom.h"

#include "array/compute.h"
#include "autograd/record.h"

namespace tn {
namespace {

void check_answer(const Value& answer, const Value& input, size_t index) {
  require(answer.shape == input.shape, "the gradient of input ", index, " is ", answer.shape,
          ", but that input is ", input.shape);
  require(is_inexact(answer.dtype), "the gradient of input ", index, " is ", answer,
          ", but must be floating or complex");
}

void answer(Backward& back, const std::string& name, const CustomFunction& function) {
  std::vector<Value> inputs;
  std::vector<Value> outputs;
  inputs.reserve(back.input_count());
  for (size_t i = 0; i < back.input_count(); ++i) inputs.push_back(back.input(i));
  for (Value& grad : back.grads) {
    const Value& output = outputs.emplace_back(back.result(static_cast<int>(outputs.size())));
    if (!grad.defined()) grad = constant(output.shape, 0, output.dtype, output.backend());
    // An answer is made from these, so one that is not tracked was then not recorded.
    if (back.is_recorded()) grad = tracked_anyway(grad);
  }

  std::vector<Value> answers = function({inputs, outputs, back.grads, back.is_recorded()});
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!back.needs(i) || !answers[i].defined()) continue;
    check_answer(answers[i], inputs[i], i);
    if (back.is_recorded() && !answers[i].tracked()) {
      std::vector<Source> sources = sources_of(inputs, false);
      sources.insert(sources.end(), back.grads.begin(), back.grads.end());
      answers[i] = without_derivative(
          answers[i], sources,
          text(in_quotes(name), " computed the gradient of input ", i,
               " without recording it, so that gradient cannot be differentiated"));
    }
    back.set(i, back.is_recorded() ? std::move(answers[i]) : Value(answers[i].untracked()));
  }
}

}  // namespace

std::vector<Value> with_custom_gradient(std::string name, Values inputs, Values values,
                                        CustomFunction function) {
  std::vector<Value> results;
  results.reserve(values.size());
  for (const Value& value : values) results.emplace_back(value.untracked());
  const OriginScope scope({.op = "a custom op"});
  const auto backward = [name = std::move(name), function = std::move(function)](Backward& back) {
    try {
      answer(back, name, function);
    } catch (const Error& error) {
      fail(error.kind(), in_quotes(name), ": ", error.what());
    }
  };
  return record_jointly(std::move(results), sources_of(inputs, true), backward, Saves::kResult);
}

}  // namespace tn
