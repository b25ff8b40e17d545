// The part of the CUDA driver API that Tenon calls. Every name here dates from CUDA 11.0 or before,
// and has kept its signature since.
#pragma once

#include "cuda/api/declare.h"

namespace tn::cuda::driver {

using Status = int;
using Address = unsigned long long;
using Context = struct ContextTag*;
using Stream = struct StreamTag*;
using Event = struct EventTag*;
using Module = struct ModuleTag*;
using Function = struct FunctionTag*;

#define TN_DRIVER_CONSTANTS(X)                                             \
  X(kSuccess, CUDA_SUCCESS, 0)                                             \
  X(kOutOfMemory, CUDA_ERROR_OUT_OF_MEMORY, 2)                             \
  X(kStubLibrary, CUDA_ERROR_STUB_LIBRARY, 34)                             \
  X(kDeviceBusy, CUDA_ERROR_DEVICE_UNAVAILABLE, 46)                        \
  X(kNoDevice, CUDA_ERROR_NO_DEVICE, 100)                                  \
  X(kInvalidDevice, CUDA_ERROR_INVALID_DEVICE, 101)                        \
  X(kNotReady, CUDA_ERROR_NOT_READY, 600)                                  \
  X(kDriverMismatch, CUDA_ERROR_SYSTEM_DRIVER_MISMATCH, 803)               \
  X(kCompatibilityRefused, CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE, 804) \
  X(kUnknownError, CUDA_ERROR_UNKNOWN, 999)                                \
  X(kMultiprocessorCount, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16)    \
  X(kCapabilityMajor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)    \
  X(kCapabilityMinor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)    \
  X(kStreamNonBlocking, CU_STREAM_NON_BLOCKING, 1)                         \
  X(kEventWithoutTiming, CU_EVENT_DISABLE_TIMING, 2)                       \
  X(kLaunchEnd, CU_LAUNCH_PARAM_END_AS_INT, 0)                             \
  X(kLaunchBuffer, CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT, 1)               \
  X(kLaunchBufferSize, CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT, 2)

#define TN_DRIVER_FUNCTIONS(X)                                                               \
  X(cuInit, Status, (unsigned))                                                              \
  X(cuDriverGetVersion, Status, (int*))                                                      \
  X(cuGetErrorName, Status, (Status, const char**))                                          \
  X(cuGetErrorString, Status, (Status, const char**))                                        \
  X(cuDeviceGetCount, Status, (int*))                                                        \
  X(cuDeviceGet, Status, (int*, int))                                                        \
  X(cuDeviceGetName, Status, (char*, int, int))                                              \
  X(cuDeviceGetAttribute, Status, (int*, int, int))                                          \
  X(cuDeviceTotalMem_v2, Status, (size_t*, int))                                             \
  X(cuDevicePrimaryCtxRetain, Status, (Context*, int))                                       \
  X(cuCtxPushCurrent_v2, Status, (Context))                                                  \
  X(cuCtxPopCurrent_v2, Status, (Context*))                                                  \
  X(cuMemAlloc_v2, Status, (Address*, size_t))                                               \
  X(cuMemFree_v2, Status, (Address))                                                         \
  X(cuMemGetInfo_v2, Status, (size_t*, size_t*))                                             \
  X(cuMemFreeHost, Status, (void*))                                                          \
  X(cuMemHostAlloc, Status, (void**, size_t, unsigned))                                      \
  X(cuMemcpyHtoDAsync_v2, Status, (Address, const void*, size_t, Stream))                    \
  X(cuMemcpyDtoHAsync_v2, Status, (void*, Address, size_t, Stream))                          \
  X(cuMemcpyDtoDAsync_v2, Status, (Address, Address, size_t, Stream))                        \
  X(cuMemcpyPeerAsync, Status, (Address, Context, Address, Context, size_t, Stream))         \
  X(cuMemsetD8Async, Status, (Address, unsigned char, size_t, Stream))                       \
  X(cuStreamCreate, Status, (Stream*, unsigned))                                             \
  X(cuStreamSynchronize, Status, (Stream))                                                   \
  X(cuStreamWaitEvent, Status, (Stream, Event, unsigned))                                    \
  X(cuEventQuery, Status, (Event))                                                           \
  X(cuEventCreate, Status, (Event*, unsigned))                                               \
  X(cuEventRecord, Status, (Event, Stream))                                                  \
  X(cuEventSynchronize, Status, (Event))                                                     \
  X(cuModuleLoadData, Status, (Module*, const void*))                                        \
  X(cuModuleGetFunction, Status, (Function*, Module, const char*))                           \
  X(cuLaunchKernel, Status,                                                                  \
    (Function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Stream, \
     void**, void**))

TN_DRIVER_CONSTANTS(TN_DECLARE_CONSTANT)

struct Api {
  TN_DRIVER_FUNCTIONS(TN_DECLARE_FUNCTION)
};

}  // namespace tn::cuda::driver
