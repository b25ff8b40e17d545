#include "diagnostics/kernel_watch.h"

#include <chrono>

#include "diagnostics/profile.h"
#include "diagnostics/verify/verify.h"

namespace tn {
namespace {

// "kernel matmul on cpu: a=float32 (2, 3) b=float32 (3, 4)"
std::string log_line(const Backend& backend, KernelCall& call) {
  std::string line = text("kernel ", call.name(), " on ", backend.device(), ":");
  call.for_each_tensor([&](const char* name, family::Access /*access*/, const Tensor*& tensor) {
    line += text(" ", name, "=", *tensor);
  });
  return line;
}

}  // namespace

void watch_kernel_call(Backend& backend, KernelCall& call, FunctionRef<void()> run) {
  // The calls that a verification makes are no part of the user's program.
  if (verify::is_under_way()) return run();
  if (log_enabled(LogLevel::kTrace)) log(LogLevel::kTrace, log_line(backend, call));
  const auto start = std::chrono::steady_clock::now();
  if (!backend.device().is_cpu() && is_on(Switch::kVerify)) {
    verify::run_and_compare(backend, call);
  } else {
    run();
  }
  if (profile::is_running()) profile::note_kernel(call.name(), start);
}

}  // namespace tn
