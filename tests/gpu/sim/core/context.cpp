// The driver's calls about itself, its devices and their contexts.
#include "sim/core/context.h"

#include <cstdio>

#include "sim/core/memory.h"
#include "sim/core/settings.h"

namespace sim {
namespace {

constexpr int kMaxDepth = 32;

bool initialized = false;
Context contexts[kMaxCards];
thread_local Context* stack[kMaxDepth];
thread_local int depth = 0;

Context& card_context(int device) {
  require_initialized();
  if (device < 0 || device >= settings().cards) fail(Cu::kInvalidDevice);
  return contexts[device];
}

Context& any_context_of(const void* handle) {
  require_initialized();
  for (int card = 0; card < settings().cards; ++card) {
    if (handle == &contexts[card]) return contexts[card];
  }
  report("%p is not a context", handle);
  fail(Cu::kInvalidContext);
}

template <class T>
void give(T* result, T value) {
  SIM_REQUIRE(result, Cu::kInvalidValue, "the result pointer is null");
  *result = value;
}

void push(Context& context) {
  SIM_REQUIRE(depth < kMaxDepth, Cu::kInvalidValue, "%d contexts were pushed and not popped",
              depth);
  stack[depth++] = &context;
}

// The numbers are those of CUdevice_attribute.
int attribute_of(const Context& context, int attribute) {
  const int architecture = context.architecture;
  const bool has_fewer_threads = architecture == 86 || architecture == 89 || architecture >= 120;
  const struct {
    int attribute, value;
  } values[] = {
      {1, 1024},                                // threads in a block
      {2, 1024},                                // block x
      {3, 1024},                                // block y
      {4, 64},                                  // block z
      {5, 2147483647},                          // grid x
      {6, 65535},                               // grid y
      {7, 65535},                               // grid z
      {8, 49152},                               // shared bytes in a block
      {9, 65536},                               // constant bytes
      {10, 32},                                 // warp size
      {12, 65536},                              // registers in a block
      {13, 1000000},                            // clock, kHz
      {16, settings().multiprocessors},         // multiprocessors
      {17, 0},                                  // kernel timeout
      {18, 0},                                  // integrated
      {20, 0},                                  // compute mode
      {33, 1 + settings().slot[context.card]},  // PCI bus
      {34, 0},                                  // PCI device
      {38, 4 << 20},                            // L2 bytes
      {39, architecture == 75  ? 1024
           : has_fewer_threads ? 1536
                               : 2048},  // threads in an SM
      {41, 1},                           // unified addressing
      {50, 0},                           // PCI domain
      {75, architecture / 10},           // capability, major
      {76, architecture % 10},           // capability, minor
  };
  for (const auto& entry : values) {
    if (entry.attribute == attribute) return entry.value;
  }
  report("attribute %d is not simulated", attribute);
  fail(Cu::kInvalidValue);
}

}  // namespace

void require_initialized() {
  if (!initialized || is_forked()) fail(Cu::kNotInitialized);
}

void require_healthy(const Context& context) {
  require_initialized();
  SIM_REQUIRE(context.retains > 0, Cu::kContextIsDestroyed, "the context of device %d was released",
              context.card);
  if (context.sticky != Cu::kSuccess) fail(context.sticky);
}

Context& current_context() {
  require_initialized();
  SIM_REQUIRE(depth > 0, Cu::kInvalidContext, "this thread has no current context");
  require_healthy(*stack[depth - 1]);
  return *stack[depth - 1];
}

Context& context_of(const void* handle) {
  Context& context = any_context_of(handle);
  require_healthy(context);
  return context;
}

void require_current(const Object& object, const char* what) {
  const Context& context = current_context();
  SIM_REQUIRE(object.context == &context, Cu::kInvalidHandle,
              "the %s belongs to device %d, but the context of device %d is current", what,
              object.context->card, context.card);
}

Context* context_for_library() {
  const bool driver_suits = settings().driver / 1000 >= sim_caller->cuda / 1000;
  return initialized && driver_suits && load_library("libcuda.so.1") ? &current_context() : nullptr;
}

SIM_API int sim_cuInit(unsigned flags) {
  return enter(__func__, [&] {
    SIM_REQUIRE(flags == 0, Cu::kInvalidValue, "the flags must be 0");
    if (is_forked()) fail(Cu::kNotInitialized);
    if (!settings().valid) fail(Cu::kUnknown);
    if (settings().cards == 0) fail(Cu::kNoDevice);
    if (initialized) return;
    for (int card = 0; card < settings().cards; ++card) {
      contexts[card] = {card, settings().architecture[card]};
    }
    watch_for_forks();
    initialized = true;
  });
}

SIM_API int sim_cuDriverGetVersion(int* version) {
  return enter(__func__, [&] { give(version, settings().driver); });
}

SIM_API int sim_cudaDriverGetVersion(int* version) {
  return enter(__func__,
               [&] { give(version, load_library("libcuda.so.1") ? settings().driver : 0); });
}

SIM_API int sim_cudaRuntimeGetVersion(int* version) {
  return enter(__func__, [&] {
    // CUDA 11 starts the driver even for this, and says cudaErrorInsufficientDriver without one.
    if (sim_caller->version < 12000 && !load_library("libcuda.so.1")) fail(Cu{35});
    give(version, sim_caller->version);
  });
}

SIM_API int sim_cuDeviceGetCount(int* count) {
  return enter(__func__, [&] {
    require_initialized();
    give(count, settings().cards);
  });
}

SIM_API int sim_cuDeviceGet(int* device, int ordinal) {
  return enter(__func__, [&] { give(device, card_context(ordinal).card); });
}

SIM_API int sim_cuDeviceGetName(char* name, int length, int device) {
  return enter(__func__, [&] {
    const int architecture = card_context(device).architecture;
    SIM_REQUIRE(name && length > 0, Cu::kInvalidValue, "there is no room for the name");
    std::snprintf(name, length, "Simulated GPU sm_%d", architecture);
  });
}

SIM_API int sim_cuDeviceGetAttribute(int* value, int attribute, int device) {
  return enter(__func__, [&] { give(value, attribute_of(card_context(device), attribute)); });
}

SIM_API int sim_cuDeviceTotalMem_v2(size_t* bytes, int device) {
  return enter(__func__, [&] {
    card_context(device);
    give(bytes, settings().memory);
  });
}

SIM_API int sim_cuDevicePrimaryCtxRetain(Context** result, int device) {
  return enter(__func__, [&] {
    Context& context = card_context(device);
    give(result, &context);
    ++context.retains;
  });
}

SIM_API int sim_cuDevicePrimaryCtxRelease_v2(int device) {
  return enter(__func__, [&] {
    Context& context = card_context(device);
    SIM_REQUIRE(context.retains > 0, Cu::kInvalidContext, "the context is not retained");
    if (--context.retains > 0) return;
    discard_queues(context);
    destroy_objects_of(context);
    release_all(context.card);
    context.sticky = Cu::kSuccess;
  });
}

SIM_API int sim_cuCtxGetCurrent(Context** result) {
  return enter(__func__, [&] {
    require_initialized();
    give(result, depth > 0 ? stack[depth - 1] : nullptr);
  });
}

SIM_API int sim_cuCtxSetCurrent(void* handle) {
  return enter(__func__, [&] {
    require_initialized();
    Context* context = handle ? &any_context_of(handle) : nullptr;
    if (depth > 0) --depth;
    if (context) push(*context);
  });
}

SIM_API int sim_cuCtxPushCurrent_v2(void* handle) {
  return enter(__func__, [&] { push(any_context_of(handle)); });
}

SIM_API int sim_cuCtxPopCurrent_v2(Context** result) {
  return enter(__func__, [&] {
    require_initialized();
    SIM_REQUIRE(depth > 0, Cu::kInvalidContext, "this thread has no current context");
    --depth;
    if (result) *result = stack[depth];
  });
}

SIM_API int sim_cuCtxSynchronize() {
  return enter(__func__, [&] { synchronize(current_context()); });
}

}  // namespace sim
