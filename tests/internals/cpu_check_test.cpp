// What becomes of a CPU whose kernels give wrong answers as the library starts.
#include "runtime/cpu_check.h"

#include <string>

#include "base/error.h"
#include "cpu/simd/target.h"
#include "support/catch.h"

namespace tenon::test {
namespace {

struct CpuCheckOutcome {
  std::string tried;
  std::string active;
  std::string failure;
};

// Starts from the best instruction set, with a check that fails the first `failures` times.
CpuCheckOutcome settle_after(int failures) {
  const std::string before = tn::cpu::active_target_name();
  const std::string all = tn::cpu::usable_target_names();
  tn::cpu::set_active_target(all.substr(0, all.find(',')));
  CpuCheckOutcome outcome;
  outcome.failure = tn::settle_on_sound_target([&] {
    outcome.tried.append(outcome.tried.empty() ? "" : ",").append(tn::cpu::active_target_name());
    if (failures-- > 0) tn::fail(tn::ErrorKind::kDeviceFailure, "a sum gave a wrong result");
  });
  outcome.active = tn::cpu::active_target_name();
  tn::cpu::set_active_target(before);
  return outcome;
}

TEST_CASE("the first instruction set with the right answers is kept", "[cpu_check]") {
  const std::string all = tn::cpu::usable_target_names();
  const CpuCheckOutcome sound = settle_after(0);
  CHECK(sound.failure.empty());
  CHECK(sound.tried == all.substr(0, all.find(',')));
  CHECK(sound.active == sound.tried);
  if (all == sound.active) return;

  const CpuCheckOutcome second = settle_after(1);
  CHECK(second.failure.empty());
  CHECK(second.tried == sound.active + "," + second.active);
  CHECK(all.starts_with(second.tried));
}

TEST_CASE("a CPU with no sound instruction set is refused, with the cause", "[cpu_check]") {
  const CpuCheckOutcome outcome = settle_after(100);
  CHECK(outcome.tried == tn::cpu::usable_target_names());
  CHECK(outcome.failure.find("a sum gave a wrong result") != std::string::npos);
  CHECK(outcome.failure.find("TENON_CPU_CHECK=0") != std::string::npos);
}

}  // namespace
}  // namespace tenon::test
