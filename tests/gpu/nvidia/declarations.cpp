// Compiles only if src/cuda/api agrees with one of NVIDIA's headers, which CHECK_DRIVER,
// CHECK_NVRTC, CHECK_CUBLAS, CHECK_CUBLASLT or CHECK_CUDNN chooses. It is not part of the build, as
// it needs those headers.
#include <cstddef>
#include <string_view>
#include <type_traits>

#include "cuda/api/cublas_lt.h"
#include "cuda/api/cudnn_graph.h"
#include "cuda/api/driver.h"
#include "cuda/api/nvrtc.h"

// Whether our type may stand for theirs.
template <class Ours, class Theirs>
constexpr bool kAgrees =
    std::is_same_v<Ours, Theirs> ||
    (std::is_same_v<Ours, int> && std::is_enum_v<Theirs> && sizeof(Theirs) == sizeof(int));

template <class Ours, class Theirs>
constexpr bool kAgrees<Ours*, Theirs*> =
    std::is_same_v<Ours, Theirs> ||
    (std::is_const_v<Ours> == std::is_const_v<Theirs> &&
     kAgrees<std::remove_const_t<Ours>, std::remove_const_t<Theirs>>);

template <class OurResult, class... Ours, class TheirResult, class... Theirs>
constexpr bool agree(OurResult (* /*ours*/)(Ours...), TheirResult (* /*theirs*/)(Theirs...)) {
  if constexpr (sizeof...(Ours) == sizeof...(Theirs)) {
    return kAgrees<OurResult, TheirResult> && (kAgrees<Ours, Theirs> && ...);
  }
  return false;
}

template <class Ours, class Theirs>
constexpr bool kSameCall = agree(static_cast<Ours*>(nullptr), static_cast<Theirs*>(nullptr));

enum Example {};
static_assert(kSameCall<int(int, int*), Example(Example, Example*)>);
static_assert(!kSameCall<int(int), int(long)> && !kSameCall<int(int), int(int, int)>);
static_assert(!kSameCall<int(int*), int(const int*)> && !kSameCall<int(), size_t()>);

#define SAME_TYPE(Ours, Theirs) \
  template <>                   \
  constexpr bool kAgrees<Ours, Theirs> = true;

#define SPELLING(name) #name
#define CHECK_CONSTANT(ours, theirs, value) static_assert((value) == (theirs), #theirs);
// A header that renames a function with a macro means another symbol than the one we would bind.
#define CHECK_FUNCTION(name, Result, parameters)                                       \
  static_assert(std::string_view(#name) == SPELLING(name), #name " has a newer form"); \
  static_assert(kSameCall<Result parameters, decltype(::name)>, #name);

#if defined(CHECK_DRIVER)

#include <cuda.h>
using namespace tn::cuda::driver;
SAME_TYPE(Context, CUcontext)
SAME_TYPE(Stream, CUstream)
SAME_TYPE(Event, CUevent)
SAME_TYPE(Module, CUmodule)
SAME_TYPE(Function, CUfunction)
TN_DRIVER_CONSTANTS(CHECK_CONSTANT)
TN_DRIVER_FUNCTIONS(CHECK_FUNCTION)

#elif defined(CHECK_NVRTC)

#include <nvrtc.h>
using namespace tn::cuda::nvrtc;
SAME_TYPE(Unit, nvrtcProgram)
TN_NVRTC_CONSTANTS(CHECK_CONSTANT)
TN_NVRTC_FUNCTIONS(CHECK_FUNCTION)

#elif defined(CHECK_CUBLAS)

#include <cublas_v2.h>
using namespace tn::cuda;
using namespace tn::cuda::cublas;
SAME_TYPE(Handle, cublasHandle_t)
SAME_TYPE(driver::Stream, cudaStream_t)
TN_CUBLAS_CONSTANTS(CHECK_CONSTANT)
TN_CUBLAS_FUNCTIONS(CHECK_FUNCTION)

#elif defined(CHECK_CUBLASLT)

#include <cublasLt.h>
using namespace tn::cuda;
using namespace tn::cuda::lt;
SAME_TYPE(Handle, cublasLtHandle_t)
SAME_TYPE(driver::Stream, cudaStream_t)
SAME_TYPE(Product, cublasLtMatmulDesc_t)
SAME_TYPE(Layout, cublasLtMatrixLayout_t)
SAME_TYPE(Preference, cublasLtMatmulPreference_t)
using TheirChoice = cublasLtMatmulHeuristicResult_t;
static_assert(sizeof(Algorithm) == sizeof(cublasLtMatmulAlgo_t));
static_assert(sizeof(Choice) == sizeof(TheirChoice) && offsetof(TheirChoice, algo) == 0 &&
              offsetof(Choice, workspaceSize) == offsetof(TheirChoice, workspaceSize) &&
              offsetof(Choice, state) == offsetof(TheirChoice, state));
SAME_TYPE(Algorithm, cublasLtMatmulAlgo_t)
SAME_TYPE(Choice, TheirChoice)
TN_LT_CONSTANTS(CHECK_CONSTANT)
TN_LT_FUNCTIONS(CHECK_FUNCTION)

#elif defined(CHECK_CUDNN)

#include <cudnn.h>
using namespace tn::cuda;
using namespace tn::cuda::cudnn;
SAME_TYPE(Handle, cudnnHandle_t)
SAME_TYPE(driver::Stream, cudaStream_t)
SAME_TYPE(Images, cudnnTensorDescriptor_t)
SAME_TYPE(Filters, cudnnFilterDescriptor_t)
SAME_TYPE(Convolution, cudnnConvolutionDescriptor_t)

#define SAME_FIELD(Theirs, field)                           \
  (offsetof(Candidate, field) == offsetof(Theirs, field) && \
   kAgrees<decltype(Candidate::field), decltype(Theirs::field)>)
#define SAME_CANDIDATE(Theirs)                                                     \
  static_assert(sizeof(Candidate) == sizeof(Theirs) && SAME_FIELD(Theirs, algo) && \
                SAME_FIELD(Theirs, status) && SAME_FIELD(Theirs, time) &&          \
                SAME_FIELD(Theirs, memory) && SAME_FIELD(Theirs, determinism) &&   \
                SAME_FIELD(Theirs, mathType));                                     \
  SAME_TYPE(Candidate, Theirs)
SAME_CANDIDATE(cudnnConvolutionFwdAlgoPerf_t)
SAME_CANDIDATE(cudnnConvolutionBwdDataAlgoPerf_t)
SAME_CANDIDATE(cudnnConvolutionBwdFilterAlgoPerf_t)

TN_CUDNN_CONSTANTS(CHECK_CONSTANT)
#if CUDNN_MAJOR == 8
TN_CUDNN_8_CONSTANTS(CHECK_CONSTANT)
#else
TN_CUDNN_9_CONSTANTS(CHECK_CONSTANT)
TN_CUDNN_9_FUNCTIONS(CHECK_FUNCTION)
TN_CUDNN_GRAPH_CONSTANTS(CHECK_CONSTANT)
TN_CUDNN_GRAPH_FUNCTIONS(CHECK_FUNCTION)
#if CUDNN_MINOR >= 17
TN_CUDNN_ATTENTION_CONSTANTS(CHECK_CONSTANT)
#endif
#endif
TN_CUDNN_FUNCTIONS(CHECK_FUNCTION)

#else
#error "choose a header"
#endif
