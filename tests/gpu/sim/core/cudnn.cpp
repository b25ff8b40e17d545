// cuDNN's sub-libraries, versions, statuses and handles.
#include "sim/core/cudnn.h"

#include <cstdio>
#include <cstdlib>

namespace sim {
namespace {

constexpr struct {
  int in_9, in_8;
  const char* name;
} kStatuses[] = {
    {0, 0, "CUDNN_STATUS_SUCCESS"},
    {1001, 1, "CUDNN_STATUS_NOT_INITIALIZED"},
    {1002, 14, "CUDNN_STATUS_SUBLIBRARY_VERSION_MISMATCH"},
    {2000, 3, "CUDNN_STATUS_BAD_PARAM"},
    {3000, 9, "CUDNN_STATUS_NOT_SUPPORTED"},
    {3007, 6, "CUDNN_STATUS_NOT_SUPPORTED_ARCH_MISMATCH"},
    {4000, 4, "CUDNN_STATUS_INTERNAL_ERROR"},
    {4003, 2, "CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED"},
    {5000, 8, "CUDNN_STATUS_EXECUTION_FAILED"},
};

bool is_version_8() { return sim_caller->version < 90000; }

// libcudnn asks the loader for each part by name when it is first needed. The first part to answer
// decides which cuDNN this is, wherever libcudnn itself came from.
void load_parts(Parts parts) {
  constexpr const char* kParts8[] = {"ops_infer", "cnn_infer", "ops_train", "cnn_train"};
  constexpr const char* kParts9[] = {
      "graph", "ops", "cnn", "heuristic", "engines_precompiled", "engines_runtime_compiled"};
  constexpr int kNeeded8[] = {1, 1, 4}, kNeeded9[] = {1, 2, 6};
  SimLibrary& front = *sim_caller;
  if (!front.needs_parts) return;
  const bool is_8 = is_version_8();
  const int needed = (is_8 ? kNeeded8 : kNeeded9)[static_cast<int>(parts)];
  for (int& index = front.loaded_parts; index < needed; ++index) {
    char name[64];
    std::snprintf(name, sizeof name, "libcudnn_%s.so.%d", is_8 ? kParts8[index] : kParts9[index],
                  is_8 ? 8 : 9);
    const SimLibrary* part = load_library(name);
    if (!part) {
      report("cannot load %s, so cuDNN aborts", name);
      unlocked([] { std::abort(); });
    }
    if (index == 0) front = {part->version, part->cuda, 1};
    front.mixed_parts |= part->version != front.version || part->cuda != front.cuda;
  }
  if (parts != Parts::kBase && front.mixed_parts) fail(Dnn::kVersionMismatch);
}

bool supports(int architecture) {
  if (is_version_8()) return architecture >= 50 && architecture <= 90;
  return architecture >= (sim_caller->version >= 91100 ? 75 : 50) && architecture <= 121;
}

}  // namespace

int dnn_status(Dnn status) {
  for (const auto& entry : kStatuses) {
    if (is_version_8() && entry.in_9 == static_cast<int>(status)) return entry.in_8;
  }
  return static_cast<int>(status);
}

int dnn_call(const char* function, Parts parts, Body body) {
  const auto call = [&] {
    try {
      load_parts(parts);
      body();
    } catch (const Dnn& status) {
      fail(Dnn{dnn_status(status)});
    }
  };
  return enter(function, call, dnn_status(Dnn::kExecutionFailed));
}

SIM_API size_t sim_cudnnGetVersion() {
  const int injected = dnn_call(__func__, Parts::kBase, [] {});
  return injected ? injected : sim_caller->version;
}

SIM_API size_t sim_cudnnGetCudartVersion() {
  const int injected = dnn_call(__func__, Parts::kBase, [] {});
  return injected ? injected : sim_caller->cuda;
}

SIM_API const char* sim_cudnnGetErrorString(int status) {
  dnn_call(__func__, Parts::kBase, [] {});
  if (is_version_8() && status == 2) return "CUDNN_STATUS_ALLOC_FAILED";
  if (is_version_8() && status == 6) return "CUDNN_STATUS_ARCH_MISMATCH";
  if (is_version_8() && status == 14) return "CUDNN_STATUS_VERSION_MISMATCH";
  for (const auto& entry : kStatuses) {
    if (status == (is_version_8() ? entry.in_8 : entry.in_9)) return entry.name;
  }
  return "CUDNN_UNKNOWN_STATUS";
}

SIM_API void sim_cudnnGetLastErrorString(char* message, size_t size) {
  dnn_call(__func__, Parts::kBase, [&] { std::snprintf(message, size, "a simulated failure"); });
}

SIM_API int sim_cudnnCreate(void** result) {
  return dnn_call(__func__, Parts::kBase, [&] {
    SIM_REQUIRE(result, Dnn::kBadParam, "the result pointer is null");
    Context* context = context_for_library();
    if (!context) fail(Dnn::kNotInitialized);
    if (!supports(context->architecture)) fail(Dnn::kArchMismatch);
    *result = add_object(new DnnHandle, context);
  });
}

SIM_API int sim_cudnnDestroy(void* handle) {
  return dnn_call(__func__, Parts::kBase, [&] {
    Context& context = *dnn_object<DnnHandle>(handle).context;
    destroy_object(handle);
    synchronize(context);
  });
}

SIM_API int sim_cudnnSetStream(void* opaque, void* stream) {
  return dnn_call(__func__, Parts::kBase, [&] {
    DnnHandle& handle = dnn_object<DnnHandle>(opaque);
    queue_of(*handle.context, stream);
    handle.stream = stream;
  });
}

}  // namespace sim
