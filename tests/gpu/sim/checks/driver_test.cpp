// Memory, streams, contexts and faults; and, in fresh processes, loading and versions.
#include <cmath>
#include <csignal>
#include <cstdlib>

#include "sim/checks/gpu.h"
#include "support/catch.h"

namespace sim::test {
namespace {

constexpr size_t kFloat = sizeof(float);

TEST_CASE_METHOD(Gpu, "new memory is aligned, poisoned, limited and closed to the host") {
  static float* memory;
  memory = allocate(3);
  CHECK(reinterpret_cast<size_t>(memory) % 256 == 0);
  CHECK(std::isnan(download(memory, 3)[2]));
  CHECK(in_child([] { return static_cast<int>(*static_cast<volatile float*>(memory)); }) ==
        128 + SIGSEGV);
  CHECK(in_child([] { return call("cuCtxSynchronize"); }) == 3);

  Handle refused = nullptr;
  CHECK(call("cuMemAlloc_v2", &refused, size_t{0}) == 1);
  CHECK(call("cuMemAlloc_v2", &refused, size_t{64} << 20) == 2);
  CHECK(call("cuMemFree_v2", memory + 1) == 1);
  CHECK(call("cuMemFree_v2", memory) == 0);
  CHECK(call("cuMemFree_v2", memory) == 1);
  size_t free = 0, total = 0;
  CHECK(call("cuMemGetInfo_v2", &free, &total) == 0);
  CHECK(free == size_t{64} << 20);
}

TEST_CASE_METHOD(Gpu, "a copy must lie inside its allocations") {
  float* memory = allocate(4);
  float host[5] = {};
  const long long errors = count("errors");
  CHECK(call("cuMemcpyHtoDAsync_v2", memory, host, 5 * kFloat, stream) == 1);
  CHECK(call("cuMemcpyDtoHAsync_v2", host, memory + 1, 4 * kFloat, stream) == 1);
  CHECK(call("cuMemcpyDtoHAsync_v2", memory, host, kFloat, stream) == 1);
  CHECK(call("cuMemcpyDtoDAsync_v2", memory, memory + 1, 2 * kFloat, stream) == 1);
  CHECK(call("cuMemsetD8Async", memory - 1, 0, kFloat, stream) == 1);
  CHECK(count("errors") == errors + 5);
}

TEST_CASE_METHOD(Gpu, "a missing synchronisation gives wrong data") {
  float* memory = allocate(2);
  auto* pinned = static_cast<float*>(create("cuMemHostAlloc", kFloat, 0));
  float pageable = *pinned = 1;
  call("cuMemcpyHtoDAsync_v2", memory, &pageable, kFloat, stream);
  call("cuMemcpyHtoDAsync_v2", memory + 1, pinned, kFloat, stream);
  pageable = *pinned = 2;
  Handle event = create("cuEventCreate", 2);
  Floats early(2), late(2);
  call("cuMemcpyDtoHAsync_v2", early.data(), memory, 2 * kFloat, stream);
  call("cuEventRecord", event, stream);
  call("cuMemcpyDtoHAsync_v2", late.data(), memory, 2 * kFloat, stream);

  const long long synchronizations = count("synchronizations");
  CHECK(call("cuStreamSynchronize", kNull) == 0);
  CHECK(early == Floats{0, 0});
  CHECK(call("cuEventSynchronize", event) == 0);
  CHECK(early == Floats{1, 2});
  CHECK(late == Floats{0, 0});
  CHECK(synchronize() == 0);
  CHECK(late == Floats{1, 2});
  CHECK(count("synchronizations") == synchronizations + 3);
}

TEST_CASE_METHOD(Gpu, "a blocking stream waits for the default stream") {
  float* memory = allocate(1);
  stream = create("cuStreamCreate", 0);
  call("cuMemsetD8Async", memory, 0, kFloat, kNull);
  CHECK(download(memory, 1) == Floats{0});
}

TEST_CASE_METHOD(Gpu, "a copy between cards waits only for what it is told to") {
  float* source = upload({7});
  Handle uploaded = create("cuEventCreate", 0);
  call("cuEventRecord", uploaded, stream);
  call("cuCtxPushCurrent_v2", contexts[1]);
  float* target = allocate(1);
  CHECK(call("cuMemsetD8Async", target, 0, kFloat, stream) == 400);
  stream = create("cuStreamCreate", 1);
  CHECK(call("cuMemsetD8Async", source, 0, kFloat, stream) == 1);

  call("cuMemcpyPeerAsync", target, contexts[1], source, contexts[0], kFloat, stream);
  CHECK(std::isnan(download(target, 1)[0]));
  call("cuStreamWaitEvent", stream, uploaded, 0);
  call("cuMemcpyPeerAsync", target, contexts[1], source, contexts[0], kFloat, stream);
  CHECK(download(target, 1) == Floats{7});

  CHECK(create("cuCtxPopCurrent_v2") == contexts[1]);
  CHECK(create("cuCtxPopCurrent_v2") == contexts[0]);
  CHECK(call("cuMemAlloc_v2", &target, kFloat) == 201);
}

TEST_CASE_METHOD(Gpu, "an entry point can be made to fail from its Nth call, or to crash") {
  const long long calls = count("cuCtxSynchronize");
  set_fault("cuInit=803,cuCtxSynchronize=999@2");
  CHECK(call("cuInit", 0) == 803);
  CHECK(call("cuCtxSynchronize") == 0);
  CHECK(call("cuCtxSynchronize") == 999);
  CHECK(call("cuCtxSynchronize") == 999);
  CHECK(count("cuCtxSynchronize") == calls + 3);
  set_fault("crash=cuInit");
  CHECK(in_child([] { return call("cuInit", 0); }) == 128 + SIGSEGV);
  const long long errors = count("errors");
  set_fault("wrong_gem");
  CHECK(count("errors") == errors + 1);
}

// The rest need a process that has loaded nothing, so they run only when their tag is given.

int start(const char* cards, const char* driver = "13000") {
  setenv("TENON_SIM_GPUS", cards, 1);
  setenv("TENON_SIM_DRIVER", driver, 1);
  load("driver/libcuda.so.1");
  const int status = call("cuInit", 0);
  return status ? status : call("cuCtxSetCurrent", create("cuDevicePrimaryCtxRetain", 0));
}

int create_cublas13() {
  Handle handle = nullptr;
  load("cuda13/libcublasLt.so.13");
  load("cuda13/libcublas.so.13");
  return call("cublasCreate_v2", &handle);
}

int create_cudnn(const char* folder, int major) {
  Handle handle = nullptr;
  load_cudnn(folder, major);
  return call("cudnnCreate", &handle);
}

Compiled compile_with_12(const char* option) {
  load("cuda12/libnvrtc-builtins.so.12.9");
  load("cuda12/libnvrtc.so.12");
  return compile("", option);
}

struct Scene {
  const char* name;
  int expected;
  int (*body)();
};

const Scene kScenes[] = {
    {"the stub", 34, [] { return load("stub/libcuda.so.1") ? call("cuInit", 0) : 0; }},
    {"no card", 100, [] { return start("none"); }},
    {"a mistyped setting", 1, []() -> int { return start("eight") == 999; }},
    {"hidden cards", 100, [] { return setenv("CUDA_VISIBLE_DEVICES", "-1,0", 1) + start("8.0"); }},
    {"reordered cards", 6,
     [] {
       int major = 0;
       setenv("CUDA_VISIBLE_DEVICES", "1,0", 1);
       start("8.0,6.1");
       call("cuDeviceGetAttribute", &major, 75, 0);
       return major;
     }},
    {"cuBLAS without cuBLASLt", 0, []() -> int { return load("cuda12/libcublas.so.12"); }},
    {"cuBLAS 13", 0, [] { return start("8.0") + create_cublas13(); }},
    {"cuBLAS without a driver", 1, create_cublas13},
    {"cuBLAS on an old driver", 1, [] { return start("8.0", "12080") + create_cublas13(); }},
    {"cuBLAS on an old card", 8, [] { return start("6.1") + create_cublas13(); }},
    {"NVRTC without its builtins", 7,
     [] { return load("cuda12/libnvrtc.so.12") ? compile("").status : 0; }},
    {"NVRTC 11 for a new card", 5,
     [] { return load("cuda11/libnvrtc.so.11.2") ? compile("", "-arch=sm_120").status : 0; }},
    {"a 12.9 cubin on a 12.8 driver", 0,
     [] {
       Handle module = nullptr;
       return start("8.0", "12080") +
              call("cuModuleLoadData", &module, compile_with_12("-arch=sm_80").cubin.data());
     }},
    {"12.9 PTX on a 12.8 driver", 1,
     []() -> int {
       Handle module = nullptr;
       start("8.0", "12080");
       return call("cuModuleLoadData", &module, compile_with_12("-arch=compute_80").ptx.data()) ==
              222;
     }},
    {"cuDNN without its parts", 128 + SIGABRT,
     [] { return load("cudnn9-cuda12/libcudnn.so.9") ? call("cudnnGetVersion") : 0; }},
    {"cuDNN's first part decides its version", 1,
     []() -> int {
       load("cudnn9-cuda12/libcudnn_graph.so.9");
       load("cudnn9-cuda13/libcudnn.so.9");
       return call<size_t>("cudnnGetVersion") == 91002;
     }},
    {"cuDNN of mixed parts", 1,
     []() -> int {
       Handle descriptor = nullptr;
       load("cudnn9-cuda12/libcudnn_graph.so.9");
       load_cudnn("cudnn9-cuda13", 9);
       return call("cudnnCreateTensorDescriptor", &descriptor) == 1002;
     }},
    {"cuDNN 8", 0, [] { return start("8.0") + create_cudnn("cudnn8-cuda11", 8); }},
    {"cuDNN 8 on an old driver", 1,
     [] { return start("8.0", "11080") + create_cudnn("cudnn8-cuda12", 8); }},
    {"cuDNN 9.19 on an old card", 1,
     []() -> int { return start("6.1") + create_cudnn("cudnn9-cuda13", 9) == 3007; }},
    {"two cudarts, each with its own version", 1,
     []() -> int {
       int older = 0, newer = 0, driver = -1;
       load("cuda12/libcudart.so.12");
       call("cudaRuntimeGetVersion", &older);
       load("cuda13/libcudart.so.13");
       call("cudaRuntimeGetVersion", &newer);
       call("cudaDriverGetVersion", &driver);
       return older == 12090 && newer == 13000 && driver == 0;
     }},
};

TEST_CASE("the libraries load, and fail to, as the real ones do", "[.loading]") {
  unsetenv("CUDA_VISIBLE_DEVICES");
  for (const Scene& scene : kScenes) {
    INFO(scene.name);
    CHECK(in_child(scene.body) == scene.expected);
  }
}

}  // namespace
}  // namespace sim::test
