// The part of cuDNN 9's graph API that Tenon calls. Everything in it is a descriptor of some kind,
// whose attributes are set before it is finalised.
#pragma once

#include <cstdint>

#include "cuda/api/cudnn.h"

namespace tn::cuda::cudnn {

using Descriptor = void*;

#define TN_CUDNN_GRAPH_CONSTANTS(X)                                                      \
  X(kHalf, CUDNN_DATA_HALF, 2)                                                           \
  X(kBfloat16, CUDNN_DATA_BFLOAT16, 9)                                                   \
  X(kBestFirst, CUDNN_HEUR_MODE_A, 3)                                                    \
  X(kLastResorts, CUDNN_HEUR_MODE_FALLBACK, 2)                                           \
  X(kCompiledAtRunTime, CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION, 0)                      \
  X(kUsesTensorCores, CUDNN_NUMERICAL_NOTE_TENSOR_CORE, 0)                               \
  X(kNarrowsInputs, CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS, 1)                         \
  X(kNarrowsSums, CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION, 2)                   \
  X(kUsesFft, CUDNN_NUMERICAL_NOTE_FFT, 3)                                               \
  X(kVaries, CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC, 4)                                   \
  X(kUsesWinograd, CUDNN_NUMERICAL_NOTE_WINOGRAD, 5)                                     \
  X(kOfHandle, CUDNN_TYPE_HANDLE, 0)                                                     \
  X(kOfDataType, CUDNN_TYPE_DATA_TYPE, 1)                                                \
  X(kOfBool, CUDNN_TYPE_BOOLEAN, 2)                                                      \
  X(kOfInt64, CUDNN_TYPE_INT64, 3)                                                       \
  X(kOfFloat, CUDNN_TYPE_FLOAT, 4)                                                       \
  X(kOfPointer, CUDNN_TYPE_VOID_PTR, 6)                                                  \
  X(kOfConvolutionMode, CUDNN_TYPE_CONVOLUTION_MODE, 7)                                  \
  X(kOfHeuristicMode, CUDNN_TYPE_HEUR_MODE, 8)                                           \
  X(kOfNumericalNote, CUDNN_TYPE_NUMERICAL_NOTE, 11)                                     \
  X(kOfDescriptor, CUDNN_TYPE_BACKEND_DESCRIPTOR, 15)                                    \
  X(kOfBehaviorNote, CUDNN_TYPE_BEHAVIOR_NOTE, 19)                                       \
  X(kConvolutionKind, CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR, 1)                           \
  X(kEngineKind, CUDNN_BACKEND_ENGINE_DESCRIPTOR, 2)                                     \
  X(kConfigurationKind, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, 3)                           \
  X(kHeuristicsKind, CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR, 4)                             \
  X(kPlanKind, CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR, 5)                               \
  X(kForwardKind, CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR, 10)            \
  X(kGradWeightKind, CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR, 11) \
  X(kGradXKind, CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR, 12)        \
  X(kGraphKind, CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR, 15)                             \
  X(kPackKind, CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR, 16)                                \
  X(kTensorKind, CUDNN_BACKEND_TENSOR_DESCRIPTOR, 17)                                    \
  X(kSumType, CUDNN_ATTR_CONVOLUTION_COMP_TYPE, 100)                                     \
  X(kMode, CUDNN_ATTR_CONVOLUTION_CONV_MODE, 101)                                        \
  X(kDilation, CUDNN_ATTR_CONVOLUTION_DILATIONS, 102)                                    \
  X(kStride, CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, 103)                                 \
  X(kPaddingAfter, CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, 104)                            \
  X(kPaddingBefore, CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, 105)                            \
  X(kSpatialAxes, CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, 106)                              \
  X(kHeuristicsMode, CUDNN_ATTR_ENGINEHEUR_MODE, 200)                                    \
  X(kHeuristicsGraph, CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, 201)                        \
  X(kHeuristicsResults, CUDNN_ATTR_ENGINEHEUR_RESULTS, 202)                              \
  X(kHeuristicsDevice, CUDNN_ATTR_ENGINEHEUR_DEVICEPROP, 204)                            \
  X(kEngine, CUDNN_ATTR_ENGINECFG_ENGINE, 300)                                           \
  X(kPlanHandle, CUDNN_ATTR_EXECUTION_PLAN_HANDLE, 400)                                  \
  X(kPlanConfiguration, CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, 401)                    \
  X(kPlanWorkspace, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, 402)                       \
  X(kPlanDevice, CUDNN_ATTR_EXECUTION_PLAN_DEVICEPROP, 407)                              \
  X(kForwardAlpha, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA, 700)                  \
  X(kForwardBeta, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA, 701)                    \
  X(kForwardConvolution, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC, 702)        \
  X(kForwardWeight, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W, 703)                     \
  X(kForwardX, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, 704)                          \
  X(kForwardY, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, 705)                          \
  X(kGradXAlpha, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA, 706)                   \
  X(kGradXBeta, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA, 707)                     \
  X(kGradXConvolution, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC, 708)         \
  X(kGradXWeight, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W, 709)                      \
  X(kGradXX, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX, 710)                          \
  X(kGradXY, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY, 711)                          \
  X(kGradWeightAlpha, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA, 712)            \
  X(kGradWeightBeta, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA, 713)              \
  X(kGradWeightConvolution, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC, 714)  \
  X(kGradWeightWeight, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW, 715)              \
  X(kGradWeightX, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X, 716)                    \
  X(kGradWeightY, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY, 717)                   \
  X(kGraphHandle, CUDNN_ATTR_OPERATIONGRAPH_HANDLE, 800)                                 \
  X(kGraphOperations, CUDNN_ATTR_OPERATIONGRAPH_OPS, 801)                                \
  X(kAlignment, CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, 900)                                   \
  X(kDataType, CUDNN_ATTR_TENSOR_DATA_TYPE, 901)                                         \
  X(kSizes, CUDNN_ATTR_TENSOR_DIMENSIONS, 902)                                           \
  X(kStrides, CUDNN_ATTR_TENSOR_STRIDES, 903)                                            \
  X(kTensorId, CUDNN_ATTR_TENSOR_UNIQUE_ID, 906)                                         \
  X(kIsOnHost, CUDNN_ATTR_TENSOR_IS_BY_VALUE, 908)                                       \
  X(kPackIds, CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, 1000)                                  \
  X(kPackPointers, CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, 1001)                          \
  X(kPackWorkspace, CUDNN_ATTR_VARIANT_PACK_WORKSPACE, 1003)                             \
  X(kNumericalNotes, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, 1303)                             \
  X(kBehaviorNotes, CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, 1305)

// The forward ones are there from 9.13 on, and the others from 9.17.
#define TN_CUDNN_ATTENTION_CONSTANTS(X)                                  \
  X(kAttentionKind, CUDNN_BACKEND_OPERATION_SDPA_FWD_DESCRIPTOR, 41)     \
  X(kAttentionGradKind, CUDNN_BACKEND_OPERATION_SDPA_BWD_DESCRIPTOR, 43) \
  X(kAttentionQueries, CUDNN_ATTR_OPERATION_SDPA_FWD_QDESC, 2800)        \
  X(kAttentionKeys, CUDNN_ATTR_OPERATION_SDPA_FWD_KDESC, 2801)           \
  X(kAttentionValues, CUDNN_ATTR_OPERATION_SDPA_FWD_VDESC, 2802)         \
  X(kAttentionResult, CUDNN_ATTR_OPERATION_SDPA_FWD_ODESC, 2803)         \
  X(kAttentionStatistics, CUDNN_ATTR_OPERATION_SDPA_FWD_STATSDESC, 2804) \
  X(kAttentionScale, CUDNN_ATTR_OPERATION_SDPA_FWD_SCALEDESC, 2805)      \
  X(kGradQueries, CUDNN_ATTR_OPERATION_SDPA_BWD_QDESC, 2851)             \
  X(kGradKeys, CUDNN_ATTR_OPERATION_SDPA_BWD_KDESC, 2852)                \
  X(kGradValues, CUDNN_ATTR_OPERATION_SDPA_BWD_VDESC, 2853)              \
  X(kGradResult, CUDNN_ATTR_OPERATION_SDPA_BWD_ODESC, 2854)              \
  X(kGradStatistics, CUDNN_ATTR_OPERATION_SDPA_BWD_STATSDESC, 2855)      \
  X(kGradScale, CUDNN_ATTR_OPERATION_SDPA_BWD_SCALEDESC, 2856)           \
  X(kGradOfQueries, CUDNN_ATTR_OPERATION_SDPA_BWD_DQDESC, 2859)          \
  X(kGradOfKeys, CUDNN_ATTR_OPERATION_SDPA_BWD_DKDESC, 2860)             \
  X(kGradOfValues, CUDNN_ATTR_OPERATION_SDPA_BWD_DVDESC, 2861)           \
  X(kGradOfResult, CUDNN_ATTR_OPERATION_SDPA_BWD_DODDESC, 2862)

#define TN_CUDNN_GRAPH_FUNCTIONS(X)                                                     \
  X(cudnnBackendCreateDescriptor, Status, (int, Descriptor*))                           \
  X(cudnnBackendDestroyDescriptor, Status, (Descriptor))                                \
  X(cudnnBackendSetAttribute, Status, (Descriptor, int, int, int64_t, const void*))     \
  X(cudnnBackendGetAttribute, Status, (Descriptor, int, int, int64_t, int64_t*, void*)) \
  X(cudnnBackendFinalize, Status, (Descriptor))                                         \
  X(cudnnBackendExecute, Status, (Handle, Descriptor, Descriptor))

TN_CUDNN_GRAPH_CONSTANTS(TN_DECLARE_CONSTANT)
TN_CUDNN_ATTENTION_CONSTANTS(TN_DECLARE_CONSTANT)

struct GraphApi {
  TN_CUDNN_GRAPH_FUNCTIONS(TN_DECLARE_FUNCTION)
};

}  // namespace tn::cuda::cudnn
