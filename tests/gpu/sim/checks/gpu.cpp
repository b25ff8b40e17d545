#include "sim/checks/gpu.h"

#include <dlfcn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>

namespace sim::test {
namespace {

std::vector<void*> libraries;

std::vector<char> output(Handle program, const std::string& getter) {
  size_t size = 0;
  succeed(call((getter + "Size").c_str(), program, &size), getter.c_str());
  std::vector<char> bytes(size);
  if (size > 0) succeed(call(getter.c_str(), program, bytes.data()), getter.c_str());
  return bytes;
}

}  // namespace

bool load(const char* path) {
  void* library = dlopen((std::string(TENON_SIM_FOLDER "/") + path).c_str(), RTLD_NOW);
  if (library) libraries.insert(libraries.begin(), library);
  return library;
}

void load_cudnn(const char* folder, int major) {
  using Parts = std::vector<const char*>;
  for (const char* part : major == 8
                              ? Parts{"_ops_infer", "_ops_train", "_cnn_infer", "_cnn_train", ""}
                              : Parts{"_graph", "_ops", "_cnn", "_heuristic",
                                      "_engines_precompiled", "_engines_runtime_compiled", ""}) {
    succeed(
        !load((std::string(folder) + "/libcudnn" + part + ".so." + std::to_string(major)).c_str()),
        part);
  }
}

void* symbol(const char* name) {
  for (void* library : libraries) {
    if (void* found = dlsym(library, name)) return found;
  }
  throw std::runtime_error(std::string("no library exports ") + name);
}

void succeed(int status, const char* name) {
  if (status != 0) throw std::runtime_error(name + (" gave " + std::to_string(status)));
}

Compiled compile(const char* source, const char* option) {
  Handle program = create("nvrtcCreateProgram", source, "test.cu", 0, kNull, kNull);
  const char* options[] = {option, "--std=c++17", "-default-device", "--fmad=false"};
  Compiled result = {call("nvrtcCompileProgram", program, 4, options),
                     output(program, "nvrtcGetCUBIN"), output(program, "nvrtcGetPTX"),
                     output(program, "nvrtcGetProgramLog")};
  succeed(call("nvrtcDestroyProgram", &program), "nvrtcDestroyProgram");
  return result;
}

int in_child(int (*body)()) {
  const pid_t child = fork();
  if (child == 0) {
    const rlimit no_core = {};
    setrlimit(RLIMIT_CORE, &no_core);
    // Catch2 would report the child's death as the test's.
    std::signal(SIGSEGV, SIG_DFL);
    std::signal(SIGABRT, SIG_DFL);
    try {
      _exit(body());
    } catch (const std::exception& error) {
      std::fprintf(stderr, "%s\n", error.what());
      _exit(127);
    }
  }
  int status = 0;
  succeed(child < 0 || waitpid(child, &status, 0) != child, "fork");
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

Gpu::Gpu() {
  if (libraries.empty()) {
    setenv("TENON_SIM_GPUS", "8.0,6.1", 1);
    setenv("TENON_SIM_MEMORY_MB", "64", 1);
    unsetenv("CUDA_VISIBLE_DEVICES");
    for (const char* path :
         {"driver/libcuda.so.1", "cuda12/libnvrtc-builtins.so.12.9", "cuda12/libnvrtc.so.12",
          "cuda12/libcublasLt.so.12", "cuda12/libcublas.so.12"}) {
      succeed(!load(path), path);
    }
    load_cudnn("cudnn9-cuda12", 9);
  }
  succeed(call("cuInit", 0), "cuInit");
  for (const int card : {0, 1}) contexts[card] = create("cuDevicePrimaryCtxRetain", card);
  succeed(call("cuCtxSetCurrent", contexts[0]), "cuCtxSetCurrent");
  stream = create("cuStreamCreate", 1);
}

Gpu::~Gpu() {
  set_fault("");
  for (const int card : {0, 1}) call("cuDevicePrimaryCtxRelease_v2", card);
}

float* Gpu::allocate(size_t floats) {
  return static_cast<float*>(create("cuMemAlloc_v2", floats * sizeof(float)));
}

float* Gpu::upload(const Floats& values) const {
  float* to = allocate(values.size());
  succeed(call("cuMemcpyHtoDAsync_v2", to, values.data(), values.size() * sizeof(float), stream),
          "upload");
  return to;
}

Floats Gpu::download(const float* from, size_t floats) const {
  Floats values(floats);
  succeed(call("cuMemcpyDtoHAsync_v2", values.data(), from, floats * sizeof(float), stream),
          "download");
  succeed(synchronize(), "cuStreamSynchronize");
  return values;
}

}  // namespace sim::test
