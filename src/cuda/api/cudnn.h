// The part of cuDNN that Tenon calls: the convolutions of the flat API, which 8 and 9 share.
#pragma once

#include "cuda/api/driver.h"

namespace tn::cuda::cudnn {

using Status = int;
using Handle = struct HandleTag*;
using Images = struct ImagesTag*;
using Filters = struct FiltersTag*;
using Convolution = struct ConvolutionTag*;

// cudnnConvolutionFwdAlgoPerf_t, and its two twins for the backward passes.
struct Candidate {
  int algo;
  Status status;
  float time;
  size_t memory;
  int determinism;
  int mathType;
  int reserved[3];
};

#define TN_CUDNN_CONSTANTS(X)                                                 \
  X(kSuccess, CUDNN_STATUS_SUCCESS, 0)                                        \
  X(kFloat, CUDNN_DATA_FLOAT, 0)                                              \
  X(kDouble, CUDNN_DATA_DOUBLE, 1)                                            \
  X(kRowMajor, CUDNN_TENSOR_NCHW, 0)                                          \
  X(kCrossCorrelation, CUDNN_CROSS_CORRELATION, 1)                            \
  X(kMathWithTf32, CUDNN_DEFAULT_MATH, 0)                                     \
  X(kMathWithoutTf32, CUDNN_FMA_MATH, 3)                                      \
  X(kDeterministic, CUDNN_DETERMINISTIC, 1)                                   \
  X(kForwardImplicit, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, 0)            \
  X(kForwardPrecomputed, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM, 1) \
  X(kForwardExplicit, CUDNN_CONVOLUTION_FWD_ALGO_GEMM, 2)                     \
  X(kForwardAlgorithms, CUDNN_CONVOLUTION_FWD_ALGO_COUNT, 8)                  \
  X(kDataDirect, CUDNN_CONVOLUTION_BWD_DATA_ALGO_1, 1)                        \
  X(kDataAlgorithms, CUDNN_CONVOLUTION_BWD_DATA_ALGO_COUNT, 6)                \
  X(kFilterDirect, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1, 1)                    \
  X(kFilterAlgorithms, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_COUNT, 7)

#define TN_CUDNN_8_CONSTANTS(X) X(kNotSupportedIn8, CUDNN_STATUS_NOT_SUPPORTED, 9)
// The first of a thousand statuses that give the reason.
#define TN_CUDNN_9_CONSTANTS(X) X(kNotSupportedIn9, CUDNN_STATUS_NOT_SUPPORTED, 3000)

#define TN_CUDNN_FUNCTIONS(X)                                                                 \
  X(cudnnGetVersion, size_t, ())                                                              \
  X(cudnnGetCudartVersion, size_t, ())                                                        \
  X(cudnnGetErrorString, const char*, (Status))                                               \
  X(cudnnCreate, Status, (Handle*))                                                           \
  X(cudnnSetStream, Status, (Handle, driver::Stream))                                         \
  X(cudnnCreateTensorDescriptor, Status, (Images*))                                           \
  X(cudnnDestroyTensorDescriptor, Status, (Images))                                           \
  X(cudnnSetTensorNdDescriptor, Status, (Images, int, int, const int*, const int*))           \
  X(cudnnCreateFilterDescriptor, Status, (Filters*))                                          \
  X(cudnnDestroyFilterDescriptor, Status, (Filters))                                          \
  X(cudnnSetFilterNdDescriptor, Status, (Filters, int, int, int, const int*))                 \
  X(cudnnCreateConvolutionDescriptor, Status, (Convolution*))                                 \
  X(cudnnDestroyConvolutionDescriptor, Status, (Convolution))                                 \
  X(cudnnSetConvolutionNdDescriptor, Status,                                                  \
    (Convolution, int, const int*, const int*, const int*, int, int))                         \
  X(cudnnSetConvolutionGroupCount, Status, (Convolution, int))                                \
  X(cudnnSetConvolutionMathType, Status, (Convolution, int))                                  \
  X(cudnnGetConvolutionNdForwardOutputDim, Status, (Convolution, Images, Filters, int, int*)) \
  X(cudnnGetConvolutionForwardAlgorithm_v7, Status,                                           \
    (Handle, Images, Filters, Convolution, Images, int, int*, Candidate*))                    \
  X(cudnnGetConvolutionBackwardDataAlgorithm_v7, Status,                                      \
    (Handle, Filters, Images, Convolution, Images, int, int*, Candidate*))                    \
  X(cudnnGetConvolutionBackwardFilterAlgorithm_v7, Status,                                    \
    (Handle, Images, Images, Convolution, Filters, int, int*, Candidate*))                    \
  X(cudnnGetConvolutionForwardWorkspaceSize, Status,                                          \
    (Handle, Images, Filters, Convolution, Images, int, size_t*))                             \
  X(cudnnGetConvolutionBackwardDataWorkspaceSize, Status,                                     \
    (Handle, Filters, Images, Convolution, Images, int, size_t*))                             \
  X(cudnnGetConvolutionBackwardFilterWorkspaceSize, Status,                                   \
    (Handle, Images, Images, Convolution, Filters, int, size_t*))                             \
  X(cudnnConvolutionForward, Status,                                                          \
    (Handle, const void*, Images, const void*, Filters, const void*, Convolution, int, void*, \
     size_t, const void*, Images, void*))                                                     \
  X(cudnnConvolutionBackwardData, Status,                                                     \
    (Handle, const void*, Filters, const void*, Images, const void*, Convolution, int, void*, \
     size_t, const void*, Images, void*))                                                     \
  X(cudnnConvolutionBackwardFilter, Status,                                                   \
    (Handle, const void*, Images, const void*, Images, const void*, Convolution, int, void*,  \
     size_t, const void*, Filters, void*))

#define TN_CUDNN_9_FUNCTIONS(X) X(cudnnGetLastErrorString, void, (char*, size_t))

TN_CUDNN_CONSTANTS(TN_DECLARE_CONSTANT)
TN_CUDNN_8_CONSTANTS(TN_DECLARE_CONSTANT)
TN_CUDNN_9_CONSTANTS(TN_DECLARE_CONSTANT)

struct Api {
  TN_CUDNN_FUNCTIONS(TN_DECLARE_FUNCTION)
  TN_CUDNN_9_FUNCTIONS(TN_DECLARE_FUNCTION)  // null in cuDNN 8
};

}  // namespace tn::cuda::cudnn
