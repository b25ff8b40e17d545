// cuDNN's three convolution passes: the heuristics, the workspaces and the calls.
#include <span>

#include "sim/core/cudnn.h"
#include "sim/core/operands.h"

namespace sim {
namespace {

enum class Reach { kAll, kPlain2d, kNothing };  // kPlain2d: two axes, with no stride or dilation
enum class Workspace { kNone, kSmall, kAbsurd };

struct Algorithm {
  int number;
  Reach reach;
  Workspace workspace;
  bool is_deterministic = true;
};

// In the order of the heuristics, which is meant to trip a caller that takes the first it sees.
constexpr Algorithm kForward[] = {
    {3, Reach::kNothing, Workspace::kNone},    // DIRECT
    {4, Reach::kPlain2d, Workspace::kAbsurd},  // FFT
    {1, Reach::kAll, Workspace::kSmall},       // IMPLICIT_PRECOMP_GEMM
    {6, Reach::kNothing, Workspace::kNone},    // WINOGRAD
    {0, Reach::kAll, Workspace::kNone},        // IMPLICIT_GEMM
    {2, Reach::kPlain2d, Workspace::kSmall},   // GEMM
    {5, Reach::kPlain2d, Workspace::kSmall},   // FFT_TILING
    {7, Reach::kNothing, Workspace::kNone},    // WINOGRAD_NONFUSED
};
constexpr Algorithm kBackwardData[] = {
    {0, Reach::kAll, Workspace::kNone, false},  // ALGO_0
    {4, Reach::kNothing, Workspace::kNone},     // WINOGRAD
    {2, Reach::kPlain2d, Workspace::kAbsurd},   // FFT
    {1, Reach::kAll, Workspace::kSmall},        // ALGO_1
    {3, Reach::kPlain2d, Workspace::kSmall},    // FFT_TILING
    {5, Reach::kNothing, Workspace::kNone},     // WINOGRAD_NONFUSED
};
constexpr Algorithm kBackwardFilter[] = {
    {0, Reach::kAll, Workspace::kNone, false},   // ALGO_0
    {4, Reach::kNothing, Workspace::kNone},      // WINOGRAD
    {3, Reach::kAll, Workspace::kSmall, false},  // ALGO_3
    {2, Reach::kPlain2d, Workspace::kAbsurd},    // FFT
    {1, Reach::kAll, Workspace::kSmall},         // ALGO_1
    {5, Reach::kNothing, Workspace::kNone},      // WINOGRAD_NONFUSED
    {6, Reach::kNothing, Workspace::kNone},      // FFT_TILING
};

// cudnnConvolutionFwdAlgoPerf_t, and its two backward twins.
struct Performance {
  int algorithm, status;
  float time;
  size_t memory;
  int determinism, math;
  int reserved[3];
};

// What every call is given, named as in the forward pass.
struct Arguments {
  Pass pass;
  const void *handle, *x, *w, *convolution, *y;
};

struct Problem {
  Pass pass;
  const DnnHandle& handle;
  const TensorDescriptor& x;
  const FilterDescriptor& w;
  const ConvolutionDescriptor& convolution;
  const TensorDescriptor& y;
};

struct Convolve : Work {
  void run() override {
    poison(workspace, workspace_size);
    convolve(pass, convolution, blend);
    poison(workspace, workspace_size);
  }
  Pass pass = Pass::kForward;
  Convolution convolution = {};
  Blend blend = {};
  char* workspace = nullptr;
  size_t workspace_size = 0;
};

std::span<const Algorithm> algorithms_of(Pass pass) {
  if (pass == Pass::kForward) return kForward;
  if (pass == Pass::kBackwardData) return kBackwardData;
  return kBackwardFilter;
}

Problem problem_of(const Arguments& arguments) {
  const Problem problem = {arguments.pass,
                           dnn_object<DnnHandle>(arguments.handle),
                           dnn_object<TensorDescriptor>(arguments.x),
                           dnn_object<FilterDescriptor>(arguments.w),
                           dnn_object<ConvolutionDescriptor>(arguments.convolution),
                           dnn_object<TensorDescriptor>(arguments.y)};
  const auto& [pass, handle, x, w, convolution, y] = problem;
  require_current(handle, DnnHandle::kName);
  SIM_REQUIRE(x.rank >= 4 && y.rank == x.rank, Dnn::kBadParam,
              "the tensors have ranks %d and %d, but need the same, of 4 or more", x.rank, y.rank);
  SIM_REQUIRE(x.type == w.type && x.type == y.type, Dnn::kBadParam, "the data types differ");
  int expected[kDnnMaxRank];
  output_sizes(convolution, x, w, expected);
  SIM_REQUIRE(w.sizes[0] % convolution.groups == 0, Dnn::kBadParam,
              "%d filters do not divide into %d groups", w.sizes[0], convolution.groups);
  for (int axis = 0; axis < y.rank; ++axis) {
    SIM_REQUIRE(y.sizes[axis] == expected[axis], Dnn::kBadParam,
                "axis %d of the output has size %d, not %d", axis, y.sizes[axis], expected[axis]);
  }
  return problem;
}

// Whether each image is dense, in the filter's order of axes.
bool has_packed_images(const Layout& tensor, bool channels_last) {
  int64_t step = channels_last ? tensor.sizes[1] : 1;
  for (int axis = tensor.rank - 1; axis >= 1; --axis) {
    const int64_t expected = axis == 1 && channels_last ? 1 : step;
    if (tensor.sizes[axis] > 1 && tensor.strides[axis] != expected) return false;
    step *= tensor.sizes[axis];
  }
  return true;
}

// Whether no stride is negative, and each axis steps over all the finer ones.
bool is_nested(const Layout& tensor) {
  for (int axis = 0; axis < tensor.rank; ++axis) {
    if (tensor.strides[axis] < 0) return false;
    int64_t finer = 0;
    for (int other = 0; other < tensor.rank; ++other) {
      if (other == axis || tensor.strides[other] > tensor.strides[axis]) continue;
      finer += (tensor.sizes[other] - 1) * tensor.strides[other];
    }
    if (tensor.sizes[axis] > 1 && tensor.strides[axis] <= finer) return false;
  }
  return true;
}

bool supports(const Problem& problem, const Algorithm& algorithm) {
  const auto& [pass, handle, x, w, convolution, y] = problem;
  if (algorithm.reach == Reach::kNothing || has_fault("cudnn_declines")) return false;
  if (x.rank > kMaxRank || x.type > kDnnDouble || convolution.compute_type != x.type) return false;
  if (!is_nested(x) || !is_nested(y)) return false;
  if (w.channels_last && !has_packed_images(x, true)) return false;
  if ((w.channels_last || pass != Pass::kForward) && !has_packed_images(y, w.channels_last))
    return false;
  return algorithm.reach == Reach::kAll ||
         (convolution.axes == 2 && convolution.stride[0] == 1 && convolution.stride[1] == 1 &&
          convolution.dilation[0] == 1 && convolution.dilation[1] == 1);
}

const Algorithm& supported_algorithm(const Problem& problem, int number) {
  for (const Algorithm& algorithm : algorithms_of(problem.pass)) {
    if (algorithm.number != number) continue;
    if (!supports(problem, algorithm)) fail(Dnn::kNotSupported);
    return algorithm;
  }
  report("unknown algorithm %d", number);
  fail(Dnn::kBadParam);
}

size_t workspace_of(const Problem& problem, const Algorithm& algorithm) {
  if (algorithm.workspace == Workspace::kNone) return 0;
  if (algorithm.workspace == Workspace::kAbsurd) return size_t{1} << 40;
  size_t positions = 1;
  for (int axis = 2; axis < problem.y.rank; ++axis) positions *= problem.y.sizes[axis];
  return 1000 + 4 * (positions + problem.w.strides[0]);
}

// Two spatial axes become three, with a depth of 1.
View view_of(const Layout& layout, const void* data) {
  View view = {const_cast<void*>(data), layout.type == kDnnDouble, {1, 1, 1, 1, 1}};
  for (int axis = 0; axis < layout.rank; ++axis) {
    const int place = axis < 2 ? axis : axis + kMaxRank - layout.rank;
    view.sizes[place] = layout.sizes[axis];
    view.strides[place] = layout.strides[axis];
  }
  return view;
}

Convolution convolution_of(const Problem& problem, const void* x, const void* w, const void* y) {
  const ConvolutionDescriptor& descriptor = problem.convolution;
  Convolution result = {view_of(problem.x, x),
                        view_of(problem.w, w),
                        view_of(problem.y, y),
                        {0, 0, 0},
                        {1, 1, 1},
                        {1, 1, 1},
                        descriptor.groups,
                        descriptor.flips};
  for (int axis = 0; axis < descriptor.axes; ++axis) {
    const int place = axis + 3 - descriptor.axes;
    result.padding[place] = descriptor.padding[axis];
    result.stride[place] = descriptor.stride[axis];
    result.dilation[place] = descriptor.dilation[axis];
  }
  return result;
}

// A nondeterministic algorithm differs in its last bits from one call to the next.
double error_of(const Algorithm& algorithm, bool is_double) {
  static int calls = 0;
  if (has_fault("wrong_convolution")) return kInjectedError;
  return algorithm.is_deterministic ? 0 : (calls++ % 3 - 1) * (is_double ? 0x1p-52 : 0x1p-23);
}

int list_algorithms(const char* function, const Arguments& arguments, int requested, int* returned,
                    Performance* results) {
  return dnn_call(function, Parts::kEngines, [&] {
    const Problem problem = problem_of(arguments);
    SIM_REQUIRE(requested > 0 && returned && results, Dnn::kBadParam,
                "there is no room for results");
    *returned = 0;
    for (const Algorithm& algorithm : algorithms_of(problem.pass)) {
      if (*returned == requested) break;
      const bool works = supports(problem, algorithm);
      // The math type is the default, whatever the descriptor says: copying it back allows TF32.
      results[(*returned)++] = {algorithm.number,
                                works ? 0 : dnn_status(Dnn::kNotSupported),
                                -1,
                                works ? workspace_of(problem, algorithm) : 0,
                                algorithm.is_deterministic && !has_fault("cudnn_varies"),
                                0};
    }
  });
}

int size_workspace(const char* function, const Arguments& arguments, int number, size_t* size) {
  return dnn_call(function, Parts::kEngines, [&] {
    const Problem problem = problem_of(arguments);
    SIM_REQUIRE(size, Dnn::kBadParam, "the result pointer is null");
    *size = workspace_of(problem, supported_algorithm(problem, number));
  });
}

int run_pass(const char* function, const Arguments& arguments, const void* x, const void* w,
             const void* y, const void* alpha, const void* beta, int number, char* workspace,
             size_t workspace_size) {
  return dnn_call(function, Parts::kEngines, [&] {
    const Problem problem = problem_of(arguments);
    const Algorithm& algorithm = supported_algorithm(problem, number);
    Context& context = *problem.handle.context;
    const bool is_double = problem.x.type == kDnnDouble;
    Convolve work;
    work.name = "a convolution";
    work.pass = problem.pass;
    work.convolution = convolution_of(problem, x, w, y);
    require_operand(context, work.convolution.x, "x", Dnn::kBadParam);
    require_operand(context, work.convolution.w, "w", Dnn::kBadParam);
    require_operand(context, work.convolution.y, "y", Dnn::kBadParam);
    work.blend = {read_scalar(alpha, is_double, Dnn::kBadParam),
                  read_scalar(beta, is_double, Dnn::kBadParam),
                  !is_double && has_tf32(context) && problem.convolution.math != kDnnFmaMath,
                  error_of(algorithm, is_double), has_fault("cudnn_spreads_nan")};
    if (const size_t needed = workspace_of(problem, algorithm)) {
      SIM_REQUIRE(workspace_size >= needed, Dnn::kBadParam,
                  "the workspace has %zu bytes, but algorithm %d needs %zu", workspace_size, number,
                  needed);
      if (!check_range(context.card, workspace, workspace_size, "the workspace"))
        fail(Dnn::kBadParam);
      SIM_REQUIRE(reinterpret_cast<uintptr_t>(workspace) % 16 == 0, Dnn::kBadParam,
                  "the workspace is misaligned");
      work.workspace = workspace;
      work.workspace_size = needed;
    }
    Queue& queue = queue_of(context, problem.handle.stream);
    launch(queue, new Convolve(work));
  });
}

}  // namespace

SIM_API int sim_cudnnGetConvolutionForwardAlgorithm_v7(void* handle, void* x, void* w,
                                                       void* convolution, void* y, int requested,
                                                       int* returned, void* results) {
  return list_algorithms(__func__, {Pass::kForward, handle, x, w, convolution, y}, requested,
                         returned, static_cast<Performance*>(results));
}

SIM_API int sim_cudnnGetConvolutionBackwardDataAlgorithm_v7(void* handle, void* w, void* dy,
                                                            void* convolution, void* dx,
                                                            int requested, int* returned,
                                                            void* results) {
  return list_algorithms(__func__, {Pass::kBackwardData, handle, dx, w, convolution, dy}, requested,
                         returned, static_cast<Performance*>(results));
}

SIM_API int sim_cudnnGetConvolutionBackwardFilterAlgorithm_v7(void* handle, void* x, void* dy,
                                                              void* convolution, void* dw,
                                                              int requested, int* returned,
                                                              void* results) {
  return list_algorithms(__func__, {Pass::kBackwardFilter, handle, x, dw, convolution, dy},
                         requested, returned, static_cast<Performance*>(results));
}

SIM_API int sim_cudnnGetConvolutionForwardWorkspaceSize(void* handle, void* x, void* w,
                                                        void* convolution, void* y, int algorithm,
                                                        size_t* size) {
  return size_workspace(__func__, {Pass::kForward, handle, x, w, convolution, y}, algorithm, size);
}

SIM_API int sim_cudnnGetConvolutionBackwardDataWorkspaceSize(void* handle, void* w, void* dy,
                                                             void* convolution, void* dx,
                                                             int algorithm, size_t* size) {
  return size_workspace(__func__, {Pass::kBackwardData, handle, dx, w, convolution, dy}, algorithm,
                        size);
}

SIM_API int sim_cudnnGetConvolutionBackwardFilterWorkspaceSize(void* handle, void* x, void* dy,
                                                               void* convolution, void* dw,
                                                               int algorithm, size_t* size) {
  return size_workspace(__func__, {Pass::kBackwardFilter, handle, x, dw, convolution, dy},
                        algorithm, size);
}

SIM_API int sim_cudnnConvolutionForward(void* handle, const void* alpha, void* x_descriptor,
                                        const void* x, void* w_descriptor, const void* w,
                                        void* convolution, int algorithm, char* workspace,
                                        size_t workspace_size, const void* beta, void* y_descriptor,
                                        void* y) {
  return run_pass(__func__,
                  {Pass::kForward, handle, x_descriptor, w_descriptor, convolution, y_descriptor},
                  x, w, y, alpha, beta, algorithm, workspace, workspace_size);
}

SIM_API int sim_cudnnConvolutionBackwardData(void* handle, const void* alpha, void* w_descriptor,
                                             const void* w, void* dy_descriptor, const void* dy,
                                             void* convolution, int algorithm, char* workspace,
                                             size_t workspace_size, const void* beta,
                                             void* dx_descriptor, void* dx) {
  return run_pass(
      __func__,
      {Pass::kBackwardData, handle, dx_descriptor, w_descriptor, convolution, dy_descriptor}, dx, w,
      dy, alpha, beta, algorithm, workspace, workspace_size);
}

SIM_API int sim_cudnnConvolutionBackwardFilter(void* handle, const void* alpha, void* x_descriptor,
                                               const void* x, void* dy_descriptor, const void* dy,
                                               void* convolution, int algorithm, char* workspace,
                                               size_t workspace_size, const void* beta,
                                               void* dw_descriptor, void* dw) {
  return run_pass(
      __func__,
      {Pass::kBackwardFilter, handle, x_descriptor, dw_descriptor, convolution, dy_descriptor}, x,
      dw, dy, alpha, beta, algorithm, workspace, workspace_size);
}

}  // namespace sim
