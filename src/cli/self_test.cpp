#include "self_test.h"

#include <algorithm>
#include <iomanip>
#include <optional>

#include "check.h"
#include "device.h"
#include "exit_status.h"
#include "trial.h"

namespace tenon::cli {
namespace {

constexpr size_t kMostFailuresShown = 4;

struct Group {
  const char* name;
  void (*run)(Trial& trial);
};

constexpr Group kGroups[] = {
    {"copies and casts", try_copies},       {"pointwise", try_pointwise},
    {"reductions", try_reductions},         {"indexing", try_indexing},
    {"random numbers", try_random_numbers}, {"matmul", try_matmul},
    {"convolution", try_convolution},       {"pooling", try_pooling},
    {"batch norm", try_batch_norm},         {"softmax", try_softmax},
    {"optimisers", try_optimisers},         {"training", try_training},
};

std::string name_of(tn_device device) {
  return device == TN_CPU ? "cpu" : "gpu:" + std::to_string(device - TN_GPU(0));
}

bool passes(std::ostream& out, const Group& group, tn_device device) {
  Trial trial(device);
  try {
    group.run(trial);
  } catch (const std::runtime_error& error) {
    trial.expect_that(false, error.what());
  }
  const std::vector<std::string>& failures = trial.failures();
  out << std::left << std::setw(7) << name_of(device) << std::setw(18) << group.name
      << (failures.empty() ? "ok, " : "FAILED " + std::to_string(failures.size()) + " of ")
      << trial.checks() << " checks\n";
  for (size_t i = 0; i < std::min(failures.size(), kMostFailuresShown); ++i) {
    out << "  " << failures[i] << '\n';
  }
  out.flush();
  return failures.empty();
}

bool passes(std::ostream& out, tn_device device) {
  if (tn_device_check(device) != TN_OK) {
    out << tn_last_error() << '\n';
    return false;
  }
  int failed = 0;
  for (const Group& group : kGroups) failed += passes(out, group, device) ? 0 : 1;
  out << name_of(device)
      << (failed == 0 ? " passed all " : " FAILED " + std::to_string(failed) + " of ")
      << std::size(kGroups) << " groups\n";
  return failed == 0;
}

bool all_pass(std::ostream& out) {
  bool passed = passes(out, TN_CPU);
  int32_t usable = 0;
  int32_t present = 0;
  check(tn_gpu_count(&usable));
  check(tn_gpu_count_present(&present));
  for (int32_t index = 0; index < std::max(usable, present); ++index) {
    if (tn_device_check(TN_GPU(index)) == TN_OK) {
      passed = passes(out, TN_GPU(index)) && passed;
    } else {
      out << name_of(TN_GPU(index)) << " was not tested: " << tn_last_error() << '\n';
    }
  }
  return passed;
}

}  // namespace

int run_self_test(std::ostream& out, const std::string& device) {
  const std::optional<tn_device> chosen = parse_device(device);
  if (!chosen && !device.empty()) {
    out << "unknown device '" << device << "'; give cpu, gpu or gpu:N\n";
    return kMisuse;
  }
  // The answers are for full precision, and the CPU must not stand in for a GPU under test.
  check(tn_switch_set("tf32", 0));
  check(tn_switch_set("gpu_fallback", 0));
  return (chosen ? passes(out, *chosen) : all_pass(out)) ? 0 : kFailure;
}

}  // namespace tenon::cli
