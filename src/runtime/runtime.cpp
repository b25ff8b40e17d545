#include "runtime/runtime.h"

#include "array/device_table.h"
#include "cpu/cpu_backend.h"
#include "cpu/thread_pool.h"
#include "cuda/provider.h"
#include "diagnostics/gpu_report.h"
#include "diagnostics/inspection.h"
#include "diagnostics/kernel_watch.h"
#include "diagnostics/profile.h"

namespace tn {
namespace {

#ifdef TN_USE_CUDA

GpuProvider& make_provider() { return cuda::provider(); }

#else

class NoGpus final : public GpuProvider {
 public:
  int count() override { return 0; }
  int count_present() override { return 0; }
  Backend& backend(int index) override {
    fail(ErrorKind::kDeviceUnavailable, Device::gpu(index), " is unavailable: ", problem());
  }
  void add_path(std::string_view /*paths*/) override {}
  GpuReport examine(const Checkpoint& /*checkpoint*/) override {
    return {.has_back_end = false, .problem = problem()};
  }

 private:
  static Problem problem() {
    return {"no_cuda_build", "this build of Tenon was compiled without USE_CUDA",
            "it was configured with -DUSE_CUDA=OFF",
            "use the default build, which has GPU support and needs no CUDA toolkit to compile"};
  }
};

GpuProvider& make_provider() { return *new NoGpus; }

#endif

}  // namespace

void start_runtime() {
  // Never destroyed: other threads may still hold arrays while the process exits.
  [[maybe_unused]] static const bool started = [] {
    kernel_watcher = watch_kernel_call;
    start_inspection();
    offer_optional_families = environment("TENON_TEST_OPTIONAL_KERNELS") != "0";
    fill_device_table(cpu::backend(), make_provider());
    profile::start_from_environment();
    return true;
  }();
}

void forget_threads() noexcept { cpu::abandon_pool(); }

}  // namespace tn
