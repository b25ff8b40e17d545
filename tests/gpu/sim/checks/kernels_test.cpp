// Compiling, loading and running kernels, good and bad.
#include <pthread.h>
#include <sys/mman.h>

#include <cmath>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "sim/checks/gpu.h"
#include "support/catch.h"

namespace sim::test {
namespace {

struct Parameter {
  float* out;
  const float* in;
  long long n;
};

constexpr const char* kSource = R"(
struct Parameter { float* out; const float* in; long long n; };
struct alignas(16) Four { float lanes[4]; };

template <class T>
__forceinline__ T block_sum(T value) {
  __shared__ T sums[8];
#pragma unroll
  for (int step = 16; step > 0; step /= 2) value += __shfl_down_sync(~0u, value, step);
  if (threadIdx.x % 32 == 0) sums[threadIdx.x / 32] = value;
  __syncthreads();
  value = threadIdx.x < 8 ? sums[threadIdx.x] : 0;
  for (int step = 4; step > 0; step /= 2) value += __shfl_xor_sync(~0u, value, step, 8);
  return value;
}
extern "C" __global__ void __launch_bounds__(256) sum(const Parameter p) {
  double total = 0;
  for (long long i = blockIdx.x * blockDim.x + threadIdx.x; i < p.n; i += gridDim.x * blockDim.x) {
    total += p.in[i];
  }
  total = block_sum(total);
  if (threadIdx.x == 0) atomicAdd(p.out, (float)total);
}
extern "C" __global__ void __launch_bounds__(64) indices(const Parameter p) {
  const unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  const unsigned thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  p.out[block * 24 + thread] = block * 24 + thread;
}
extern "C" __global__ void __launch_bounds__(32) math(const Parameter p) {
  static_assert(sizeof(exp(1.0f)) == 4 && sizeof(exp(1.0)) == 8);
  p.out[0] = pow(p.in[0], 3.0f) + log2((double)p.in[0]) + rsqrtf(2 * p.in[0]);
  p.out[1] = __uint_as_float(__umulhi(0x80000000u, 0x80000000u));
}
extern "C" __global__ void __launch_bounds__(64) no_barrier(const Parameter p) {
  __shared__ float box;
  if (threadIdx.x == p.n) box = 1;
  if (threadIdx.x == 32 - p.n) p.out[blockIdx.x] = box;
}
extern "C" __global__ void __launch_bounds__(32) stale_shared(const Parameter p) {
  __shared__ float box;
  p.out[blockIdx.x] = *(volatile float*)&box;
  box = 1;
}
extern "C" __global__ void __launch_bounds__(64) split_barrier(const Parameter p) {
  if (threadIdx.x < 32) __syncthreads();
  __syncthreads();
}
extern "C" __global__ void __launch_bounds__(32) split_shuffle(const Parameter p) {
  if (threadIdx.x < 16) p.out[0] = __shfl_sync((unsigned)p.n, (int)threadIdx.x, 3);
}
extern "C" __global__ void __launch_bounds__(32) write(const Parameter p) { p.out[p.n] = 1; }
extern "C" __global__ void __launch_bounds__(32) read(const Parameter p) { *p.out = p.in[p.n]; }
extern "C" __global__ void __launch_bounds__(32) vector(const Parameter p) {
  *(Four*)p.out = *(const Four*)(p.in + p.n);
}
extern "C" __global__ void __launch_bounds__(32) handshake(const Parameter p) {
  volatile float* flag = p.out;
  *flag = 1;
  while (*flag == 1) {}
}
)";

struct Kernels : Gpu {
  Kernels() {
    static const Compiled compiled = compile(kSource);
    succeed(compiled.status, compiled.log.data());
    module = create("cuModuleLoadData", compiled.cubin.data());
  }

  Handle function(const char* name) const { return create("cuModuleGetFunction", module, name); }

  int launch(const char* name, int blocks, int threads, Parameter parameter) const {
    void* arguments[] = {&parameter};
    return call("cuLaunchKernel", function(name), blocks, 1, 1, threads, 1, 1, 0, stream, arguments,
                kNull);
  }

  // The status of the next synchronisation.
  int run(const char* name, int blocks, int threads, Parameter parameter) const {
    succeed(launch(name, blocks, threads, parameter), name);
    return synchronize();
  }

