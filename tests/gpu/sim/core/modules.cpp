// The driver's calls that load and launch kernels.
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <map>
#include <string>

#include "sim/core/context.h"
#include "sim/core/image.h"
#include "sim/core/memory.h"
#include "sim/core/scheduler.h"
#include "sim/core/trap.h"

namespace sim {
namespace {

using tenon_sim_abi::Index;
using tenon_sim_abi::Kernel;

constexpr size_t kMaxParameter = 4096;

struct Module : Object {
  static constexpr const char* kName = "module";
  ~Module() override { dlclose(library); }
  void* library = nullptr;
  std::map<std::string, void*> functions;
};

struct Function : Object {
  static constexpr const char* kName = "function";
  const Kernel* kernel = nullptr;
  std::string title;
};

struct KernelLaunch : Work {
  void run() override {
    alignas(256) static char aligned[kMaxParameter];
    parameter.copy(aligned, parameter.size());
    run_grid(*kernel, grid, block, aligned);
    check_guard_zones(reinterpret_cast<void* const*>(aligned));
  }

  // Any word of the parameter may be a pointer, and these are the allocations within its reach.
  void check_guard_zones(void* const* words) const {
    for (size_t word = 0, count = parameter.size() / sizeof(void*); word < count; ++word) {
      const Allocation* allocation = allocation_near(words[word]);
      if (allocation && allocation->card == card && !guard_zones_intact(*allocation)) {
        trap(Cu::kIllegalAddress, "wrote just outside an allocation of %zu bytes",
             allocation->size);
      }
    }
  }

  const Kernel* kernel = nullptr;
  int card = 0;
  Index grid = {}, block = {};
  std::string parameter;
};

struct SkippedLaunch : Work {
  void run() override {}
};

void* load_object(const std::string& object) {
  // The loader knows a library by its path, and descriptors are reused, so each load spells the
  // path another way.
  static unsigned loads = 0;
  std::string path = "/proc/self/fd/";
  for (unsigned bits = ++loads; bits; bits /= 2) path += bits % 2 ? "./" : ".//";
  const int file = memfd_create("simulated-cubin", MFD_CLOEXEC);
  const bool written = write(file, object.data(), object.size()) == std::ssize(object);
  void* library = written ? dlopen((path + std::to_string(file)).c_str(), RTLD_NOW) : nullptr;
  close(file);
  SIM_REQUIRE(library, Cu::kUnknown, "cannot load a kernel: %s", written ? dlerror() : "no memfd");
  return library;
}

void check_shape(const Function& function, Index grid, Index block, unsigned shared) {
  const char* title = function.title.c_str();
  SIM_REQUIRE(grid.x - 1 < 0x7fffffff && grid.y - 1 < 65535 && grid.z - 1 < 65535,
              Cu::kInvalidValue, "%s has a grid of (%u, %u, %u)", title, grid.x, grid.y, grid.z);
  SIM_REQUIRE(block.x - 1 < 1024 && block.y - 1 < 1024 && block.z - 1 < 64 &&
                  block.x * block.y * block.z <= 1024,
              Cu::kInvalidValue, "%s has a block of (%u, %u, %u)", title, block.x, block.y,
              block.z);
  const int threads = static_cast<int>(block.x * block.y * block.z);
  SIM_REQUIRE(threads <= function.kernel->max_threads, Cu::kInvalidValue,
              "%s has %d threads, but __launch_bounds__(%d)", title, threads,
              function.kernel->max_threads);
  SIM_REQUIRE(shared <= 48 << 10, Cu::kInvalidValue, "%s asks for %u shared bytes", title, shared);
}

const char* parameter_of(const Function& function, void** parameters, void** extra) {
  const char* title = function.title.c_str();
  SIM_REQUIRE(!parameters != !extra, Cu::kInvalidValue, "%s needs one of kernelParams and extra",
              title);
  const void* buffer = parameters ? parameters[0] : nullptr;
  if (extra) {
    constexpr uintptr_t kBufferPointer = 1, kBufferSize = 2;
    size_t size = 0;
    for (; *extra; extra += 2) {
      const auto key = reinterpret_cast<uintptr_t>(extra[0]);
      SIM_REQUIRE((key == kBufferPointer || key == kBufferSize) && extra[1], Cu::kInvalidValue,
                  "%s has an unknown key or a null value in extra", title);
      if (key == kBufferPointer) buffer = extra[1];
      if (key == kBufferSize) size = *static_cast<size_t*>(extra[1]);
    }
    SIM_REQUIRE(size == function.kernel->parameter_size, Cu::kInvalidValue,
                "%s takes %lu bytes of arguments, not %zu", title, function.kernel->parameter_size,
                size);
  }
  SIM_REQUIRE(buffer, Cu::kInvalidValue, "%s has a null argument", title);
  return static_cast<const char*>(buffer);
}

}  // namespace

SIM_API int sim_cuModuleLoadData(void** result, const char* image) {
  return enter(__func__, [&] {
    Context& context = current_context();
    SIM_REQUIRE(result && image, Cu::kInvalidValue, "the result or the image is null");
    void* library = load_object(object_for_card(image, context.architecture));
    auto* module = new Module;
    module->library = library;
    *result = add_object(module, &context);
  });
}

SIM_API int sim_cuModuleGetFunction(void** result, void* handle, const char* name) {
  return enter(__func__, [&] {
    require_initialized();
    Module& module = object_of<Module>(handle, Cu::kInvalidHandle);
    require_current(module, "module");
    SIM_REQUIRE(result && name, Cu::kInvalidValue, "the result or the name is null");
    const void* kernel = dlsym(module.library, (std::string("tenon_sim_kernel_") + name).c_str());
    if (!kernel) fail(Cu::kNotFound);
    void*& known = module.functions[name];
    if (!known) {
      auto* function = new Function;
      function->kernel = static_cast<const Kernel*>(kernel);
      function->title = std::string("kernel ") + name;
      known = add_object(function, module.context);
    }
    *result = known;
  });
}

SIM_API int sim_cuModuleUnload(void* handle) {
  return enter(__func__, [&] {
    require_initialized();
    const Module& module = object_of<Module>(handle, Cu::kInvalidHandle);
    require_current(module, "module");
    synchronize(*module.context);
    for (const auto& [name, function] : module.functions) destroy_object(function);
    destroy_object(handle);
  });
}

SIM_API int sim_cuLaunchKernel(void* handle, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                               unsigned block_x, unsigned block_y, unsigned block_z,
                               unsigned shared, void* stream, void** parameters, void** extra) {
  return enter(__func__, [&] {
    Context& context = current_context();
    const Function& function = object_of<Function>(handle, Cu::kInvalidHandle);
    require_current(function, function.title.c_str());
    Queue& queue = queue_of(context, stream);
    const Index grid = {grid_x, grid_y, grid_z}, block = {block_x, block_y, block_z};
    check_shape(function, grid, block, shared);
    const char* parameter = parameter_of(function, parameters, extra);
    if (has_fault("silent_kernels") ||
        is_wrong_kernel(std::strchr(function.title.c_str(), ' ') + 1)) {
      return launch(queue, new SkippedLaunch);
    }
    auto* work = new KernelLaunch;
    work->name = function.title.c_str();
    work->kernel = function.kernel;
    work->card = context.card;
    work->grid = grid;
    work->block = block;
    work->parameter.assign(parameter, function.kernel->parameter_size);
    launch(queue, work);
  });
}

}  // namespace sim
