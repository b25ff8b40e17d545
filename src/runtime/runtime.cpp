#include "runtime/runtime.h"

#include "array/device_table.h"
#include "cpu/cpu_backend.h"
#include "cpu/thread_pool.h"
#include "cuda/provider.h"
#include "diagnostics/gpu_report.h"
#include "diagnostics/inspection.h"
#include "diagnostics/kernel_watch.h"
#include "diagnostics/profile.h"
#include "runtime/cpu_check.h"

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
#if defined(__APPLE__)
    return {"no_cuda_on_system", "Tenon has no GPU support on macOS",
            "it computes on NVIDIA's cards through CUDA, which macOS lacks",
            "use the CPU; TENON_GPU_FALLBACK=1 gives it to a program that asks for a GPU"};
#elif defined(__linux__) && !defined(__GLIBC__)
    return {"no_cuda_on_system", "Tenon has no GPU support on Linux with musl, as in Alpine",
            "NVIDIA's driver and libraries need glibc",
            "use the CPU, or a system or container with glibc, such as Debian or Ubuntu"};
#else
    return {"no_cuda_build", "this build of Tenon was compiled without USE_CUDA",
            "it was configured with -DUSE_CUDA=OFF",
            "use the default build, which has GPU support and needs no CUDA toolkit to compile"};
#endif
  }
};

GpuProvider& make_provider() { return *new NoGpus; }

#endif

}  // namespace

void start_runtime() {
  // Never destroyed: other threads may still hold arrays while the process exits.
  static const std::string& cpu_failure = *[] {
    kernel_watcher = watch_kernel_call;
    start_inspection();
    offer_optional_families = environment("TENON_TEST_OPTIONAL_KERNELS") != "0";
    fill_device_table(cpu::backend(), make_provider());
    const std::string failure = check_cpu();
    profile::start_from_environment();
    return new std::string(failure);
  }();
  if (!cpu_failure.empty()) fail(ErrorKind::kDeviceFailure, cpu_failure);
}

void forget_threads() noexcept { cpu::abandon_pool(); }

}  // namespace tn
