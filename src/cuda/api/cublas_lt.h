// The part of cuBLASLt that Tenon calls. Its statuses and operations are those of cuBLAS.
#pragma once

#include <cstdint>

#include "cuda/api/cublas.h"

namespace tn::cuda::lt {

using cublas::Status;
using Handle = struct LtHandleTag*;
using Product = struct ProductTag*;
using Layout = struct LayoutTag*;
using Preference = struct PreferenceTag*;

struct Algorithm {
  uint64_t data[8];
};

// cublasLtMatmulHeuristicResult_t
struct Choice {
  Algorithm algo;
  size_t workspaceSize;
  Status state;
  float wavesCount;
  int reserved[4];
};

#define TN_LT_CONSTANTS(X)                                        \
  X(kFloat, CUDA_R_32F, 0)                                        \
  X(kHalf, CUDA_R_16F, 2)                                         \
  X(kBfloat16, CUDA_R_16BF, 14)                                   \
  X(kSumsInFloat, CUBLAS_COMPUTE_32F, 68)                         \
  X(kSumsInFloatFromTf32, CUBLAS_COMPUTE_32F_FAST_TF32, 77)       \
  X(kOperationOfA, CUBLASLT_MATMUL_DESC_TRANSA, 3)                \
  X(kOperationOfB, CUBLASLT_MATMUL_DESC_TRANSB, 4)                \
  X(kEpilogue, CUBLASLT_MATMUL_DESC_EPILOGUE, 7)                  \
  X(kBias, CUBLASLT_MATMUL_DESC_BIAS_POINTER, 8)                  \
  X(kAddsBias, CUBLASLT_EPILOGUE_BIAS, 4)                         \
  X(kBatchCount, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, 5)           \
  X(kBatchStride, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, 6) \
  X(kMostWorkspace, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, 1)  \
  X(kPartialSums, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, 3)  \
  X(kInComputeType, CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE, 2)    \
  X(kAlignmentOfA, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, 5) \
  X(kAlignmentOfB, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, 6) \
  X(kAlignmentOfC, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, 7) \
  X(kAlignmentOfD, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, 8)

#define TN_LT_FUNCTIONS(X)                                                                \
  X(cublasLtCreate, Status, (Handle*))                                                    \
  X(cublasLtMatmulDescCreate, Status, (Product*, int, int))                               \
  X(cublasLtMatmulDescDestroy, Status, (Product))                                         \
  X(cublasLtMatmulDescSetAttribute, Status, (Product, int, const void*, size_t))          \
  X(cublasLtMatrixLayoutCreate, Status, (Layout*, int, uint64_t, uint64_t, int64_t))      \
  X(cublasLtMatrixLayoutDestroy, Status, (Layout))                                        \
  X(cublasLtMatrixLayoutSetAttribute, Status, (Layout, int, const void*, size_t))         \
  X(cublasLtMatmulPreferenceCreate, Status, (Preference*))                                \
  X(cublasLtMatmulPreferenceDestroy, Status, (Preference))                                \
  X(cublasLtMatmulPreferenceSetAttribute, Status, (Preference, int, const void*, size_t)) \
  X(cublasLtMatmulAlgoGetHeuristic, Status,                                               \
    (Handle, Product, Layout, Layout, Layout, Layout, Preference, int, Choice*, int*))    \
  X(cublasLtMatmul, Status,                                                               \
    (Handle, Product, const void*, const void*, Layout, const void*, Layout, const void*, \
     const void*, Layout, void*, Layout, const Algorithm*, void*, size_t, driver::Stream))

TN_LT_CONSTANTS(TN_DECLARE_CONSTANT)

struct Api {
  TN_LT_FUNCTIONS(TN_DECLARE_FUNCTION)
};

}  // namespace tn::cuda::lt
