// The part of cuBLAS that Tenon calls. These products have typed scalars, unlike the Ex ones.
#pragma once

#include "cuda/api/driver.h"

namespace tn::cuda::cublas {

using Status = int;
using Handle = struct BlasHandleTag*;

#define TN_CUBLAS_CONSTANTS(X)                      \
  X(kSuccess, CUBLAS_STATUS_SUCCESS, 0)             \
  X(kOutOfMemory, CUBLAS_STATUS_ALLOC_FAILED, 3)    \
  X(kInvalidValue, CUBLAS_STATUS_INVALID_VALUE, 7)  \
  X(kNotSupported, CUBLAS_STATUS_NOT_SUPPORTED, 15) \
  X(kAsStored, CUBLAS_OP_N, 0)                      \
  X(kTransposed, CUBLAS_OP_T, 1)                    \
  X(kDefaultMath, CUBLAS_DEFAULT_MATH, 0)           \
  X(kTf32Math, CUBLAS_TF32_TENSOR_OP_MATH, 3)       \
  X(kMajorVersion, MAJOR_VERSION, 0)                \
  X(kMinorVersion, MINOR_VERSION, 1)                \
  X(kPatchLevel, PATCH_LEVEL, 2)

#define TN_CUBLAS_FUNCTIONS(X)                                                                     \
  X(cublasGetProperty, Status, (int, int*))                                                        \
  X(cublasCreate_v2, Status, (Handle*))                                                            \
  X(cublasSetStream_v2, Status, (Handle, driver::Stream))                                          \
  X(cublasSetMathMode, Status, (Handle, int))                                                      \
  X(cublasSgemm_v2, Status,                                                                        \
    (Handle, int, int, int, int, int, const float*, const float*, int, const float*, int,          \
     const float*, float*, int))                                                                   \
  X(cublasDgemm_v2, Status,                                                                        \
    (Handle, int, int, int, int, int, const double*, const double*, int, const double*, int,       \
     const double*, double*, int))                                                                 \
  X(cublasSgemmStridedBatched, Status,                                                             \
    (Handle, int, int, int, int, int, const float*, const float*, int, long long, const float*,    \
     int, long long, const float*, float*, int, long long, int))                                   \
  X(cublasDgemmStridedBatched, Status,                                                             \
    (Handle, int, int, int, int, int, const double*, const double*, int, long long, const double*, \
     int, long long, const double*, double*, int, long long, int))

TN_CUBLAS_CONSTANTS(TN_DECLARE_CONSTANT)

struct Api {
  TN_CUBLAS_FUNCTIONS(TN_DECLARE_FUNCTION)
};

}  // namespace tn::cuda::cublas