  Handle module;
};

TEST_CASE_METHOD(Kernels, "a reduction with shuffles and a barrier is exact") {
  Floats values(3000);
  for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(i);
  float* total = upload({0});
  CHECK(run("sum", 3, 256, {total, upload(values), 3000}) == 0);
  CHECK(download(total, 1) == Floats{2999 * 1500});
}

TEST_CASE_METHOD(Kernels, "each thread of a 3-D grid runs, given its arguments as a buffer") {
  Parameter parameter = {allocate(288)};
  size_t size = sizeof parameter;
  void* extra[] = {reinterpret_cast<void*>(1), &parameter, reinterpret_cast<void*>(2), &size,
                   nullptr};
  CHECK(call("cuLaunchKernel", function("indices"), 2, 3, 2, 4, 3, 2, 0, stream, kNull, extra) ==
        0);
  Floats expected(288);
  for (size_t i = 0; i < expected.size(); ++i) expected[i] = static_cast<float>(i);
  CHECK(download(parameter.out, 288) == expected);
  size -= 8;
  CHECK(call("cuLaunchKernel", function("indices"), 1, 1, 1, 1, 1, 1, 0, stream, kNull, extra) ==
        1);
}

TEST_CASE_METHOD(Kernels, "kernels have CUDA's math") {
  float* out = allocate(2);
  CHECK(run("math", 1, 1, {out, upload({2})}) == 0);
  CHECK(download(out, 2) == Floats{9.5, 2});
}

TEST_CASE_METHOD(Kernels, "a missing barrier shows in the order that runs the reader first") {
  const char* order = std::getenv("TENON_SIM_WARP_ORDER");
  const bool reverse = order && std::strcmp(order, "reverse") == 0;
  float* out = allocate(2);
  CHECK(run("no_barrier", 1, 64, {out, nullptr, 0}) == 0);
  CHECK(run("no_barrier", 1, 64, {out + 1, nullptr, 32}) == 0);
  const Floats seen = download(out, 2);
  CHECK(seen[reverse ? 1 : 0] == 1);
  CHECK(std::isnan(seen[reverse ? 0 : 1]));
}

TEST_CASE_METHOD(Kernels, "shared memory is poisoned for each block") {
  float* out = upload({0, 0});
  CHECK(run("stale_shared", 2, 1, {out}) == 0);
  for (const float seen : download(out, 2)) CHECK(std::isnan(seen));
}

TEST_CASE_METHOD(Kernels, "a bad kernel gives a sticky error") {
  float* memory = upload(Floats(100));
  int status = 0, expected = 700;
  CHECK(run("write", 1, 1, {memory, nullptr, 99}) == 0);
  CHECK(run("vector", 1, 1, {memory, memory, 4}) == 0);
  CHECK(run("split_shuffle", 1, 32, {memory, nullptr, 0xffff}) == 0);
  CHECK(download(memory, 1) == Floats{3});

  SECTION("writing one past the end") { status = run("write", 1, 1, {memory, nullptr, 100}); }
  SECTION("writing one before the start") { status = run("write", 1, 1, {memory, nullptr, -1}); }
  SECTION("reading past the end") { status = run("read", 1, 1, {memory, memory, 128}); }
  SECTION("reading null") { status = run("read", 1, 1, {memory}); }
  SECTION("reading freed memory") {
    float* freed = allocate(1);
    call("cuMemFree_v2", freed);
    status = run("read", 1, 1, {memory, freed});
  }
  SECTION("reading another card's memory") {
    call("cuCtxSetCurrent", contexts[1]);
    const float* foreign = allocate(1);
    call("cuCtxSetCurrent", contexts[0]);
    status = run("read", 1, 1, {memory, foreign});
  }
  SECTION("the fault 'sticky'") {
    set_fault("sticky");
    status = run("write", 1, 1, {memory});
  }
  SECTION("a misaligned vector") {
    expected = 716;
    status = run("vector", 1, 1, {memory, memory, 6});
  }
  SECTION("a barrier that half the block skips") {
    expected = 719;
    status = run("split_barrier", 1, 64, {});
  }
  SECTION("a shuffle that half its mask skips") {
    expected = 715;
    status = run("split_shuffle", 1, 32, {memory, nullptr, 0xffffffff});
  }
  CHECK(status == expected);
  CHECK(call("cuMemAlloc_v2", &memory, size_t{4}) == expected);
}

TEST_CASE_METHOD(Kernels, "a launch must keep to the limits and to its context") {
  CHECK(launch("write", 0, 1, {}) == 1);
  CHECK(launch("write", 1, 33, {}) == 1);
  Parameter parameter = {};
  void* arguments[] = {&parameter};
  Handle write = function("write");
  CHECK(call("cuLaunchKernel", write, 1, 65536, 1, 1, 1, 1, 0, stream, arguments, kNull) == 1);
  CHECK(call("cuModuleGetFunction", &write, module, "absent") == 500);
  call("cuCtxSetCurrent", contexts[1]);
  CHECK(call("cuLaunchKernel", write, 1, 1, 1, 1, 1, 1, 0, kNull, arguments, kNull) == 400);
  call("cuCtxSetCurrent", contexts[0]);
  CHECK(call("cuModuleUnload", module) == 0);
  CHECK(call("cuLaunchKernel", write, 1, 1, 1, 1, 1, 1, 0, stream, arguments, kNull) == 400);
}

TEST_CASE_METHOD(Kernels, "kernels can be made to do nothing") {
  float* out = upload({0, 0, 0});
  const long long launches = count("launches");
  set_fault("silent_kernels");
  CHECK(run("write", 1, 1, {out, nullptr, 0}) == 0);
  set_fault("wrong_kernel=rit");
  CHECK(run("write", 1, 1, {out, nullptr, 1}) == 0);
  set_fault("wrong_kernel=sum");
  CHECK(run("write", 1, 1, {out, nullptr, 2}) == 0);
  CHECK(download(out, 3) == Floats{0, 0, 1});
  CHECK(count("launches") == launches + 3);
}

// As a JVM does, another thread faults on purpose and recovers in its own handler.
TEST_CASE_METHOD(Kernels, "another thread's faults reach its handler while a kernel runs") {
  static void* page;
  page = mmap(nullptr, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  struct sigaction ours = {}, before = {}, after = {};
  ours.sa_handler = [](int) { mprotect(page, 4096, PROT_READ | PROT_WRITE); };
  sigaction(SIGSEGV, &ours, &before);
  auto* flag = static_cast<float*>(create("cuMemHostAlloc", sizeof(float), 0));
  const auto fault_then_release = [](void* shared) -> void* {
    auto* flag = static_cast<volatile float*>(shared);
    while (*flag != 1) sched_yield();
    *static_cast<volatile char*>(page) = 42;
    *flag = 2;
    return nullptr;
  };
  pthread_t thread;
  REQUIRE(pthread_create(&thread, nullptr, fault_then_release, flag) == 0);
  CHECK(run("handshake", 1, 1, {flag}) == 0);
  pthread_join(thread, nullptr);
  sigaction(SIGSEGV, &before, &after);
  CHECK(*static_cast<char*>(page) == 42);
  CHECK(after.sa_handler == ours.sa_handler);
  munmap(page, 4096);
}

TEST_CASE_METHOD(Kernels, "threads compile, launch and read at once") {
  struct Job {
    const Kernels* gpu;
    int exact = 0;
    pthread_t thread = {};
  } jobs[] = {{this}, {this}, {this}};
  const auto work = [](void* argument) -> void* {
    Job& job = *static_cast<Job*>(argument);
    const Kernels& gpu = *job.gpu;
    call("cuCtxSetCurrent", gpu.contexts[0]);
    job.exact += compile(kSource).status == 0;
    for (int round = 0; round < 50; ++round) {
      float* total = gpu.upload({0});
      gpu.launch("sum", 2, 256, {total, gpu.upload(Floats(600, 2)), 600});
      job.exact += gpu.download(total, 1)[0] == 1200;
    }
    return nullptr;
  };
  for (Job& job : jobs) REQUIRE(pthread_create(&job.thread, nullptr, work, &job) == 0);
  for (Job& job : jobs) pthread_join(job.thread, nullptr);
  for (const Job& job : jobs) CHECK(job.exact == 51);
}

TEST_CASE_METHOD(Gpu, "NVRTC refuses what the real one does") {
  CHECK(compile("", "--gpu-architecture=sm_35").status == 5);
  CHECK(compile("", "-O2").status == 5);
  CHECK(compile("#include <cstdint>").status == 6);
  const Compiled failed = compile("\nint64_t size;");
  CHECK(failed.status == 6);
  CHECK(std::strstr(failed.log.data(), "test.cu:2:"));
  CHECK(compile(R"(extern "C" __global__ void __launch_bounds__(1) big(const int p) {
                     __shared__ volatile float tile[12289];
                     tile[p] = 0;
                   })")
            .status == 6);
}

TEST_CASE_METHOD(Gpu, "an image must be whole and suit the card") {
  Handle module = nullptr;
  Compiled compiled = compile(kSource, "--gpu-architecture=sm_60");
  CHECK(call("cuModuleLoadData", &module, compiled.cubin.data()) == 209);
  CHECK(call("cuModuleLoadData", &module, compiled.ptx.data()) == 0);
  call("cuCtxSetCurrent", contexts[1]);
  CHECK(call("cuModuleLoadData", &module, compiled.cubin.data()) == 0);
  const std::vector<char> truncated(compiled.cubin.begin(), compiled.cubin.begin() + 100);
  CHECK(call("cuModuleLoadData", &module, truncated.data()) == 200);
  compiled.cubin.back() ^= 1;
  CHECK(call("cuModuleLoadData", &module, compiled.cubin.data()) == 200);
  compiled.ptx[compiled.ptx.size() / 2] = 0;
  CHECK(call("cuModuleLoadData", &module, compiled.ptx.data()) == 218);
  CHECK(compile(kSource, "--gpu-architecture=compute_60").cubin.empty());
}

}  // namespace
}  // namespace sim::test
