#include "diagnostics/inspection.h"

#include <algorithm>
#include <cmath>

#include "array/backend.h"
#include "autograd/observer.h"
#include "base/log.h"
#include "base/switches.h"
#include "diagnostics/monitor.h"
#include "diagnostics/profile.h"
#include "diagnostics/summary.h"
#include "dispatch/observer.h"

namespace tn {
namespace {

std::string arrays_text(ObservedCall& call) {
  std::string arrays;
  call.for_each_input([&](const Param& param, const Tensor& tensor) {
    arrays += text(arrays.empty() ? "" : " ", param.name, "=", tensor);
  });
  return arrays;
}

std::string arrays_text(Values grads) {
  std::string arrays;
  for (const Tensor& grad : grads) {
    if (grad.defined()) arrays += text(arrays.empty() ? "" : " ", "grad=", grad);
  }
  return arrays;
}

bool has_finite_inputs(ObservedCall& call) {
  const auto is_finite_real = [](double real) { return std::isfinite(real); };
  bool finite = std::ranges::all_of(call.inputs(), [&](const Input& input) {
    return is_finite_real(input.argument->real) &&
           std::ranges::all_of(input.argument->reals, is_finite_real);
  });
  call.for_each_input(
      [&](const Param& /*param*/, const Tensor& tensor) { finite = finite && is_finite(tensor); });
  return finite;
}

bool inspects_values() { return is_on(Switch::kCheckFinite) || Monitor::any_reads_ops(); }

class CallInspector final : public CallObserver {
 public:
  bool is_watching() const override {
    return inspects_values() || profile::is_running() || log_enabled(LogLevel::kTrace);
  }

  void observe(ObservedCall& call, FunctionRef<void()> proceed) override {
    const std::string& op = call.op().name;
    if (log_enabled(LogLevel::kTrace)) log(LogLevel::kTrace, op, " ", arrays_text(call));
    const bool checks = is_on(Switch::kCheckFinite);
    const bool is_excused = checks && !has_finite_inputs(call);
    call.origin().was_given_non_finite = is_excused;
    profile::is_running() ? run_timed(call, proceed) : proceed();

    if (Monitor::any_reads_ops()) Monitor::show_op(op, call.outputs());
    if (!checks || is_excused) return;
    for (const auto& [suffix, value, array] : call.outputs()) {
      if (is_finite(value)) continue;
      require_finite(value, suffix.empty() ? "the result" : "result " + suffix.substr(1),
                     arrays_text(call));
    }
  }

 private:
  static void run_timed(ObservedCall& call, FunctionRef<void()> proceed) {
    const profile::Span span(call.op().name.c_str(), false, arrays_text(call));
    proceed();
    for (const ObservedCall::Output& output : call.outputs()) output.value.backend().synchronize();
  }
};

class GradientInspector final : public GradientObserver {
 public:
  bool is_watching() const override { return inspects_values() || profile::is_running(); }

  void observe_arrival(const Node& node, const Tensor& grad) override {
    if (Monitor::any_reads_ops()) Monitor::show_gradient(node, grad);
  }

  // Under "check_finite", finite terms must give finite gradients.
  void observe_step(const Origin& origin, Values grads, std::span<const Value* const> totals,
                    FunctionRef<void()> proceed) override {
    const std::string given = arrays_text(grads);
    std::vector<const Value*> checked;
    if (is_on(Switch::kCheckFinite) && !origin.was_given_non_finite &&
        std::ranges::all_of(grads, is_finite)) {
      std::ranges::copy_if(totals, std::back_inserter(checked),
                           [](const Value* total) { return is_finite(*total); });
    }
    if (profile::is_running()) {
      Backend& backend = std::ranges::find_if(grads, &Value::defined)->backend();
      const profile::Span span(origin.op, true, given);
      proceed();
      backend.synchronize();
    } else {
      proceed();
    }
    for (const Value* total : checked) require_finite(*total, "an input's gradient", given);
  }

  void observe_deposit(const Variable& target, const Tensor& grad,
                       FunctionRef<void()> proceed) override {
    const bool checks =
        is_on(Switch::kCheckFinite) && is_finite(grad) && is_finite(target.snapshot(false));
    proceed();
    if (checks) require_finite(target.snapshot(false), "an accumulated gradient", "");
  }
};

}  // namespace

void start_inspection() {
  add_call_observer(*new CallInspector);
  set_gradient_observer(*new GradientInspector);
}

}  // namespace tn
