// cuDNN's descriptors. As in the real library, much is accepted here and refused on use.
#include "sim/core/cudnn.h"

namespace sim {
namespace {

constexpr int64_t kMaxElements = (int64_t{1} << 31) - 1;
constexpr int kLastType = 14;

template <class T>
int create(const char* function, Parts parts, void** result) {
  return dnn_call(function, parts, [&] {
    SIM_REQUIRE(result, Dnn::kBadParam, "the result pointer is null");
    *result = add_object(new T, nullptr);
  });
}

template <class T>
int destroy(const char* function, void* handle) {
  return dnn_call(function, Parts::kBase, [&] {
    if (!handle) return;
    dnn_object<T>(handle);
    destroy_object(handle);
  });
}

void set_sizes(Layout& layout, int type, int rank, int least_rank, const int* sizes) {
  layout.rank = 0;
  SIM_REQUIRE(type >= 0 && type <= kLastType, Dnn::kBadParam, "unknown data type %d", type);
  SIM_REQUIRE(rank <= kDnnMaxRank, Dnn::kNotSupported, "the rank is %d", rank);
  SIM_REQUIRE(rank >= least_rank && sizes, Dnn::kBadParam, "the rank is %d, or the sizes are null",
              rank);
  int64_t elements = 1;
  for (int axis = 0; axis < rank; ++axis) {
    SIM_REQUIRE(sizes[axis] > 0, Dnn::kBadParam, "axis %d has size %d", axis, sizes[axis]);
    elements *= layout.sizes[axis] = sizes[axis];
    if (elements > kMaxElements) fail(Dnn::kNotSupported);
  }
  layout.type = type;
}

}  // namespace

void output_sizes(const ConvolutionDescriptor& convolution, const TensorDescriptor& x,
                  const FilterDescriptor& w, int* sizes) {
  SIM_REQUIRE(convolution.axes > 0 && x.rank == convolution.axes + 2 && w.rank == x.rank,
              Dnn::kBadParam,
              "a convolution over %d axes has an input of rank %d and a filter of rank %d",
              convolution.axes, x.rank, w.rank);
  SIM_REQUIRE(x.sizes[1] == int64_t{w.sizes[1]} * convolution.groups, Dnn::kBadParam,
              "the input has %d channels, but the filter has %d in each of %d groups", x.sizes[1],
              w.sizes[1], convolution.groups);
  sizes[0] = x.sizes[0];
  sizes[1] = w.sizes[0];
  for (int axis = 0; axis < convolution.axes; ++axis) {
    const int64_t padded = x.sizes[2 + axis] + int64_t{2} * convolution.padding[axis];
    const int64_t window = (w.sizes[2 + axis] - int64_t{1}) * convolution.dilation[axis] + 1;
    SIM_REQUIRE(window <= padded, Dnn::kBadParam, "a window of %ld exceeds a padded input of %ld",
                window, padded);
    sizes[2 + axis] = static_cast<int>(1 + (padded - window) / convolution.stride[axis]);
  }
}

SIM_API int sim_cudnnCreateTensorDescriptor(void** result) {
  return create<TensorDescriptor>(__func__, Parts::kDescriptors, result);
}
SIM_API int sim_cudnnCreateFilterDescriptor(void** result) {
  return create<FilterDescriptor>(__func__, Parts::kDescriptors, result);
}
SIM_API int sim_cudnnCreateConvolutionDescriptor(void** result) {
  return create<ConvolutionDescriptor>(__func__, Parts::kEngines, result);
}
SIM_API int sim_cudnnDestroyTensorDescriptor(void* handle) {
  return destroy<TensorDescriptor>(__func__, handle);
}
SIM_API int sim_cudnnDestroyFilterDescriptor(void* handle) {
  return destroy<FilterDescriptor>(__func__, handle);
}
SIM_API int sim_cudnnDestroyConvolutionDescriptor(void* handle) {
  return destroy<ConvolutionDescriptor>(__func__, handle);
}

SIM_API int sim_cudnnSetTensorNdDescriptor(void* handle, int type, int rank, const int* sizes,
                                           const int* strides) {
  return dnn_call(__func__, Parts::kDescriptors, [&] {
    TensorDescriptor& tensor = dnn_object<TensorDescriptor>(handle);
    set_sizes(tensor, type, rank, sim_caller->version < 90000 ? 3 : 2, sizes);
    int64_t span = 1;
    for (int axis = 0; axis < rank; ++axis) {
      SIM_REQUIRE(strides && strides[axis] != 0, Dnn::kBadParam, "axis %d has no stride", axis);
      tensor.strides[axis] = strides[axis];
      span += (sizes[axis] - 1) * tensor.strides[axis];
    }
    if (span > kMaxElements) fail(Dnn::kNotSupported);
    tensor.rank = rank;
  });
}

// The sizes are (K, C, ...) in either format.
SIM_API int sim_cudnnSetFilterNdDescriptor(void* handle, int type, int format, int rank,
                                           const int* sizes) {
  return dnn_call(__func__, Parts::kDescriptors, [&] {
    FilterDescriptor& filter = dnn_object<FilterDescriptor>(handle);
    set_sizes(filter, type, rank, 3, sizes);
    SIM_REQUIRE(format == 0 || format == 1, Dnn::kBadParam, "format %d is neither NCHW nor NHWC",
                format);
    filter.channels_last = format == 1;
    int64_t step = filter.channels_last ? sizes[1] : 1;
    for (int axis = rank - 1; axis >= 0; --axis) {
      const bool is_innermost = axis == 1 && filter.channels_last;
      filter.strides[axis] = is_innermost ? 1 : step;
      if (!is_innermost) step *= sizes[axis];
    }
    filter.rank = rank;
  });
}

SIM_API int sim_cudnnSetConvolutionNdDescriptor(void* handle, int axes, const int* padding,
                                                const int* stride, const int* dilation, int mode,
                                                int compute_type) {
  return dnn_call(__func__, Parts::kEngines, [&] {
    ConvolutionDescriptor& convolution = dnn_object<ConvolutionDescriptor>(handle);
    convolution.axes = 0;
    SIM_REQUIRE(axes <= kDnnMaxRank - 2, Dnn::kNotSupported, "there are %d axes", axes);
    SIM_REQUIRE(axes > 0 && padding && stride && dilation, Dnn::kBadParam, "there are no axes");
    SIM_REQUIRE((mode == 0 || mode == 1) && compute_type >= 0 && compute_type <= kLastType,
                Dnn::kBadParam, "unknown mode %d or compute type %d", mode, compute_type);
    for (int axis = 0; axis < axes; ++axis) {
      SIM_REQUIRE(padding[axis] >= 0 && stride[axis] > 0 && dilation[axis] > 0, Dnn::kBadParam,
                  "axis %d has padding %d, stride %d and dilation %d", axis, padding[axis],
                  stride[axis], dilation[axis]);
      convolution.padding[axis] = padding[axis];
      convolution.stride[axis] = stride[axis];
      convolution.dilation[axis] = dilation[axis];
    }
    convolution.axes = axes;
    convolution.flips = mode == 0;
    convolution.compute_type = compute_type;
  });
}

SIM_API int sim_cudnnSetConvolutionGroupCount(void* handle, int groups) {
  return dnn_call(__func__, Parts::kEngines, [&] {
    SIM_REQUIRE(groups > 0, Dnn::kBadParam, "there are %d groups", groups);
    dnn_object<ConvolutionDescriptor>(handle).groups = groups;
  });
}

SIM_API int sim_cudnnSetConvolutionMathType(void* handle, int math) {
  return dnn_call(__func__, Parts::kEngines, [&] {
    SIM_REQUIRE(math >= 0 && math <= kDnnFmaMath, Dnn::kBadParam, "unknown math type %d", math);
    dnn_object<ConvolutionDescriptor>(handle).math = math;
  });
}

SIM_API int sim_cudnnGetConvolutionNdForwardOutputDim(void* convolution, void* x, void* w, int rank,
                                                      int* sizes) {
  return dnn_call(__func__, Parts::kEngines, [&] {
    const TensorDescriptor& input = dnn_object<TensorDescriptor>(x);
    SIM_REQUIRE(sizes && rank == input.rank, Dnn::kBadParam, "%d sizes are asked of rank %d", rank,
                input.rank);
    output_sizes(dnn_object<ConvolutionDescriptor>(convolution), input,
                 dnn_object<FilterDescriptor>(w), sizes);
  });
}

}  // namespace sim
